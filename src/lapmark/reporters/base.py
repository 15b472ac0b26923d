"""What a reporter is told, and when."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from lapmark.results.rows import Row


class Context(NamedTuple):
    """What is known before the first benchmark runs."""

    # The `context` object of the JSON file.
    values: dict[str, Any]
    # The width of a column that holds every row's name.
    name_width: int
    # Whether any row will have samples, and so a noise figure.
    sampled: bool = False


class Reporter:
    """The base of all reporters. Each hook does nothing until it is overridden."""

    def report_context(self, context: Context) -> bool:
        """Called first, once. Returning False cancels the run."""
        return True

    def report_runs_config(self, min_time: float, has_fixed_count: bool, iterations: int) -> None:
        """Called once per instance, before its rows."""

    def report_runs(self, rows: Sequence[Row]) -> None:
        """Called with an instance's repetitions, and again with its aggregates if it has any."""

    def finalize(self) -> None:
        """Called last, also after Ctrl-C."""
