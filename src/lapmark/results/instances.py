"""Rows regrouped by the instance that they measure."""

from __future__ import annotations

import collections
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from lapmark.results.rows import Row, Skip

TIMES = ("real_time", "cpu_time")


class Readings(NamedTuple):
    """What a file holds of one quantity of one instance. Times are seconds."""

    # One per repetition, or the mean alone where only aggregates were saved.
    values: Sequence[float]
    repetitions: int
    # Known only with the mean alone.
    stddev: float | None = None


def quantity_of(row: Row, quantity: str) -> float | None:
    """A time in seconds, a counter or a memory figure; None if the row lacks it."""
    if quantity in TIMES:
        return row.real_seconds if quantity == "real_time" else row.cpu_seconds
    return row.counters.get(quantity, row.memory.get(quantity) if row.memory else None)


@dataclass(slots=True)
class InstanceRows:
    # The run name, with ` #2` and so on where several instances share it.
    name: str
    first: Row
    repetitions: list[Row] = field(default_factory=list)
    statistics: dict[str, Row] = field(default_factory=dict)
    # Of any of its rows; an error wins over a skip.
    skip: Skip | None = None

    @property
    def failed(self) -> bool:
        return self.skip is not None and self.skip.is_error

    @property
    def measured(self) -> Row | None:
        """A row that has numbers, and so the details of the measurement."""
        return self.repetitions[0] if self.repetitions else self._average()

    def readings(self, quantity: str) -> Readings | None:
        """None if no row has `quantity`. Values that are not finite are left in."""
        if self.repetitions:
            values = [value for row in self.repetitions if (value := quantity_of(row, quantity)) is not None]
            return Readings(values, len(values)) if values else None
        average, spread = self._average(), self.statistics.get("stddev")
        if not average or (value := quantity_of(average, quantity)) is None:
            return None
        stddev = quantity_of(spread, quantity) if spread else None
        if stddev is None or not math.isfinite(stddev):
            return Readings([value], 1)
        # Old versions give no count, but wrote statistics only for two repetitions or more.
        return Readings([value], max(2, min(average.iterations, average.repetitions)), stddev)

    def _average(self) -> Row | None:
        return self.statistics.get("mean") or self.statistics.get("median")


def by_instance(rows: Iterable[Row]) -> list[InstanceRows]:
    """In order of first appearance. A complexity fit is a family's, and is left out unless it failed."""
    instances: dict[tuple[str, int, int], InstanceRows] = {}
    for row in rows:
        if row.big_o:
            continue
        key = (row.run_name, row.family_index, row.per_family_instance_index)
        instance = instances.get(key) or instances.setdefault(key, InstanceRows(row.run_name, row))
        if row.skip:
            instance.skip = instance.skip if instance.failed else row.skip
        elif row.aggregate_name:
            instance.statistics[row.aggregate_name] = row
        else:
            instance.repetitions.append(row)
    if len({name for name, _, _ in instances}) < len(instances):
        seen: collections.Counter[str] = collections.Counter()
        # By index, since random interleaving shuffles the order of the rows.
        for key in sorted(instances):
            seen[key[0]] += 1
            if seen[key[0]] > 1:
                instances[key].name += f" #{seen[key[0]]}"
    return list(instances.values())
