"""What is compared, and what counts as a change."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from lapmark.results.instances import TIMES


class CannotCompare(ValueError):
    """Input from which no verdict can come."""


class Metric(NamedTuple):
    # `real_time`, `cpu_time` or a counter's name.
    name: str
    higher_is_better: bool = False

    @property
    def is_time(self) -> bool:
        return self.name in TIMES


@dataclass(frozen=True)
class Criteria:
    metrics: Sequence[Metric] = (Metric("real_time"),)
    threshold: float = 0.05
    # Thresholds for the names that match; the last match wins.
    thresholds: Sequence[tuple[re.Pattern[str], float]] = ()
    # The chance of any false verdict of a change, over all benchmarks together.
    alpha: float = 0.05
    # The relative standard deviation between processes that is assumed on top of what a file shows.
    noise_floor: float = 0.015

    def threshold_for(self, name: str) -> float:
        for pattern, threshold in reversed(self.thresholds):
            if pattern.search(name):
                return threshold
        return self.threshold
