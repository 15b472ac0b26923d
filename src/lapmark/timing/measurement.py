"""The raw outcome of a run."""

from __future__ import annotations

from dataclasses import dataclass, field

from lapmark.results.counters import Counter
from lapmark.results.rows import Skip
from lapmark.results.samples import Samples


@dataclass(slots=True)
class Measurement:
    """What a run gave, summed over its threads. Times are seconds."""

    iterations: int = 0
    # What the Time column shows, by the instance's timer.
    seconds: float = 0.0
    real: float = 0.0
    cpu: float = 0.0
    # The longest time that a thread spent in the loop, pauses included.
    wall: float = 0.0
    complexity_n: int = 0
    counters: dict[str, Counter] = field(default_factory=dict)
    label: str = ""
    skip: Skip | None = None
    # The skip comes from an exception.
    raised: bool = False
    samples: Samples | None = None
    stop_reason: str = ""
    # Per iteration, on each rank of a distributed run.
    rank_seconds: list[float] | None = None


def total_cpu(each: list[float], whole_process: bool) -> float:
    """Every thread that reads the process's clock sees all of it, so that counts once."""
    return max(each) if whole_process else sum(each)


def combine(results: list[Measurement], whole_process: bool) -> Measurement:
    counters: dict[str, Counter] = {}
    for result in results:
        for name, counter in result.counters.items():
            counters[name] = counters[name] + counter if name in counters else counter
    return Measurement(
        iterations=sum(result.iterations for result in results),
        seconds=sum(result.seconds for result in results),
        real=sum(result.real for result in results),
        cpu=total_cpu([result.cpu for result in results], whole_process),
        wall=max(result.wall for result in results),
        complexity_n=max(result.complexity_n for result in results),
        counters=counters,
    )
