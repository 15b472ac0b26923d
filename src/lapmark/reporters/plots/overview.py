"""The default picture of result files: lines for each family with an argument, and bars for the rest."""

from __future__ import annotations

import collections
import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from lapmark.reporters.plots import canvas
from lapmark.reporters.plots.lines import LinePanel, choose_x, draw_lines
from lapmark.reporters.plots.marks import Mark, marks_of, peak_bandwidth
from lapmark.results.instances import by_instance
from lapmark.results.table import Results

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_PANELS = 12
_PANEL_INCHES = (6.0, 3.8)


def _line_panels(marks: Sequence[Mark], quantity: str, x: str | None, overlay: bool) -> list[LinePanel]:
    families = collections.defaultdict(list)
    for mark in marks:
        families[mark.family].append(mark)
    panels = [
        LinePanel(family, members, chosen, quantity)
        for family, members in families.items()
        if (chosen := choose_x(members, x))
    ]
    if not overlay:
        return panels
    groups = [[each for each in panels if each.x == key] for key in dict.fromkeys(each.x for each in panels)]
    return [
        group[0]._replace(
            title=", ".join(each.title for each in group),
            marks=[mark for each in group for mark in each.marks],
        )
        for group in groups
    ]


def draw_overview(
    figure: Figure,
    files: Mapping[str, Results],
    quantity: str | None = None,
    x: str | None = None,
    *,
    overlay: bool = False,
    bars: bool = False,
) -> None:
    """Without a `quantity` it draws the time, and beside it the bandwidth of families that ran on a GPU."""
    shown = quantity or "real_time"
    marks = marks_of(files, shown)
    if not marks:
        counters = sorted({name for results in files.values() for row in results for name in row.counters})
        raise canvas.CannotPlot(
            f"no benchmark has a value for {shown!r}; the counters are {counters or 'none'}"
        )
    panels = [] if bars else _line_panels(marks, shown, x, overlay)
    if x and not panels and not bars:
        known = sorted({key for mark in marks for key in mark.parameters if key[:1] != "/"})
        raise canvas.CannotPlot(f"no family has the parameter {x!r}; the parameters are {known or 'none'}")
    in_lines = {mark.family for panel in panels for mark in panel.marks}
    rest = [mark for mark in marks if mark.family not in in_lines]
    if quantity is None and panels:
        rates = [
            each
            for each in marks_of(files, "bytes_per_second")
            if peak_bandwidth(files[each.source], each.row)
        ]
        order = [panel.title for panel in panels]
        panels += [
            each for each in _line_panels(rates, "bytes_per_second", x, overlay) if each.title in order
        ]
        panels.sort(key=lambda panel: order.index(panel.title))
    caption = _caption(files, marks)
    if len(panels) > _MOST_PANELS:
        caption.append(f"The first {_MOST_PANELS} of {len(panels)} panels; --filter selects others.")
    caption += _lay_out(figure, files, panels[:_MOST_PANELS], rest, shown)
    canvas.add_caption(figure, caption)


def _caption(files: Mapping[str, Results], marks: Sequence[Mark]) -> list[str]:
    bands = " or ".join(sorted({mark.band for mark in marks if mark.band}))
    lines = [f"Means, with {bands}."] if bands else []
    if missing := sum(not each.measured for results in files.values() for each in by_instance(results)):
        lines.append(f"Not drawn: {missing} failed or skipped.")
    return lines


def _lay_out(
    figure: Figure,
    files: Mapping[str, Results],
    panels: Sequence[LinePanel],
    rest: Sequence[Mark],
    quantity: str,
) -> list[str]:
    names = list(dict.fromkeys(mark.name for mark in rest))
    columns = 2 if len(panels) > 1 else 1
    heights = [_PANEL_INCHES[1]] * math.ceil(len(panels) / columns)
    if names:
        heights.append(0.9 + min(len(names), canvas.MOST_LISTED) * (0.12 + 0.18 * len(files)))
    figure.set_size_inches(max(8.0, columns * _PANEL_INCHES[0]), sum(heights) + 0.3)
    # A subfigure per strip, so that long names beside the bars do not squeeze the lines.
    strips = figure.subfigures(len(heights), 1, squeeze=False, height_ratios=heights)[:, 0]
    caption = []
    for at, panel in enumerate(panels):
        row, column = divmod(at, columns)
        if not column:
            grid = strips[row].add_gridspec(1, columns)
        caption += draw_lines(strips[row].add_subplot(grid[column]), panel, files)
    if names:
        _draw_bars(strips[-1].add_subplot(), rest, names[: canvas.MOST_LISTED], list(files), quantity)
    if len(names) > canvas.MOST_LISTED:
        caption.append(f"The first {canvas.MOST_LISTED} of {len(names)} benchmarks; --filter selects others.")
    return caption


def _draw_bars(
    axes: Axes, marks: Sequence[Mark], names: list[str], sources: list[str], quantity: str
) -> None:
    marks = [mark for mark in marks if mark.name in names]
    values = [value for mark in marks for value in (mark.value, mark.high)]
    thickness = 0.76 / len(sources)
    handles = {}
    for mark in marks:
        index = sources.index(mark.source)
        colour = canvas.COLOURS[index % len(canvas.COLOURS)]
        y = names.index(mark.name) + (index - (len(sources) - 1) / 2) * thickness
        # The length of a bar means nothing on a logarithmic axis.
        if canvas.suits_log(values):
            handles[mark.source] = axes.plot(mark.value, y, "o", color=colour, markersize=6)[0]
        else:
            handles[mark.source] = axes.barh(y, mark.value, 0.92 * thickness, color=colour)[0]
        axes.hlines(y, mark.low, mark.high, color="black", linewidth=1, zorder=3)
        text, end = canvas.quantity_text(quantity, mark.value), max(mark.value, mark.high)
        axes.annotate(text, (end, y), (6, 0), textcoords="offset points", va="center", fontsize=8.5)
    axes.margins(x=0.1)
    canvas.list_names(axes, names)
    canvas.scale_quantity(axes, axes.xaxis, quantity, values, from_zero=True)
    if len(sources) > 1:
        entries = [(handle, source) for source, handle in handles.items()]
        canvas.add_legend(axes, entries, loc="lower left", bbox_to_anchor=(0, 1), ncols=4)
