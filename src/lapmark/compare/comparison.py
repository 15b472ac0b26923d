"""The outcome of a comparison, and the exit code that follows from it."""

from __future__ import annotations

import enum
import math
from dataclasses import dataclass, field

from lapmark.compare.criteria import Criteria, Metric
from lapmark.results.statistics import mean


def as_change(shift: float) -> float:
    """new / old - 1 from its logarithm, capped where a float would overflow."""
    return math.expm1(min(shift, 700))


class Verdict(enum.StrEnum):
    """In the order in which a summary lists them."""

    SLOWER = "slower"
    FAILED = "failed"
    SKIPPED = "skipped"
    INCONCLUSIVE = "inconclusive"
    FASTER = "faster"
    FIXED = "fixed"
    ADDED = "added"
    REMOVED = "removed"
    SAME = "same"


@dataclass(slots=True)
class Finding:
    """One metric of one benchmark. Times are seconds, and a change is new / old - 1."""

    name: str
    metric: Metric
    verdict: Verdict
    note: str = ""
    # Worse than before: slower, newly failed, newly skipped, or inconclusive but past the threshold.
    worse: bool = False
    old: float | None = None
    new: float | None = None
    change: float | None = None
    interval: tuple[float, float] | None = None
    p_value: float | None = None
    corrected_p_value: float | None = None
    rank_p_value: float | None = None
    threshold: float | None = None
    # Repetitions or rounds, old and new.
    counts: tuple[int, int] | None = None
    # The logarithm of new / old, where both sides measure the same thing.
    shift: float | None = None


@dataclass
class Comparison:
    findings: list[Finding]
    criteria: Criteria
    # How the verdicts were reached, in a sentence.
    method: str
    warnings: list[str] = field(default_factory=list)
    # What to do for a surer answer.
    advice: str = ""

    def __post_init__(self) -> None:
        self.warnings = self.warnings + [
            f"the threshold for {pattern.pattern!r} matches no benchmark"
            for pattern, _ in self.criteria.thresholds
            if not any(pattern.search(finding.name) for finding in self.findings)
        ]
        if not any(finding.counts or finding.worse for finding in self.findings):
            self.warnings.append("no benchmark has a time on both sides, so nothing was compared")

    def geometric_mean(self) -> tuple[float | None, int]:
        """The change in the geometric mean of the paired times, and how many those are."""
        shifts = [each.shift for each in self.findings if each.metric.is_time and each.shift is not None]
        return as_change(mean(shifts)) if shifts else None, len(shifts)

    @property
    def exit_code(self) -> int:
        worse = {finding.verdict for finding in self.findings if finding.worse}
        return 1 if worse - {Verdict.INCONCLUSIVE} else 3 if worse else 0
