"""The JSON file of a run, kept in a state from which the run can be resumed."""

from __future__ import annotations

import copy
from collections.abc import Container, Iterable, Sequence
from typing import Any

from lapmark.reporters.json_reporter import JsonReporter
from lapmark.reporters.output import Output
from lapmark.results.rows import Row
from lapmark.runner.cuda_watch import NOT_RUN
from lapmark.runner.fitting import POINTS_KEY, is_fit


def tidied(rows: Iterable[Row], unfinished: Container[int] = ()) -> list[Row]:
    """In the order of a plain run, and without the points of each fit that no later run would change."""
    ordered = sorted(rows, key=lambda row: (row.family_index, is_fit(row), row.per_family_instance_index))
    failed = {
        row.family_index
        for row in ordered
        if row.skip and (row.skip.is_error or row.skip.message.startswith(NOT_RUN))
    }
    for index, row in enumerate(ordered):
        if (
            POINTS_KEY in row.details
            and row.family_index not in failed
            and row.family_index not in unfinished
        ):
            ordered[index] = plain = copy.copy(row)
            plain.details = {key: value for key, value in row.details.items() if key != POINTS_KEY}
    return ordered


class Record:
    """Rows are saved as they finish, an instance at a time, and tidied at the end."""

    def __init__(self, output: Output) -> None:
        self._reporter = JsonReporter(output)
        self.can_tidy = output.can_rewrite
        self._rows: list[Row] | None = None

    def begin(self, context: dict[str, Any], kept: Sequence[Row], needs_tidying: bool) -> None:
        self._context = context
        self._rows = list(kept) if needs_tidying and self.can_tidy else None
        self._reporter.write_all(context, kept)

    def add(self, rows: Sequence[Row]) -> None:
        self._reporter.report_runs(rows)
        if self._rows is not None:
            self._rows += rows

    def finish(self, unfinished: Container[int]) -> None:
        if self._rows:
            self._reporter.write_all(self._context, tidied(self._rows, unfinished))
