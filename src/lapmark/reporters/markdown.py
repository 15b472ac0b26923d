"""A table in GitHub's Markdown."""

from __future__ import annotations

import string
from collections.abc import Collection, Sequence

from lapmark.reporters.base import Reporter
from lapmark.reporters.console import counter_text
from lapmark.reporters.output import Output
from lapmark.reporters.text import printable
from lapmark.results import cells
from lapmark.results.rows import Row

_ENTITIES = {ord(mark): f"&#{ord(mark)};" for mark in string.punctuation}


def literal(text: str) -> str:
    """`text` as code, in which GitHub makes no link, mention, emoji or formula."""
    text = printable(text)
    if any(mark in text for mark in "`|<"):
        return f"<code>{text.translate(_ENTITIES)}</code>"
    return f"`{text}`" if text else ""


def table(grid: Sequence[Sequence[str]], left: Collection[str]) -> str:
    """The first line of `grid` is the header. Columns are flush right unless they are in `left`."""
    if not grid:
        return ""
    rule = [":--" if title in left else "--:" for title in grid[0]]
    return "".join(f"| {' | '.join(line)} |\n" for line in (grid[0], rule, *grid[1:]))


class MarkdownReporter(Reporter):
    """Writes at the end, since any row may add a column."""

    def __init__(self, output: Output) -> None:
        self._output = output
        self._rows: list[Row] = []

    def report_runs(self, rows: Sequence[Row]) -> None:
        self._rows += rows

    def finalize(self) -> None:
        counters = sorted({name for row in self._rows for name in row.counters})
        header = ["Benchmark", "Time", "CPU", "Noise", "Iterations", *map(literal, counters), "Of peak"]
        grid = [[*header, "Notes"], *[_line(row, counters) for row in self._rows]]
        self._output.write(table(cells.without_empty_columns(grid), ("Benchmark", "Notes")))


def _line(row: Row, counters: Sequence[str]) -> list[str]:
    times = cells.time_cells(row)
    share = row.details.get("peak_bandwidth_share")
    return [
        literal(row.name),
        # A fit's curve is text from the file.
        *(map(literal, times) if row.big_o else times),
        cells.noise_cell(row),
        cells.iterations_cell(row),
        *[counter_text(row, name) if name in row.counters else "" for name in counters],
        "" if share is None else f"{share:.0%}",
        "<br>".join(map(literal, cells.remarks(row))),
    ]
