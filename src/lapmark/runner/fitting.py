"""Gathers the points of each family's complexity fit as its instances finish."""

from __future__ import annotations

import collections
from collections.abc import Sequence

from lapmark.definition.instance import Instance, name_suffix
from lapmark.results.complexity import BigO, Point, fit_rows
from lapmark.results.rows import Row
from lapmark.runner.execution import Outcome
from lapmark.runner.settings import Settings
from lapmark.timing.errors import skip_for


class Fits:
    def __init__(self, instances: Sequence[Instance], settings: Settings) -> None:
        self._settings = settings
        fitted = (each.family for each in instances if each.family.complexity is not BigO.oNone)
        self._unfinished = collections.Counter(fitted)
        self._points: dict[int, list[Point]] = collections.defaultdict(list)

    def add(self, instance: Instance, outcome: Outcome) -> list[Row]:
        """The rows of the fit, if this was the family's last instance."""
        family = instance.family
        if family not in self._unfinished:
            return []
        points = self._points[instance.family_index]
        points += [
            Point(n, row) for n, row in zip(outcome.sizes, outcome.repetitions, strict=True) if not row.skip
        ]
        self._unfinished[family] -= 1
        if self._unfinished[family] or len(points) < 2:
            return []
        del self._points[instance.family_index]
        points.sort(key=lambda point: point.row.per_family_instance_index)
        first = points[0].row
        name = family.name + name_suffix(family, first.threads, self._settings.cache)
        try:
            judge_cpu = family.clock in ("", "real_time")
            return fit_rows(points, family.complexity, name, self._settings.time_unit, judge_cpu=judge_cpu)
        except BaseException as error:
            failed = first.failed_aggregate("BigO", skip_for(name, error))
            failed.run_name = name
            return [failed]
