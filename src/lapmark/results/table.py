"""The results of a run, as an object."""

from __future__ import annotations

import html
import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, overload

from lapmark.results import cells
from lapmark.results.rows import Row

_MOST_SHOWN = 60
_TEXT_COLUMNS = ("Benchmark", "Notes")


@dataclass(repr=False)
class Results:
    """A sequence of rows, and the context that they were measured in."""

    context: dict[str, Any]
    rows: list[Row]

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def __contains__(self, item: object) -> bool:
        return any(item in (row, row.name) for row in self.rows)

    @overload
    def __getitem__(self, key: int | str) -> Row: ...
    @overload
    def __getitem__(self, key: slice) -> Results: ...
    def __getitem__(self, key: int | str | slice) -> Row | Results:
        """A row by position or by name, or the results in a slice."""
        if isinstance(key, slice):
            return Results(self.context, self.rows[key])
        if not isinstance(key, str):
            return self.rows[key]
        found = [row for row in self.rows if row.name == key]
        if len(found) > 1:
            raise KeyError(f"{len(found)} rows are named {key!r}; take {key + '_mean'!r}, or iterate")
        if not found:
            raise KeyError(f"no row is named {key!r}")
        return found[0]

    def to_json(self) -> dict[str, Any]:
        """The file's object, with None for each number that is not finite."""
        text = json.dumps({"context": self.context, "benchmarks": [row.to_json() for row in self.rows]})
        return dict(json.loads(text, parse_constant=lambda _: None))

    def to_pandas(self) -> Any:
        """A `pandas.DataFrame` with a line per row, and a column per parameter and counter."""
        from lapmark.results.frame import to_frame

        return to_frame(self.rows)

    def __repr__(self) -> str:
        return "\n".join([*cells.aligned(self._grid(), _TEXT_COLUMNS), self._footer()])

    def _repr_html_(self) -> str:
        grid = self._grid()
        lines = [
            "".join(
                f'<{tag} style="text-align: {"left" if title in _TEXT_COLUMNS else "right"}">'
                f"{html.escape(cell)}</{tag}>"
                for title, cell in zip(grid[0], line, strict=True)
            )
            for tag, line in zip(["th", *["td"] * len(grid)], grid, strict=False)
        ]
        body = "".join(f"<tr>{line}</tr>\n" for line in lines)
        # The classes keep a notebook from typesetting what lies between two dollar signs.
        return f'<table class="tex2jax_ignore mathjax_ignore">\n{body}</table>\n<p>{self._footer()}</p>'

    def _footer(self) -> str:
        cut = f", of which the first {_MOST_SHOWN} are shown" if len(self) > _MOST_SHOWN else ""
        return f"{len(self):,} row{'' if len(self) == 1 else 's'}{cut}"

    def _grid(self) -> list[list[str]]:
        rows = self.rows[:_MOST_SHOWN]
        counters = list(dict.fromkeys(name for row in rows for name in row.counters))
        grid = [["Benchmark", "Time", "CPU", "Noise", "Iterations", *counters, "Notes"]]
        for row in rows:
            style = ".2%" if row.is_ratio else ".4g"
            numbers = [format(row.counters[name], style) if name in row.counters else "" for name in counters]
            measured = [*cells.time_cells(row), cells.noise_cell(row), cells.iterations_cell(row)]
            grid.append([row.name, *measured, *numbers, "; ".join(cells.remarks(row))])
        return cells.without_empty_columns(
            [[cell if cell.isprintable() else repr(cell)[1:-1] for cell in line] for line in grid]
        )
