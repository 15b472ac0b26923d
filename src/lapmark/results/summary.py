"""Robust summaries of the samples of one repetition."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from lapmark.results.rows import Note
from lapmark.results.samples import Samples
from lapmark.results.statistics import Statistic, cv, mean, median
from lapmark.results.units import PER_SECOND, format_seconds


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


def doubts(samples: Samples) -> list[Note]:
    """Notes on what the mean alone would hide."""
    third = samples.count // 3
    if third >= 3:
        early, late = sorted(samples.values[:third]), sorted(samples.values[-third:])
        before, after = median(early), median(late)
        spread = max(nearest_rank(part, 0.75) - nearest_rank(part, 0.25) for part in (early, late))
        if abs(after - before) > max(0.05 * before, 3 * spread, 2 * samples.resolution):
            change = f"{format_seconds(before)} to {format_seconds(after)}"
            return [Note("drift", f"the time moved from {change} during the run; try min_warmup_time")]
    if max(0.1 * samples.mean, samples.resolution) < samples.interval < math.inf and samples.total > 0:
        error = samples.interval / samples.mean
        return [Note("imprecise", f"passes vary so much that the mean is +-{error:.0%}; try min_time")]
    return []
