"""`lapmark show`: a saved run, drawn again."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

from lapmark.reporters.base import Context
from lapmark.reporters.preamble import preamble
from lapmark.reporters.text import printable
from lapmark.runner.commands.common import parser_for, selected, standard_output
from lapmark.runner.flags import FORMATS
from lapmark.runner.outputs import reporter_for, wants_colour


def _preamble(context: dict[str, Any]) -> str:
    try:
        return preamble({"caches": [], "load_avg": [], "lapmark": {}, "library_build_type": "", **context})
    except (KeyError, TypeError, ValueError, AttributeError):
        # Other writers' contexts have any shape.
        return "".join(printable(f"{key}: {value}") + "\n" for key, value in context.items())


def main(arguments: Sequence[str]) -> int:
    parser = parser_for("show", "Print a result file as a table.")
    parser.add_argument("file", metavar="FILE")
    parser.add_argument("--format", "--benchmark_format", choices=FORMATS, default="console")
    parser.add_argument("--tabular", action="store_true", help="give each counter a column")
    parser.add_argument(
        "--aggregates-only", action="store_true", help="hide repetitions that have statistics"
    )
    chosen = parser.parse_args(arguments)
    results = selected(chosen.file, chosen.filter)
    rows = results.rows
    if chosen.aggregates_only:
        summed_up = {row.run_name for row in rows if row.aggregate_name and not row.big_o}
        rows = [row for row in rows if row.aggregate_name or row.skip or row.run_name not in summed_up]
    # As wide as in the run: the longest name, and then the longest statistic.
    width = max(10, *[len(row.run_name) for row in rows])
    width += max(len(row.name) - len(row.run_name) for row in rows)
    if chosen.format == "console":
        print(_preamble(results.context), end="", file=sys.stderr)
    with standard_output() as output:
        reporter = reporter_for(chosen.format, output, colour=wants_colour(None), tabular=chosen.tabular)
        reporter.report_context(
            Context(results.context, width, any("samples" in row.details for row in rows))
        )
        reporter.report_runs(rows)
        reporter.finalize()
    return 0
