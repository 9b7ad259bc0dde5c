"""How each gateway is configured and started. All but nginx have the same two models and the same fallback."""

import json
import os
import shutil
import signal
import socket
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import ClassVar
from urllib.parse import urlsplit

from client import KEY, Endpoint

FALLBACK = "gpt-4.1-mini"
COOLDOWN_SECONDS = 3600
START_TIMEOUT = 300


@dataclass
class Running:
    endpoint: Endpoint
    pid: int
    started: float
    guarded_pid: int | None = None

    def peak_memory(self) -> int:
        """Each process's peak resident bytes, summed over the tree, without the guarded command."""

        def of_tree(pid: int) -> int:
            process = Path(f"/proc/{pid}")
            peak = process.joinpath("status").read_text().partition("VmHWM:")[2].split()
            children = [int(child) for file in process.glob("task/*/children") for child in file.read_text().split()]
            own = int(peak[0]) * 1024 if peak else 0
            return own + sum(of_tree(child) for child in children if child != self.guarded_pid)

        return of_tree(self.pid)


@dataclass
class Contender(ABC):
    name: str
    installed: Path
    upstream: str
    falls_back: ClassVar[bool] = True

    @abstractmethod
    def launch(self, home: Path, model: str) -> Iterator[Running]:
        """Yields once, when it listens; `model` is the one that the client will ask for."""

    @contextmanager
    def start(self, model: str) -> Iterator[Running]:
        with TemporaryDirectory() as home, contextmanager(self.launch)(Path(home), model) as running:
            yield running

    def install_size(self) -> int:
        files = [self.installed, *self.installed.rglob("*")]
        return sum(file.stat().st_size for file in files if file.is_file() and not file.is_symlink())


def environment(home: Path, **more: str) -> dict[str, str]:
    return {"PATH": os.environ["PATH"], "HOME": str(home), **more}


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def serve(words: list[str], env: dict[str, str], port: int, headers: dict[str, str]) -> Iterator[Running]:
    log, started = Path(env["HOME"], "log"), time.perf_counter()
    with log.open("w") as output:
        server = subprocess.Popen(words, env=env, cwd=env["HOME"], stdout=output, stderr=output, process_group=0)
    try:
        while not is_listening(port):
            if server.poll() is not None or time.perf_counter() - started > START_TIMEOUT:
                raise RuntimeError(f"{words[0]} did not start")
            time.sleep(0.002)
        yield Running(Endpoint(f"http://127.0.0.1:{port}/v1", headers), server.pid, started)
    except Exception as error:
        error.add_note(f"the log of {words[0]} ends:\n{log.read_text()[-2000:]}")
        raise
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@dataclass
class Guard(Contender):
    flags: list[str] = field(default_factory=list)
    fallback: str = FALLBACK
    # The provider whose SDK the client stands for.
    sdk: str = "OPENAI"

    def command(self, *words: str) -> list[str]:
        return [str(self.installed), "run", "--fallback-models", self.fallback, *self.flags, "--", *words]

    def environment(self, home: Path) -> dict[str, str]:
        own = {f"{self.sdk}_BASE_URL": self.upstream.removesuffix("/v1"), f"{self.sdk}_API_KEY": KEY}
        return environment(home, **own | {"OPENAI_BASE_URL": self.upstream, "OPENAI_API_KEY": KEY})

    def launch(self, home: Path, model: str) -> Iterator[Running]:
        words = self.command("sh", "-c", f'echo "$$ ${self.sdk}_BASE_URL"; exec cat')
        pipe, started = subprocess.PIPE, time.perf_counter()
        with subprocess.Popen(words, env=self.environment(home), stdin=pipe, stdout=pipe, stderr=pipe) as guard:
            assert guard.stdout
            pid, url = guard.stdout.readline().decode().split()
            yield Running(Endpoint(url), guard.pid, started, int(pid))
            _, log = guard.communicate()
            if guard.returncode:
                raise RuntimeError(f"the guard failed: {log.decode()}")


class LiteLLM(Contender):
    def launch(self, home: Path, model: str) -> Iterator[Running]:
        def deployment(name: str) -> dict[str, object]:
            params = {"model": f"openai/{name}", "api_base": self.upstream, "api_key": KEY}
            return {"model_name": name, "litellm_params": params}

        config = {
            "model_list": [deployment(model), deployment(FALLBACK)],
            "router_settings": {
                "fallbacks": [{model: [FALLBACK]}],
                "num_retries": 0,
                "allowed_fails": 0,
                "cooldown_time": COOLDOWN_SECONDS,
            },
            "litellm_settings": {"telemetry": False},
            "general_settings": {"master_key": KEY},
        }
        (home / "config.yaml").write_text(json.dumps(config))
        port = free_port()
        words = [str(self.installed / "bin/litellm"), "--config", "config.yaml", "--host", "127.0.0.1"]
        env = environment(
            home,
            LITELLM_MODE="PRODUCTION",
            LITELLM_LOG="ERROR",
            LITELLM_LOCAL_MODEL_COST_MAP="True",
            LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS="True",
            LITELLM_LOCAL_BLOG_POSTS="True",
        )
        return serve([*words, "--port", str(port)], env, port, {})


class Portkey(Contender):
    def launch(self, home: Path, model: str) -> Iterator[Running]:
        target = {"provider": "openai", "api_key": KEY, "custom_host": self.upstream}
        breaker = {"failure_threshold": 1, "cooldown_interval": COOLDOWN_SECONDS * 1000, "failure_status_codes": [429]}
        config = {
            "strategy": {"mode": "fallback", "cb_config": breaker},
            "targets": [target, {**target, "override_params": {"model": FALLBACK}}],
        }
        port, program = free_port(), self.installed / "node_modules/@portkey-ai/gateway/build/start-server.js"
        words = [shutil.which("node") or "node", str(program), f"--port={port}", "--headless"]
        return serve(words, environment(home, NODE_ENV="production"), port, {"x-portkey-config": json.dumps(config)})


class TensorZero(Contender):
    """Its Python package holds the gateway, which picks a port of its own."""

    def launch(self, home: Path, model: str) -> Iterator[Running]:
        provider = 'type = "openai", api_base = "{}", model_name = "{}", api_key_location = "env::OPENAI_API_KEY"'
        (home / "tensorzero.toml").write_text(
            f"""
            gateway.observability.enabled = false
            gateway.disable_pseudonymous_usage_analytics = true
            [models."{model}"]
            routing = ["first", "second"]
            providers.first = {{ {provider.format(self.upstream, model)} }}
            providers.second = {{ {provider.format(self.upstream, FALLBACK)} }}
            """
        )
        program = """if True:
            import sys, tensorzero
            stores = dict.fromkeys(["clickhouse_url", "postgres_url", "valkey_url"])
            gateway = tensorzero._start_http_gateway(config_file="tensorzero.toml", async_setup=False, **stores)
            print(gateway.base_url, flush=True)
            sys.stdin.read()
        """
        words, env = [str(self.installed / "bin/python"), "-c", program], environment(home, OPENAI_API_KEY=KEY)
        pipe, started = subprocess.PIPE, time.perf_counter()
        with subprocess.Popen(words, env={**env, "RUST_LOG": "off"}, cwd=home, stdin=pipe, stdout=pipe) as server:
            try:
                assert server.stdout
                url = server.stdout.readline().decode().strip()
                yield Running(Endpoint(url, model_prefix="tensorzero::model_name::"), server.pid, started)
            finally:
                server.kill()


class Nginx(Contender):
    """A plain relay, which reads no body: the least that a second hop can cost."""

    falls_back = False

    def launch(self, home: Path, model: str) -> Iterator[Running]:
        port, folders = free_port(), ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        (home / "nginx.conf").write_text(
            f"""
            daemon off; master_process off; user root root; pid nginx.pid; error_log stderr;
            events {{}}
            http {{
                {" ".join(f"{folder}_temp_path {folder};" for folder in folders)}
                access_log off; keepalive_requests 1000000;
                upstream model {{ server {urlsplit(self.upstream).netloc}; keepalive 64; keepalive_requests 1000000; }}
                server {{
                    listen 127.0.0.1:{port};
                    proxy_http_version 1.1; proxy_set_header Connection ""; proxy_buffering off;
                    location / {{ proxy_pass http://model; }}
                }}
            }}
            """
        )
        words = [str(self.installed / "bin/nginx"), "-p", str(home), "-c", "nginx.conf", "-e", "stderr"]
        return serve(words, environment(home), port, {})
