"""`lapmark show`: a saved run, drawn again."""

from __future__ import annotations

import argparse
import contextlib
import sys
from collections.abc import Iterator, Sequence
from typing import Any

from lapmark.compare import options
from lapmark.reporters.base import Context
from lapmark.reporters.output import Output
from lapmark.reporters.preamble import preamble
from lapmark.reporters.text import printable
from lapmark.results.reading import ResultFileError, load
from lapmark.results.table import Results
from lapmark.runner.flags import FORMATS
from lapmark.runner.outputs import reporter_for, wants_colour
from lapmark.runner.settings import UsageError


def parser_for(command: str, description: str, usage: str | None = None) -> argparse.ArgumentParser:
    """A parser with the filter that every command on results has."""
    parser = argparse.ArgumentParser(f"lapmark {command}", usage, description, allow_abbrev=False)
    parser.add_argument(
        "--filter",
        "--benchmark_filter",
        default="",
        metavar="REGEX",
        help="only the names that match; with a leading -, those that do not",
    )
    return parser


def selected(path: str, filter: str) -> Results:
    """The rows of a file that pass the filter, of which there is at least one."""
    filter = "" if filter == "all" else filter
    try:
        pattern, results = options.regex(filter.removeprefix("-")), load(path)
    except (ResultFileError, argparse.ArgumentTypeError) as error:
        raise UsageError(str(error)) from None
    if not results.rows:
        raise UsageError(f"{path} has no benchmarks: its run ended before the first had finished")
    rows = [row for row in results if (pattern.search(row.run_name) is None) == filter.startswith("-")]
    if not rows:
        raise UsageError(f"no benchmark in {path} matches {filter!r}")
    return Results(results.context, rows)


@contextlib.contextmanager
def standard_output() -> Iterator[Output]:
    """Quiet about a closed pipe, but not about any other failure to write."""
    output = Output(sys.stdout)
    yield output
    output.close()
    if output.error and not isinstance(output.error, BrokenPipeError):
        raise UsageError(f"writing to {output.name} failed: {output.error.strerror}")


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
