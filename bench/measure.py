"""The measurements. For latency and throughput, contenders take turns, so that a busy moment falls on all of them."""

import asyncio
import json
import random
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urljoin
from urllib.request import ProxyHandler, build_opener

from client import MODEL, Client, Endpoint, flood
from contenders import FALLBACK, Contender, Guard
from upstream import SPENT

DIRECT = "direct"
STARTS, START_SECONDS = 5, 15
# Node's compiler needs some thousands of requests to reach its full speed.
WARM_UP_SECONDS = 10
ROUNDS, PER_ROUND, STREAMS_PER_ROUND, LONG_STREAMS_PER_ROUND = 20, 100, 20, 2
TURN_SECONDS = 1.0
CLIENTS, FLOODS, FLOOD_SECONDS = 32, 3, 2
AFTER_SPENT = 100
CALLS, SCRIPT_RUNS = 1000, 3


@dataclass
class Samples:
    starts: list[float] = field(default_factory=list)
    latencies: list[float] = field(default_factory=list)
    first_bytes: list[float] = field(default_factory=list)
    long_streams: list[float] = field(default_factory=list)
    rates: list[float] = field(default_factory=list)
    memory: int = 0
    size: int = 0
    wasted: int | None = None


@dataclass
class ScriptRun:
    whole: float
    calls: float


def progress(text: str) -> None:
    print(f"measuring {text}", file=sys.stderr, flush=True)


def repeat(timed: Callable[[], float], times: int, seconds: float) -> list[float]:
    """Stops early once `seconds` are spent, so that a slow contender does not stretch the run."""
    results = [timed()]
    while len(results) < times and sum(results) < seconds:
        results.append(timed())
    return results


def take_counts(upstream: str) -> dict[str, int]:
    """Requests by model, since this was last asked."""
    with build_opener(ProxyHandler({})).open(urljoin(upstream, "/counts"), timeout=10) as response:
        return dict(json.load(response))


def gateways(contenders: list[Contender], upstream: str) -> dict[str, Samples]:
    samples = {name: Samples() for name in [DIRECT, *(contender.name for contender in contenders)]}
    with ExitStack() as stack:
        running = {contender.name: stack.enter_context(contender.start(MODEL)) for contender in contenders}
        endpoints = {DIRECT: Endpoint(upstream), **{name: gateway.endpoint for name, gateway in running.items()}}
        progress("latency")
        latency(endpoints, samples, upstream)
        progress("throughput")
        for _ in range(FLOODS):
            for name, endpoint in endpoints.items():
                samples[name].rates.append(asyncio.run(flood(endpoint, CLIENTS, FLOOD_SECONDS)))
        for name, gateway in running.items():
            samples[name].memory = gateway.peak_memory()
    progress("starts")
    for contender in contenders:
        samples[contender.name].starts = repeat(partial(first_answer, contender), STARTS, START_SECONDS)
    progress("a spent model")
    for contender in contenders:
        samples[contender.name].wasted = wasted(contender) if contender.falls_back else None
        samples[contender.name].size = contender.install_size()
    return samples


def latency(endpoints: dict[str, Endpoint], samples: dict[str, Samples], upstream: str) -> None:
    for name, endpoint in endpoints.items():
        asyncio.run(flood(endpoint, 1, WARM_UP_SECONDS if name != DIRECT else 1))
    take_counts(upstream)
    order = random.Random(1)
    for _ in range(ROUNDS):
        for name in order.sample(list(endpoints), len(endpoints)):
            # What the last contender does after answering must not slow this one.
            time.sleep(0.05)
            with closing(Client(endpoints[name])) as client:
                client.ask()
                samples[name].latencies += repeat(client.ask, PER_ROUND, TURN_SECONDS)
                samples[name].first_bytes += repeat(
                    partial(client.ask, stream=True), STREAMS_PER_ROUND, TURN_SECONDS / 2
                )
                samples[name].long_streams += repeat(client.read_long_stream, LONG_STREAMS_PER_ROUND, TURN_SECONDS / 2)
    counts = take_counts(upstream)
    sent = sum(ROUNDS + len(it.latencies) + len(it.first_bytes) + len(it.long_streams) for it in samples.values())
    if counts != {MODEL: sent}:
        raise RuntimeError(f"{sent} requests were sent, but the upstream saw {counts}")


def first_answer(contender: Contender) -> float:
    with contender.start(MODEL) as gateway, closing(Client(gateway.endpoint)) as client:
        client.ask()
        return time.perf_counter() - gateway.started


def wasted(contender: Contender) -> int:
    take_counts(contender.upstream)
    with contender.start(SPENT) as gateway, closing(Client(gateway.endpoint)) as client:
        for _ in range(AFTER_SPENT):
            client.ask(SPENT)
    counts = take_counts(contender.upstream)
    if counts.get(FALLBACK) != AFTER_SPENT:
        raise RuntimeError(f"{contender.name} did not fall back once for each request: {counts}")
    return counts[SPENT]


def translated(guard: Guard) -> tuple[list[float], list[float]]:
    """Direct calls, and calls in Anthropic's dialect whose model is spent, so that OpenAI's answers. In turns."""
    progress("a translated request")
    crossing = replace(guard, fallback=f"openai:{FALLBACK}", sdk="ANTHROPIC")
    direct, through = list[float](), list[float]()
    with crossing.start(SPENT) as gateway:
        endpoint = replace(gateway.endpoint, route="v1/messages")
        with closing(Client(Endpoint(guard.upstream))) as plain, closing(Client(endpoint)) as client:
            ask = partial(client.ask, SPENT, max_tokens=100)
            ask()
            take_counts(guard.upstream)
            for _ in range(ROUNDS):
                direct += repeat(plain.ask, PER_ROUND, TURN_SECONDS)
                through += repeat(ask, PER_ROUND, TURN_SECONDS)
    if (counts := take_counts(guard.upstream)) != {MODEL: len(direct), FALLBACK: len(through)}:
        raise RuntimeError(f"the fallback did not get each translated request once: {counts}")
    return direct, through


def scripts(guard: Guard, library: str) -> tuple[list[ScriptRun], list[ScriptRun]]:
    """Unguarded and guarded runs, in turns."""
    progress(f"a script that uses {library}")
    script = [sys.executable, "-B", str(Path(__file__).with_name("script.py")), library, str(CALLS)]

    def run(words: list[str]) -> ScriptRun:
        with TemporaryDirectory() as home:
            started = time.perf_counter()
            ran = subprocess.run(words, env=guard.environment(Path(home)), capture_output=True, check=False)
            took = time.perf_counter() - started
        if ran.returncode or take_counts(guard.upstream) != {MODEL: CALLS}:
            raise RuntimeError(f"the script failed, or not all of its calls arrived: {ran.stderr.decode()}")
        return ScriptRun(took, float(ran.stdout))

    take_counts(guard.upstream)
    pairs = [(run(script), run(guard.command(*script))) for _ in range(SCRIPT_RUNS)]
    return [plain for plain, _ in pairs], [guarded for _, guarded in pairs]
