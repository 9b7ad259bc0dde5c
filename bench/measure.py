"""The measurements. Whatever is compared takes turns, so that a busy moment falls on all sides."""

import random
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import runner
import servers
from client import MODEL, Client, Endpoint, flood
from contenders import INPUTS, Contender, Guard, Running
from servers import OTHER_HOST, PROVIDER_URL, Identity, take_counts, trusting
from upstream import SPENT

DIRECT = "direct"
CLIENTS = 32
WARM_UP_REQUESTS = 200
REQUESTS_A_TURN = 50
STREAMS_A_TURN = 10
DOWNLOAD_BYTES = 1_000_000_000
# The pause before a turn, so that what the last one still does after answering does not slow this one.
REST_SECONDS = 0.02


@dataclass
class Effort:
    """How often each thing is measured."""

    latency_rounds: int
    floods: int
    flood_seconds: float
    downloads: int
    steps: int


FULL = Effort(latency_rounds=100, floods=7, flood_seconds=2, downloads=7, steps=31)
SHORT = Effort(latency_rounds=10, floods=1, flood_seconds=1, downloads=1, steps=5)


@dataclass
class Samples:
    latencies: list[float] = field(default_factory=list)
    first_bytes: list[float] = field(default_factory=list)
    new_connections: list[float] = field(default_factory=list)
    rates: list[float] = field(default_factory=list)
    # Processor seconds for one request.
    costs: list[float] = field(default_factory=list)
    memory: int = 0
    data_memory: int = 0


@dataclass
class Downloads:
    """Bytes a second."""

    direct: list[float] = field(default_factory=list)
    tunnelled: list[float] = field(default_factory=list)


@dataclass
class Steps:
    """Seconds from start to exit."""

    unguarded: list[float] = field(default_factory=list)
    guarded: list[float] = field(default_factory=list)
    python: list[float] = field(default_factory=list)


def progress(text: str) -> None:
    print(f"measuring {text}", file=sys.stderr, flush=True)


def turns(names: list[str], rounds: int) -> Iterator[str]:
    order = random.Random(1)
    for _ in range(rounds):
        for name in order.sample(names, len(names)):
            time.sleep(REST_SECONDS)
            yield name


def expect_requests(provider: Identity, sent: int) -> None:
    counts = take_counts(provider)
    if counts != {MODEL: sent}:
        raise RuntimeError(f"{sent} requests were sent, but the provider saw {counts}")


def expect_fallback(guard: Guard) -> None:
    """Only a request that the proxy decrypts is answered when its model is spent."""
    with guard.start() as running, closing(Client(running.endpoint)) as client:
        client.ask(SPENT)


def requests(contenders: list[Contender], provider: Identity, effort: Effort) -> dict[str, Samples]:
    samples = {name: Samples() for name in [DIRECT, *(contender.name for contender in contenders)]}
    direct = Running(Endpoint(PROVIDER_URL, trusting(provider.authority)), pids=[])
    progress("latency")
    with ExitStack() as stack:
        endpoints = {contender.name: stack.enter_context(contender.start()).endpoint for contender in contenders}
        latency({DIRECT: direct.endpoint, **endpoints}, samples, provider, effort)
    progress("requests a second")
    for _ in range(effort.floods):
        throughput(direct, samples[DIRECT], provider, effort)
        for contender in contenders:
            # Each flood has a new process, so that the guard's file of answers never fills.
            with contender.start() as running:
                throughput(running, samples[contender.name], provider, effort)
    return samples


def latency(endpoints: dict[str, Endpoint], samples: dict[str, Samples], provider: Identity, effort: Effort) -> None:
    for endpoint in endpoints.values():
        with closing(Client(endpoint)) as client:
            for _ in range(WARM_UP_REQUESTS):
                client.ask()
    take_counts(provider)
    for name in turns(list(endpoints), effort.latency_rounds):
        with closing(Client(endpoints[name])) as client:
            samples[name].new_connections.append(client.ask())
            samples[name].latencies += [client.ask() for _ in range(REQUESTS_A_TURN)]
            samples[name].first_bytes += [client.ask(stream=True) for _ in range(STREAMS_A_TURN)]
    expect_requests(provider, len(endpoints) * effort.latency_rounds * (1 + REQUESTS_A_TURN + STREAMS_A_TURN))


def throughput(running: Running, samples: Samples, provider: Identity, effort: Effort) -> None:
    # This opens the contender's connections to the provider.
    flood(running.endpoint, CLIENTS, effort.flood_seconds / 5)
    take_counts(provider)
    worked_before = running.processor_time()
    answers, seconds = flood(running.endpoint, CLIENTS, effort.flood_seconds)
    samples.costs.append((running.processor_time() - worked_before) / answers)
    samples.rates.append(answers / seconds)
    samples.memory = max(samples.memory, running.peak_memory())
    samples.data_memory = max(samples.data_memory, running.data_memory())
    expect_requests(provider, answers)


def downloads(guard: Guard, nginx: Path, effort: Effort) -> Downloads:
    progress("a download")
    port = servers.free_port()

    def download(proxy: str) -> float:
        # curl trusts only the server's own authority, so it would fail if the guard decrypted this.
        words = ["curl", "--silent", "--show-error", "--fail", "--cacert", str(guard.provider.authority)]
        words += ["--proxy", proxy, "--noproxy", "", "--max-time", "120", "--output", "/dev/null"]
        words += ["--write-out", "%{size_download} %{time_total}", f"https://{OTHER_HOST}:{port}/large"]
        size, seconds = subprocess.check_output(words, text=True).split()
        if int(size) != DOWNLOAD_BYTES:
            raise RuntimeError(f"only {size} bytes of the download arrived")
        return DOWNLOAD_BYTES / float(seconds)

    rates = Downloads()
    with TemporaryDirectory() as home, guard.start() as running:
        with Path(home, "large").open("wb") as file:
            file.truncate(DOWNLOAD_BYTES)
        with servers.nginx(nginx, Path(home), guard.provider, port, f"root {home};"):
            # The first download brings the file into memory.
            download(proxy="")
            for _ in range(effort.downloads):
                rates.direct.append(download(proxy=""))
                rates.tunnelled.append(download(running.endpoint.proxy or ""))
    return rates


def steps(guard: Guard, effort: Effort) -> Steps:
    progress("a script step")
    times = Steps()
    with TemporaryDirectory() as folder:
        home = Path(folder)

        def run(words: list[str], env: dict[str, str]) -> float:
            time.sleep(REST_SECONDS)
            started = time.perf_counter()
            subprocess.run(words, env=env, cwd=home, check=True, capture_output=True)
            return time.perf_counter() - started

        plain = runner.unguarded(home, guard.environment(home))
        with runner.guarded(guard.installed, home, guard.environment(home), INPUTS) as guarded:
            for _ in range(effort.steps):
                # Each script fails unless it is guarded, or unguarded, as it is meant to be.
                times.unguarded.append(run(plain.step('test -z "$HTTPS_PROXY"'), plain.env))
                times.guarded.append(run(guarded.step('test -n "$HTTPS_PROXY"'), guarded.env))
                times.python.append(run([sys.executable, "-c", "import ssl"], plain.env))
    return times
