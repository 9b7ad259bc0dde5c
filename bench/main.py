"""Prints the benchmark's tables. Exits 1 if a target is missed."""

import argparse
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import measure
import memory
import page
import tables
from contenders import Guard, LiteLLM, Nginx, Portkey, TensorZero
from script import LIBRARIES

HERE = Path(__file__).resolve().parent


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    for from_launcher in ["--tools", "--litellm", "--portkey", "--tensorzero", "--nginx"]:
        parser.add_argument(from_launcher, required=True, help=argparse.SUPPRESS)
    return page.arguments(parser)


def machine() -> str:
    node = subprocess.check_output(["node", "--version"], text=True).strip()
    return f"{page.machine()}, openai {version('openai')}, Node {node}."


def main() -> int:
    args, setting = arguments(), machine()
    with subprocess.Popen([sys.executable, "-B", HERE / "upstream.py"], stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout
            upstream = f"http://127.0.0.1:{int(server.stdout.readline())}/v1"
            guard = Guard(tables.GUARD, args.binary.resolve(), upstream)
            litellm = LiteLLM(f"LiteLLM {args.litellm}", Path(args.tools, "litellm"), upstream)
            portkey = Portkey(f"Portkey {args.portkey}", Path(args.tools, "portkey"), upstream)
            tensorzero = TensorZero(f"TensorZero {args.tensorzero}", Path(args.tools, "tensorzero"), upstream)
            nginx = Nginx(f"nginx {args.nginx}", Path(args.tools, "nginx"), upstream)
            samples = measure.gateways([guard, nginx, tensorzero, portkey, litellm], upstream)
            translation = tables.translation(*measure.translated(guard))
            scripts = {library: measure.scripts(guard, library) for library in LIBRARIES}
        finally:
            server.kill()
    measure.progress("memory with large bodies")
    targets = tables.targets(samples, scripts) + tables.memory_targets(memory.peaks(guard))
    parts = [setting, tables.comparison(samples), translation, tables.script_times(scripts), tables.verdicts(targets)]
    text = "\n\n".join(parts)
    print(text)
    if args.write:
        page.write("bench/run", text)
    return 0 if all(target.met for target in targets) else 1


if __name__ == "__main__":
    sys.exit(main())
