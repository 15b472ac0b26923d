"""Google Benchmark's CSV, with a column for every counter."""

from __future__ import annotations

import math
from collections.abc import Sequence

from lapmark.reporters.base import Context, Reporter
from lapmark.reporters.output import Output
from lapmark.results.rows import Row

_RATES = ("bytes_per_second", "items_per_second")
_COLUMNS = ("name", "iterations", "real_time", "cpu_time", "time_unit", *_RATES, "label")
_HEADER = ",".join((*_COLUMNS, "error_occurred", "error_message"))


def _text(text: str) -> str:
    # A spreadsheet would run a cell that starts like a formula, quoted or not.
    guard = "'" if text.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r")) else ""
    return '"' + guard + text.replace('"', '""') + '"' if text else ""


def _number(value: float | None) -> str:
    return f"{value:g}" if value is not None and math.isfinite(value) else ""


def _line(row: Row, counters: Sequence[str]) -> str:
    if row.skip:
        cells = [*[""] * 7, "true" if row.skip.is_error else "false", _text(row.skip.message)]
    else:
        cells = [
            "" if row.big_o else str(row.iterations),
            _number(row.real_time),
            _number(row.cpu_time),
            "" if row.is_ratio else row.big_o or row.time_unit,
            *[_number(row.counters.get(name)) for name in _RATES],
            _text(row.label),
            "",
            "",
        ]
    return ",".join([_text(row.name), *cells, *[_number(row.counters.get(name)) for name in counters]]) + "\n"


class CsvReporter(Reporter):
    """A later row may add a column. A file is then written again; a stream has to wait for the end."""

    def __init__(self, output: Output) -> None:
        self._output = output
        self._rows: list[Row] = []
        self._counters: list[str] = []

    def report_context(self, context: Context) -> bool:
        if self._output.can_rewrite:
            self._output.rewrite(self._table())
        return True

    def report_runs(self, rows: Sequence[Row]) -> None:
        added = {name for row in rows for name in row.counters}.difference(_RATES, self._counters)
        self._counters = sorted([*self._counters, *added])
        self._rows += rows
        if self._output.can_rewrite and added:
            self._output.rewrite(self._table())
        elif self._output.can_rewrite:
            self._output.write("".join(_line(row, self._counters) for row in rows))

    def finalize(self) -> None:
        if not self._output.can_rewrite:
            self._output.write(self._table())

    def _table(self) -> str:
        header = ",".join([_HEADER, *map(_text, self._counters)])
        return header + "\n" + "".join(_line(row, self._counters) for row in self._rows)
