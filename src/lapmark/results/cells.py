"""Rows as a grid of short texts, for tables that are laid out all at once."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence

from lapmark.results.rows import Row
from lapmark.results.units import format_seconds


def time_cells(row: Row) -> list[str]:
    """The real and the CPU time; empty where there is none."""
    cells = []
    for value, seconds in ((row.real_time, row.real_seconds), (row.cpu_time, row.cpu_seconds)):
        if row.skip or not math.isfinite(value):
            cells.append("")
        elif row.is_ratio:
            cells.append(f"{value:.2%}")
        else:
            cells.append(f"{format_seconds(seconds)} {row.big_o}".rstrip())
    return cells


def noise_cell(row: Row) -> str:
    noise = row.details.get("noise")
    return f"{noise:.2%}" if isinstance(noise, float | int) else ""


def iterations_cell(row: Row) -> str:
    return "" if row.skip or row.big_o else str(row.iterations)


def remarks(row: Row) -> list[str]:
    """The reason for a skip, the label and the notes."""
    skip = row.skip and f"{'ERROR' if row.skip.is_error else 'SKIPPED'}: {row.skip.message}"
    return [text for text in (skip, row.label, *[note.message for note in row.notes]) if text]


def without_empty_columns(grid: Sequence[Sequence[str]]) -> list[list[str]]:
    """`grid`, whose first line is the header, less the columns that have only that."""
    kept = [column for column in zip(*grid, strict=True) if any(column[1:])]
    return [list(line) for line in zip(*kept, strict=True)]


def aligned(grid: Sequence[Sequence[str]], left: Collection[str]) -> list[str]:
    """One text per line. Columns are flush right, but for those whose header is in `left`."""
    template = "  ".join(
        f"{{:{'<' if column[0] in left else '>'}{max(map(len, column))}}}"
        for column in zip(*grid, strict=True)
    )
    return [template.format(*line).rstrip() for line in grid]
