"""Samples as Markdown tables, and whether each target holds."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from statistics import median, quantiles

from measure import CLIENTS, DIRECT, Downloads, Samples, Steps

STEP_ACTION = "Step action"
JOB_ACTION = "Job action"
MB = 1_000_000


@dataclass
class Target:
    what: str
    limit: str
    measured: str
    met: bool


def table(head: list[str], rows: Iterable[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [head, ["---"] * len(head), *rows])


def milliseconds(seconds: float) -> str:
    decimals = 2 if seconds < 0.01 else 1
    return f"{seconds * 1000:,.{decimals}f} ms"


def megabytes(size: float) -> str:
    return f"{size / MB:,.1f} MB"


def p99(times: list[float]) -> float:
    return quantiles(times, n=100)[-1]


def comparison(samples: dict[str, Samples]) -> str:
    direct = samples[DIRECT]
    contenders = {name: it for name, it in samples.items() if name != DIRECT}

    def added(figure: Callable[[Samples], float]) -> Callable[[Samples], str]:
        return lambda it: milliseconds(figure(it) - figure(direct))

    figures: dict[str, Callable[[Samples], str]] = {
        "Added latency, p50": added(lambda it: median(it.latencies)),
        "Added latency, p99": added(lambda it: p99(it.latencies)),
        "Added to the first streamed byte, p50": added(lambda it: median(it.first_bytes)),
        "A whole request on a new connection, p50": lambda it: milliseconds(median(it.new_connections)),
        f"Requests a second, {CLIENTS} clients": lambda it: f"{median(it.rates):,.0f}",
        "Processor time for one of those": lambda it: milliseconds(median(it.costs)),
        "Peak memory": lambda it: megabytes(it.memory),
        "Of that, data and not the program's pages": lambda it: megabytes(it.data_memory),
    }
    rows = ([label, *map(figure, contenders.values())] for label, figure in figures.items())
    return table(["", *contenders], rows)


def baselines(direct: Samples, downloads: Downloads, steps: Steps) -> str:
    return (
        f"A direct call takes {milliseconds(median(direct.latencies))} at p50, "
        f"or {milliseconds(median(direct.new_connections))} on a new connection, "
        f"and direct calls reach {median(direct.rates):,.0f} a second.\n"
        f"The download runs at {median(downloads.direct) / MB:,.0f} MB a second directly, "
        f"and at {median(downloads.tunnelled) / MB:,.0f} through the tunnel.\n"
        f"A script step that does nothing takes {milliseconds(median(steps.unguarded))} unguarded "
        f"and {milliseconds(median(steps.guarded))} guarded, "
        f"and Python starts in {milliseconds(median(steps.python))}."
    )


def targets(samples: dict[str, Samples], downloads: Downloads, steps: Steps, size: int) -> list[Target]:
    """Where the two actions differ, the worse figure counts."""
    actions = [samples[STEP_ACTION], samples[JOB_ACTION]]
    peers = {name.split()[0]: it for name, it in samples.items()}

    def added(it: Samples) -> float:
        return median(it.latencies) - median(samples[DIRECT].latencies)

    def at_most(what: str, limit: float, ratio: float) -> Target:
        return Target(what, f"at most {limit} times", f"{ratio:.2f} times", ratio <= limit)

    def at_least(what: str, limit: float, ratio: float) -> Target:
        return Target(what, f"at least {limit:.0%}", f"{ratio:.0%}", ratio >= limit)

    def under(what: str, limit: int, measured: int) -> Target:
        return Target(what, f"under {limit} MB", megabytes(measured), measured < limit * MB)

    latency = max(map(added, actions))
    rate = min(median(action.rates) for action in actions)
    download = median(downloads.tunnelled) / median(downloads.direct)
    delay = (median(steps.guarded) - median(steps.unguarded)) / median(steps.python)
    return [
        at_most("Added latency at p50, beside nginx that ends and starts TLS", 1.25, latency / added(peers["nginx"])),
        at_most("The same, beside TensorZero", 0.5, latency / added(peers["TensorZero"])),
        at_most("The same, beside mitmproxy", 0.1, latency / added(peers["mitmproxy"])),
        at_least("Requests a second, of nginx's", 0.85, rate / median(peers["nginx"].rates)),
        at_least("The speed of a 1 GB download through the tunnel, of a direct one's", 0.8, download),
        at_most("Delay that the job action adds to a script step, beside `python3 -c 'import ssl'`", 0.5, delay),
        under("Peak memory", 24, max(action.memory for action in actions)),
        under("Size of the binary", 20, size),
    ]


def verdicts(results: list[Target]) -> str:
    rows = ([it.what, it.limit, it.measured, "met" if it.met else "**missed**"] for it in results)
    return table(["", "Target", "Measured", ""], rows)
