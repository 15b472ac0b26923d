"""`run()`: results as objects, with no reading of `sys.argv` and no exit."""

from __future__ import annotations

from collections.abc import Sequence

from lapmark.reporters.base import Context, Reporter
from lapmark.results.rows import Row
from lapmark.results.table import Results
from lapmark.runner import flags
from lapmark.runner.outputs import Reporters
from lapmark.runner.program import program
from lapmark.runner.settings import UsageError


class _Collector(Reporter):
    def __init__(self) -> None:
        self.context: dict[str, object] = {}
        self.rows: list[Row] = []

    def report_context(self, context: Context) -> bool:
        self.context = context.values
        return True

    def report_runs(self, rows: Sequence[Row]) -> None:
        self.rows += rows


def run(filter: str = "", **settings: object) -> Results:
    """Run the registered benchmarks. Keywords are the flags' names: `run("add", repetitions=3)`."""
    collector = _Collector()
    chosen = flags.from_keywords({"filter": filter, **settings})
    if chosen.resume:
        raise UsageError(
            "run() would return only the new rows of a resumed file; use main(), and then load()"
        )
    program.run_in_process(chosen, Reporters(display=collector), "run()")
    return Results(collector.context, collector.rows)
