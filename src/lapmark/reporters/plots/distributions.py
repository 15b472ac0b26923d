"""Histograms of the samples of each instance."""

from __future__ import annotations

import collections
import math
from collections.abc import Mapping
from typing import TYPE_CHECKING

from lapmark.reporters.plots import canvas
from lapmark.results.instances import InstanceRows, by_instance
from lapmark.results.summary import nearest_rank
from lapmark.results.table import Results
from lapmark.results.units import PER_SECOND, readable_unit

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_PANELS = 24
_COLUMNS = 3
_TAIL = 0.02


def _seconds(instance: InstanceRows) -> list[float]:
    """The samples in order of size, or else the times of the repetitions."""
    values = [
        sample / PER_SECOND[row.time_unit]
        for row in instance.repetitions
        for sample in row.details.get("samples") or [row.real_time]
        if sample is not None
    ]
    return sorted(filter(math.isfinite, values))


def draw_distributions(figure: Figure, files: Mapping[str, Results]) -> None:
    panels: dict[str, dict[str, list[float]]] = collections.defaultdict(dict)
    for source, results in files.items():
        for instance in by_instance(results):
            if len(values := _seconds(instance)) > 1:
                panels[instance.name][source] = values
    if not panels:
        raise canvas.CannotPlot(
            "no benchmark has samples; run with --benchmark_stop=precision or --benchmark_repetitions=20"
        )
    names = list(panels)[:_MOST_PANELS]
    columns = 2 if len(names) == 4 else min(len(names), _COLUMNS)
    rows = math.ceil(len(names) / columns)
    figure.set_size_inches(max(7.0, 4.2 * columns), 2.6 * rows + 0.5)
    for at, name in enumerate(names, 1):
        axes = figure.add_subplot(rows, columns, at)
        axes.set_title(canvas.label(name), fontsize=9.5 if len(name) < 40 else 7.5)
        _draw_histograms(axes, panels[name], list(files))
    cut = [f"The first {len(names)} of {len(panels)} benchmarks; --filter selects others."]
    canvas.add_caption(figure, ["Dashed lines are medians.", *cut * (len(names) < len(panels))])


def _draw_histograms(axes: Axes, samples: Mapping[str, list[float]], sources: list[str]) -> None:
    # A few stragglers would squeeze all else into one bin, so they are counted in the legend instead.
    low = min(values[0] for values in samples.values())
    bulk = max(nearest_rank(values, 1 - _TAIL) for values in samples.values())
    high = min(max(values[-1] for values in samples.values()), bulk + (bulk - low) / 2)
    unit = readable_unit(high)
    scale, pad = PER_SECOND[unit], 0.02 * ((high - low) or abs(high) or 1e-9)
    bins = min(50, max(10, round(2 * math.sqrt(max(map(len, samples.values()))))))
    entries = []
    for source, values in samples.items():
        colour = canvas.COLOURS[sources.index(source) % len(canvas.COLOURS)]
        axes.hist(
            [value * scale for value in values],
            bins,
            range=((low - pad) * scale, (high + pad) * scale),
            weights=[1 / len(values)] * len(values),
            color=colour,
            alpha=0.55,
        )
        rule = axes.axvline(nearest_rank(values, 0.5) * scale, color=colour, linestyle="--", linewidth=1.2)
        beyond = sum(value > high + pad for value in values)
        text = f"{len(values):,} values" + (f", {beyond} beyond the axis" if beyond else "")
        entries.append((rule, f"{source}: {text}" if len(sources) > 1 else text))
    axes.margins(y=0.15 * len(entries) + 0.1)
    axes.ticklabel_format(axis="x", useOffset=False, style="plain")
    axes.locator_params(axis="x", nbins=5)
    axes.yaxis.set_major_formatter(lambda share, position: f"{100 * share:g}%")
    axes.set_xlabel(f"time per iteration ({unit})")
    canvas.add_legend(axes, entries, loc="upper right", frameon=True, edgecolor="none")
