"""How each contender is configured and started."""

import os
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from subprocess import PIPE
from tempfile import TemporaryDirectory

import runner
import servers
from client import KEY, MODEL, Endpoint
from servers import PROVIDER_HOST, PROVIDER_URL, Identity, environment, free_port, trusting

FALLBACK = "gpt-4.1-mini"
INPUTS = {"QUOTA_GUARD_INPUT_FALLBACK_MODELS": FALLBACK}
# A guarded command that says how its clients would reach a model, and then waits for the end of its input.
WAITING_SCRIPT = 'echo "$PPID" "$HTTPS_PROXY" "$SSL_CERT_FILE"; exec cat'


@dataclass
class Running:
    endpoint: Endpoint
    pids: list[int]

    def peak_memory(self) -> int:
        """Each process's peak resident bytes, summed."""
        return self.summed_status("VmHWM")

    def data_memory(self) -> int:
        """The resident bytes that are no file's, and so neither shared with other processes nor free to be dropped."""
        return self.summed_status("RssAnon")

    def summed_status(self, field: str) -> int:
        statuses = [Path(f"/proc/{pid}/status").read_text() for pid in self.pids]
        return sum(int(status.partition(f"{field}:")[2].split()[0]) * 1024 for status in statuses)

    def processor_time(self) -> float:
        """The seconds that its processes have worked so far, in their own code and in the kernel."""
        ticks = 0
        for pid in self.pids:
            fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
            ticks += int(fields[11]) + int(fields[12])
        return ticks / os.sysconf("SC_CLK_TCK")


@dataclass
class Contender(ABC):
    name: str
    installed: Path
    provider: Identity

    @abstractmethod
    def launch(self, home: Path) -> Iterator[Running]:
        """Yields once, when it listens."""

    @contextmanager
    def start(self) -> Iterator[Running]:
        with TemporaryDirectory() as home, contextmanager(self.launch)(Path(home)) as running:
            yield running


class Guard(Contender):
    """The step action, which is `quota-guard run`."""

    def environment(self, home: Path) -> dict[str, str]:
        return environment(home, OPENAI_API_KEY=KEY, NODE_EXTRA_CA_CERTS=str(self.provider.authority))

    def launch(self, home: Path) -> Iterator[Running]:
        words = [str(self.installed), "run", "--", "sh", "-c", WAITING_SCRIPT]
        yield from self.guard(words, home, self.environment(home) | INPUTS)

    def guard(self, words: list[str], home: Path, env: dict[str, str]) -> Iterator[Running]:
        with subprocess.Popen(words, env=env, cwd=home, stdin=PIPE, stdout=PIPE, stderr=PIPE, text=True) as front:
            assert front.stdout
            worker, proxy, authorities = front.stdout.readline().split()
            yield Running(Endpoint(PROVIDER_URL, trusting(authorities), proxy), [front.pid, int(worker)])
            output, log = front.communicate()
            # With a full file of answers the guard would have done less work than it usually does.
            if front.returncode or "answers were not kept" in output + log:
                raise RuntimeError(f"the guard failed, or did not keep every answer: {output}{log}")


class GuardedJob(Guard):
    """A script step of a job that the job action guards."""

    def launch(self, home: Path) -> Iterator[Running]:
        with runner.guarded(self.installed, home, self.environment(home), INPUTS) as guarded:
            yield from self.guard(guarded.step(WAITING_SCRIPT), home, guarded.env)


class Nginx(Contender):
    """A relay that ends and starts TLS, and reads no body: the least that a second hop can cost."""

    def launch(self, home: Path) -> Iterator[Running]:
        port = free_port()
        settings = f"""
            proxy_http_version 1.1; proxy_set_header Connection ""; proxy_buffering off;
            proxy_ssl_verify on; proxy_ssl_name {PROVIDER_HOST};
            proxy_ssl_trusted_certificate {self.provider.authority};
            location / {{ proxy_pass https://provider; }}
        """
        with servers.nginx(self.installed, home, self.provider, port, settings) as pid:
            yield Running(Endpoint(f"https://{PROVIDER_HOST}:{port}/v1", trusting(self.provider.authority)), [pid])


class TensorZero(Contender):
    """Its Python package holds the gateway, which picks a port of its own and serves plain HTTP there."""

    def launch(self, home: Path) -> Iterator[Running]:
        (home / "tensorzero.toml").write_text(
            f"""
            gateway.observability.enabled = false
            gateway.disable_pseudonymous_usage_analytics = true
            [models."{MODEL}"]
            routing = ["first", "second"]
            providers.first = {{ type = "openai", model_name = "{MODEL}" }}
            providers.second = {{ type = "openai", model_name = "{FALLBACK}" }}
            """
        )
        program = """if True:
            import sys, tensorzero
            stores = dict.fromkeys(["clickhouse_url", "postgres_url", "valkey_url"])
            gateway = tensorzero._start_http_gateway(config_file="tensorzero.toml", async_setup=False, **stores)
            print(gateway.base_url, flush=True)
            sys.stdin.read()
        """
        words = [str(self.installed / "bin/python"), "-c", program]
        env = environment(home, OPENAI_API_KEY=KEY, RUST_LOG="off", SSL_CERT_FILE=str(self.provider.authority))
        with subprocess.Popen(words, env=env, cwd=home, stdin=PIPE, stdout=PIPE, text=True) as server:
            try:
                assert server.stdout
                url = server.stdout.readline().strip()
                yield Running(Endpoint(url, trust=None, model_prefix="tensorzero::model_name::"), [server.pid])
            finally:
                server.kill()


class Mitmproxy(Contender):
    """A proxy that decrypts with an authority of its own, as the guard does."""

    def launch(self, home: Path) -> Iterator[Running]:
        port = free_port()
        words = [str(self.installed / "bin/mitmdump"), "--quiet", "--mode", f"regular@127.0.0.1:{port}"]
        words += ["--set", f"confdir={home}", "--set", f"ssl_verify_upstream_trusted_ca={self.provider.authority}"]
        with servers.serving(words, home, port) as pid:
            trust = trusting(home / "mitmproxy-ca-cert.pem")
            yield Running(Endpoint(PROVIDER_URL, trust, f"http://127.0.0.1:{port}"), [pid])
