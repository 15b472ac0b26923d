"""What the commands on result files share: reading through a filter, and printing."""

from __future__ import annotations

import argparse
import contextlib
import sys
from collections.abc import Iterator

from lapmark.reporters.output import Output, say
from lapmark.results.patterns import name_filter
from lapmark.results.reading import load
from lapmark.results.table import Results
from lapmark.runner.provenance import shortfall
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


def selected(path: str, filter: str, *, must_be_finished: bool = False) -> Results:
    """The rows of a file that pass the filter, of which there is at least one."""
    try:
        passes, results = name_filter(filter), load(path)
    except ValueError as error:
        raise UsageError(str(error)) from None
    if not results.rows:
        raise UsageError(f"{path} has no benchmarks: its run ended before the first had finished")
    if part := shortfall(results.context, results.rows):
        # A crash would otherwise pass a gate, as benchmarks that were removed.
        if must_be_finished and not filter:
            raise UsageError(f"{path} has {part}; finish it with --benchmark_resume, or pass --filter=all")
        say(f"warning: {path} has {part}: its run did not finish")
    rows = [row for row in results if not passes or passes(row.run_name)]
    if not rows:
        raise UsageError(f"no benchmark in {path} matches {filter!r}")
    return Results(results.context, rows)


@contextlib.contextmanager
def standard_output() -> Iterator[Output]:
    """Quiet about a closed pipe, but not about any other failure to write."""
    output = Output(sys.stdout)
    yield output
    output.close()
    if output.failure:
        raise UsageError(output.failure)
