"""A quantity against an argument, with a line for each choice of all else."""

from __future__ import annotations

import collections
import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from lapmark.reporters.plots import canvas
from lapmark.reporters.plots.marks import Mark, peak_bandwidth
from lapmark.reporters.text import with_prefix
from lapmark.results.complexity import CURVES
from lapmark.results.instances import quantity_of
from lapmark.results.table import Results
from lapmark.results.units import format_seconds

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DASHES = ("-", "--", "-.", ":")
_MARKERS = "osD^v"
_MOST_TICKS = 8
_MOST_LINES = 3 * len(canvas.COLOURS)
_MOST_INSIDE = 6


class LinePanel(NamedTuple):
    title: str
    marks: Sequence[Mark]
    x: str
    quantity: str


def _is_number(value: object) -> bool:
    return type(value) in (int, float)


def choose_x(marks: Sequence[Mark], wanted: str | None) -> str | None:
    """`wanted` if every mark has it; by default the numeric parameter with the most values."""
    if wanted:
        return wanted if all(wanted in mark.parameters for mark in marks) else None
    counts = {
        key: len({mark.parameters[key] for mark in marks})
        for key in marks[0].parameters
        if all(_is_number(mark.parameters.get(key)) for mark in marks)
    }
    best = max(counts, key=counts.__getitem__, default=None)
    return best if best and counts[best] > 1 else None


def _lines(panel: LinePanel) -> dict[tuple[str, str], list[Mark]]:
    """The marks by what sets their line apart: its parameters, and its file."""
    settings = [{"/family": mark.family, **mark.parameters} for mark in panel.marks]
    keys = dict.fromkeys(key for each in settings for key in each if key != panel.x)
    varying = [key for key in keys if len({str(each.get(key)) for each in settings}) > 1]
    lines = collections.defaultdict(list)
    for mark, each in zip(panel.marks, settings, strict=True):
        words = [str(each[key]) if key[:1] == "/" else f"{key}={each[key]}" for key in varying if key in each]
        lines[", ".join(filter(None, words)), mark.source].append(mark)
    return lines


def draw_lines(axes: Axes, panel: LinePanel, files: Mapping[str, Results]) -> list[str]:
    """Returns what the caption should say of things left out."""
    every_line = _lines(panel)
    lines = dict(list(every_line.items())[:_MOST_LINES])
    variants, sources = list(dict.fromkeys(variant for variant, _ in lines)), list(files)
    xs = list(dict.fromkeys(_position(mark, panel) for mark in panel.marks))
    places = {x: x if all(map(_is_number, xs)) else at for at, x in enumerate(xs)}
    entries: list[tuple[Any, str]] = []
    for (variant, source), marks in lines.items():
        marks.sort(key=lambda mark: places[_position(mark, panel)])
        # Colour shows the parameters and dashes show the file, unless only the file varies.
        hue, dash = variants.index(variant), sources.index(source)
        hue, dash = (hue, dash) if len(variants) > 1 else (dash, 0)
        turn, hue = divmod(hue, len(canvas.COLOURS))
        colour, at = canvas.COLOURS[hue], [places[_position(mark, panel)] for mark in marks]
        (line,) = axes.plot(at, [mark.value for mark in marks], color=colour, markersize=3.5, linewidth=1.5)
        line.set(linestyle=_DASHES[dash % len(_DASHES)], marker=_MARKERS[turn % len(_MARKERS)])
        lows, highs = [mark.low for mark in marks], [mark.high for mark in marks]
        axes.fill_between(at, lows, highs, color=colour, alpha=0.18, linewidth=0)
        if len(lines) > 1:
            entries.append((line, ", ".join(filter(None, (variant, source * (len(files) > 1)))) or "default"))
        entries += _draw_fit(axes, panel, marks, files[source], colour)
    values = [value for marks in lines.values() for mark in marks for value in (mark.value, mark.high)]
    for rule, title, peak in _draw_peaks(axes, panel, files):
        entries.append((rule, title))
        values.append(peak)
    canvas.scale_quantity(axes, axes.yaxis, panel.quantity, values, from_zero=True)
    _scale_x(axes, places)
    axes.set(
        title=canvas.label(panel.title), xlabel="argument" if panel.x == "arg0" else canvas.label(panel.x)
    )
    if len(entries) > _MOST_INSIDE:
        canvas.add_legend(axes, entries, loc="upper left", bbox_to_anchor=(1, 1))
    elif entries:
        canvas.add_legend(axes, entries, loc="best")
    cut = f"{canvas.label(panel.title)}: the first {len(lines)} of {len(every_line)} lines."
    return [cut] if len(lines) < len(every_line) else []


def _draw_peaks(axes: Axes, panel: LinePanel, files: Mapping[str, Results]) -> list[tuple[Any, str, float]]:
    """A rule at the peak bandwidth of each GPU, with its title and its height."""
    if panel.quantity != "bytes_per_second":
        return []
    peaks = {found for mark in panel.marks if (found := peak_bandwidth(files[mark.source], mark.row))}
    return [
        (
            axes.axhline(peak, color=canvas.GREY, linewidth=1, linestyle=_DASHES[at % len(_DASHES)]),
            f"peak of {name}: {canvas.quantity_text(panel.quantity, peak)}",
            peak,
        )
        for at, (name, peak) in enumerate(sorted(peaks), 1)
    ]


def _position(mark: Mark, panel: LinePanel) -> Any:
    value = mark.parameters[panel.x]
    return value if _is_number(value) else str(value)


def _scale_x(axes: Axes, places: Mapping[Any, float]) -> None:
    if not all(map(_is_number, places)):
        axes.set_xticks(list(places.values()), [canvas.label(str(x)) for x in places])
        return
    xs = sorted(places)
    binary = all(x > 0 and math.log2(x).is_integer() for x in xs)
    # Sizes that grow by a factor crowd the left half of a linear axis.
    is_geometric = xs[0] > 0 and xs[-1] >= 8 * xs[0] and xs[(len(xs) - 1) // 2] < 0.4 * (xs[0] + xs[-1])
    if is_geometric:
        axes.set_xscale("log", base=2 if binary else 10)
        axes.minorticks_off()
    if len(xs) <= _MOST_TICKS or (binary and is_geometric):
        axes.set_xticks(xs[:: math.ceil(len(xs) / _MOST_TICKS)])
    axes.xaxis.set_major_formatter(lambda x, position: with_prefix(x, 1024 if binary and x >= 1 else 1000))


def _draw_fit(
    axes: Axes, panel: LinePanel, marks: Sequence[Mark], results: Results, colour: str
) -> list[tuple[Any, str]]:
    """The family's fitted curve. A file does not hold N, so it is drawn only if N is the x of these marks."""
    family = marks[0].row.family_index
    fit = next(
        (row for row in results if row.big_o and not row.is_ratio and row.family_index == family), None
    )
    curve = dict(CURVES.values()).get(fit.big_o) if fit else None
    coefficient = quantity_of(fit, panel.quantity) if fit else None
    sizes = [mark.parameters[panel.x] for mark in marks]
    if not (fit and curve and coefficient and all(_is_number(size) and size >= 0 for size in sizes)):
        return []
    heights = [curve(size) for size in sizes]
    refitted = sum(mark.value * height for mark, height in zip(marks, heights, strict=True))
    if not math.isclose(refitted, coefficient * sum(height**2 for height in heights), rel_tol=0.02):
        return []
    drawn = [coefficient * height or math.nan for height in heights]
    (line,) = axes.plot(sizes, drawn, color=colour, linestyle=":", linewidth=1.2)
    return [(line, f"fit: {format_seconds(coefficient)} \N{MULTIPLICATION SIGN} {fit.big_o}")]
