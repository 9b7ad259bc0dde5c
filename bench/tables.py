"""Samples as Markdown tables, and whether each target holds."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from statistics import median, quantiles

from measure import AFTER_SPENT, CALLS, CLIENTS, DIRECT, Samples, ScriptRun
from upstream import LONG_STREAM

GUARD = "quota-guard"
MB = 1_000_000
Scripts = dict[str, tuple[list[ScriptRun], list[ScriptRun]]]


@dataclass
class Target:
    wording: str
    measured: str
    met: bool


def table(head: list[str], rows: Iterable[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [head, ["---"] * len(head), *rows])


def milliseconds(seconds: float) -> str:
    return f"{seconds * 1000:,.{2 if seconds < 0.01 else 1 if seconds < 0.1 else 0}f} ms"


def megabytes(size: float) -> str:
    return f"{size / MB:,.1f} MB"


def p99(times: list[float]) -> float:
    return quantiles(times, n=100)[-1]


def comparison(samples: dict[str, Samples]) -> str:
    direct = samples[DIRECT]
    gateways = {name: it for name, it in samples.items() if name != DIRECT}
    figures: dict[str, Callable[[Samples], str]] = {
        "Start to first answer": lambda it: milliseconds(median(it.starts)),
        "Added latency, p50": lambda it: milliseconds(median(it.latencies) - median(direct.latencies)),
        "Added latency, p99": lambda it: milliseconds(p99(it.latencies) - p99(direct.latencies)),
        "Added to the first streamed byte, p50": lambda it: milliseconds(
            median(it.first_bytes) - median(direct.first_bytes)
        ),
        f"Added to a burst of {LONG_STREAM:,} streamed events, p50": lambda it: milliseconds(
            median(it.long_streams) - median(direct.long_streams)
        ),
        f"Requests a second, {CLIENTS} clients": lambda it: f"{median(it.rates):,.0f}",
        "Peak memory": lambda it: megabytes(it.memory),
        "Install size": lambda it: megabytes(it.size),
        f"Requests wasted on a spent model, in {AFTER_SPENT}": lambda it: (
            "no fallback" if it.wasted is None else str(it.wasted)
        ),
    }
    rows = ([label, *map(figure, gateways.values())] for label, figure in figures.items())
    return (
        f"{table(['', *gateways], rows)}\n\nA direct call takes {milliseconds(median(direct.latencies))} at p50 and "
        f"{milliseconds(p99(direct.latencies))} at p99, and reaches {median(direct.rates):,.0f} requests a second."
    )


def translation(direct: list[float], through: list[float]) -> str:
    typical, slow = (milliseconds(of(through) - of(direct)) for of in (median, p99))
    return f"To a request that it translates, with its answer, the guard adds {typical} at p50 and {slow} at p99."


def whole(runs: list[ScriptRun]) -> float:
    return median(run.whole for run in runs)


def calls(runs: list[ScriptRun]) -> float:
    return median(run.calls for run in runs)


def script_times(scripts: Scripts) -> str:
    rows = (
        [f"`{library}`, {part}", milliseconds(of(plain)), milliseconds(of(guarded)), f"{of(guarded) / of(plain):.2f}"]
        for library, (plain, guarded) in scripts.items()
        for part, of in [("start to exit", whole), ("the calls alone", calls)]
    )
    return table([f"{CALLS:,} calls from Python", "unguarded", "guarded", "ratio"], rows)


def targets(samples: dict[str, Samples], scripts: Scripts) -> list[Target]:
    ours, direct = samples[GUARD], median(samples[DIRECT].latencies)
    peers = {name.split()[0]: it for name, it in samples.items()}

    def added(it: Samples) -> float:
        return median(it.latencies) - direct

    def share(label: str, figure: Callable[[Samples], float], times: int) -> Target:
        best = min(figure(peers[name]) for name in ("LiteLLM", "Portkey"))
        wording = f"{label} at most 1/{times} of LiteLLM's and of Portkey's"
        return Target(wording, f"1/{best / figure(ours):.1f}", figure(ours) * times <= best)

    def latency(peer: str, times: float) -> Target:
        ratio = added(ours) / added(peers[peer])
        return Target(f"Added p50 latency at most {times} times {peer}'s", f"{ratio:.2f} times", ratio <= times)

    def slowdown(library: str) -> Target:
        plain, guarded = map(whole, scripts[library])
        wording = f"A guarded `{library}` script takes at most twice as long"
        return Target(wording, f"{guarded / plain:.2f} times", guarded <= 2 * plain)

    rate = median(ours.rates) / median(peers["nginx"].rates)
    return [
        latency("TensorZero", 0.5),
        latency("nginx", 1.25),
        Target("Requests a second at least 75% of nginx's", f"{rate:.0%}", rate >= 0.75),
        Target("Peak memory under 16 MB", megabytes(ours.memory), ours.memory < 16 * MB),
        share("Added p50 latency", added, 10),
        share("Start to first answer", lambda it: median(it.starts), 20),
        share("Peak memory", lambda it: it.memory, 5),
        Target("One request wasted per spent model", str(ours.wasted), ours.wasted == 1),
        Target("The binary is under 14 MB", megabytes(ours.size), ours.size < 14 * MB),
        *map(slowdown, scripts),
    ]


def memory_targets(peaks: dict[str, int]) -> list[Target]:
    return [Target(f"Under 128 MB with {case}", megabytes(peak), peak < 128 * MB) for case, peak in peaks.items()]


def verdicts(results: list[Target]) -> str:
    rows = ([target.wording, target.measured, "met" if target.met else "**missed**"] for target in results)
    return table(["Target", "measured", ""], rows)
