"""Robust summaries of the samples of one repetition."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from lapmark.results.statistics import Statistic, cv, mean, median
from lapmark.results.units import PER_SECOND


def nearest_rank(ordered: Sequence[float], fraction: float) -> float:
    """The smallest value that at least `fraction` of the values do not exceed."""
    return ordered[math.ceil(fraction * len(ordered)) - 1]


def summarise(seconds: Sequence[float], time_unit: str, statistics: Sequence[Statistic]) -> dict[str, Any]:
    """The details of a sampled row. A spread that is undefined is left out, since 0 would be a claim."""
    scale = PER_SECOND[time_unit]
    samples = [sample * scale for sample in seconds]
    ordered = sorted(samples)
    middle = median(ordered)
    summary: dict[str, Any] = {"median": middle, "min": ordered[0], "max": ordered[-1]}
    if len(ordered) > 1:
        q1, q3 = nearest_rank(ordered, 0.25), nearest_rank(ordered, 0.75)
        summary.update(q1=q1, q3=q3, iqr=q3 - q1)
        if middle > 0:
            summary["relative_iqr"] = (q3 - q1) / middle
        if mean(ordered) > 0:
            summary["noise"] = cv(ordered)
    if statistics:
        summary["statistics"] = {each.name: each.of_times(seconds, time_unit) for each in statistics}
    summary["samples"] = samples
    return summary
