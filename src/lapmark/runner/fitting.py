"""Complexity fits from plain data, which can come from a worker, an interrupted run or several shards."""

from __future__ import annotations

import collections
import copy
from collections.abc import Iterable, Sequence
from typing import Any

from lapmark.definition.family import Family
from lapmark.definition.instance import Instance, name_suffix
from lapmark.results.complexity import BigO, Curve, Point, fit_rows
from lapmark.results.rows import Row, Skip
from lapmark.runner.execution import Outcome
from lapmark.runner.settings import Settings
from lapmark.timing.errors import skip_for

# What one instance adds to a fit, as JSON values. In a file it is this key of the instance's first row.
Points = dict[str, Any]
POINTS_KEY = "fit"


def points_of(family: Family, outcome: Outcome, settings: Settings) -> Points:
    good = [(n, row) for n, row in zip(outcome.sizes, outcome.repetitions, strict=True) if not row.skip]
    name = family.name + name_suffix(family, outcome.repetitions[0].threads, settings.cache)
    curve = family.complexity
    points: Points = {
        "name": name,
        "curve": (curve if isinstance(curve, BigO) else BigO.oLambda).name,
        "judge_cpu": family.clock in ("", "real_time"),
        "time_unit": settings.time_unit,
        "label": good[0][1].label if good else "",
        "points": [[n, row.real_time, row.cpu_time] for n, row in good],
    }
    if not isinstance(curve, BigO):
        try:
            points["heights"] = [float(curve(n)) for n, _ in good]
        except BaseException as error:
            points["error"] = skip_for(name, error).message
    return points


def carrying(row: Row, points: Points) -> Row:
    carrier = copy.copy(row)
    carrier.details = {**row.details, POINTS_KEY: points}
    return carrier


def is_fit(row: Row) -> bool:
    return bool(row.big_o) or row.aggregate_name == "BigO"


def fit(carriers: Iterable[Row]) -> list[Row]:
    """The BigO and RMS rows of one family, from the rows that carry its points."""
    ordered = sorted(carriers, key=lambda row: row.per_family_instance_index)
    parts = [(row, part) for row in ordered if (part := row.details[POINTS_KEY])["points"]]
    points = [Point(n, _timed(row, real, cpu)) for row, part in parts for n, real, cpu in part["points"]]
    if len(points) < 2:
        return []
    first = parts[0][1]
    skip = next((Skip(part["error"], is_error=True) for _, part in parts if "error" in part), None)
    # With no size at all, the fit has a better message than the user's function had.
    if not (skip and any(point.n for point in points)):
        curve: BigO | Curve = BigO[first["curve"]]
        if curve is BigO.oLambda:
            heights = [height for _, part in parts for height in part.get("heights", ())]
            curve = dict(zip([point.n for point in points], heights, strict=False)).__getitem__
        try:
            return fit_rows(points, curve, first["name"], first["time_unit"], judge_cpu=first["judge_cpu"])
        except Exception as error:
            skip = skip_for(first["name"], error)
    assert skip
    failed = points[0].row.failed_aggregate("BigO", skip)
    failed.run_name = first["name"]
    return [failed]


def _timed(carrier: Row, real_time: float, cpu_time: float) -> Row:
    row = copy.copy(carrier)
    row.real_time, row.cpu_time, row.label = real_time, cpu_time, carrier.details[POINTS_KEY]["label"]
    return row


class Fits:
    """Gathers each family's points as its instances finish."""

    def __init__(self, instances: Sequence[Instance]) -> None:
        # How many instances each fit still waits for, by the family's index.
        self.unfinished = collections.Counter(
            each.family_index for each in instances if each.family.complexity is not BigO.oNone
        )
        self._carriers: dict[int, list[Row]] = collections.defaultdict(list)

    def add(self, first: Row) -> list[Row]:
        """Takes an instance's first row. Returns the fit, if that was the family's last instance."""
        family = first.family_index
        if POINTS_KEY in first.details:
            self._carriers[family].append(first)
        self.unfinished[family] -= 1
        if self.unfinished[family]:
            return []
        del self.unfinished[family]
        return fit(self._carriers.pop(family, ()))
