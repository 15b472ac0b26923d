"""Statistics over the repetitions of one instance."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, SupportsFloat

from lapmark.results.counters import as_number
from lapmark.results.rows import Row
from lapmark.results.units import PER_SECOND, StatisticUnit

# Details that describe the instance and not one repetition of it.
_SHARED_DETAILS = ("params", "cache", "device")


class Statistic(NamedTuple):
    name: str
    compute: Callable[[list[float]], SupportsFloat]
    unit: StatisticUnit = StatisticUnit.kTime

    def of_times(self, seconds: Sequence[float], time_unit: str) -> float:
        """The statistic of times given in seconds, in `time_unit` unless it is a ratio."""
        value = as_number(self.compute(list(seconds)))
        return value * PER_SECOND[time_unit] if self.unit is StatisticUnit.kTime else value


def mean(values: Sequence[float]) -> float:
    return sum(values) / len(values)


def median(values: Sequence[float]) -> float:
    if any(map(math.isnan, values)):
        return math.nan  # Sorting would leave it anywhere, and give a plausible number.
    ordered = sorted(values)
    return mean(ordered[(len(ordered) - 1) // 2 : len(ordered) // 2 + 1])


def stddev(values: Sequence[float]) -> float:
    if len(values) < 2:
        return 0.0
    # Measured from one of the values, so that equal ones give exactly zero.
    offsets = [value - values[0] for value in values]
    centre = mean(offsets)
    return math.hypot(*[offset - centre for offset in offsets]) / math.sqrt(len(values) - 1)


def cv(values: Sequence[float]) -> float:
    centre = mean(values)
    return stddev(values) / centre if centre else 0.0


BUILT_IN = (
    Statistic("mean", mean),
    Statistic("median", median),
    Statistic("stddev", stddev),
    Statistic("cv", cv, StatisticUnit.kPercentage),
)


def aggregate(repetitions: Sequence[Row], own: Sequence[Statistic]) -> list[Row]:
    """One row per statistic over the successful repetitions; none unless there are two of those."""
    good = [row for row in repetitions if not row.skip]
    if len(good) < 2:
        return []
    first = good[0]
    styles = dict(sorted({name: style for row in good for name, style in row.counter_styles.items()}.items()))
    statistics = {statistic.name: statistic for statistic in (*BUILT_IN, *own)}
    rows = [
        Row(
            first.run_name,
            first.family_index,
            first.per_family_instance_index,
            first.repetitions,
            threads=first.threads,
            iterations=len(good),
            real_time=statistic.of_times([row.real_seconds for row in good], first.time_unit),
            cpu_time=statistic.of_times([row.cpu_seconds for row in good], first.time_unit),
            time_unit=first.time_unit,
            label=first.label if all(row.label == first.label for row in good) else "",
            counters={
                name: as_number(
                    statistic.compute([row.counters[name] for row in good if name in row.counters])
                )
                for name in styles
            },
            counter_styles=styles,
            details={key: first.details[key] for key in _SHARED_DETAILS if key in first.details},
            aggregate_name=statistic.name,
            aggregate_unit=statistic.unit.value,
        )
        for statistic in statistics.values()
    ]
    # The repetitions may be hidden, and what is said of them holds for their statistics too.
    for note in {note.code: note for row in good for note in row.notes}.values():
        rows[0].add_note(note)
    return rows
