"""A comparison as a picture: each change with its interval."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lapmark.compare.comparison import Comparison, Finding, Verdict
from lapmark.compare.report import headline, percentage, title_of, worst_first
from lapmark.reporters.plots import canvas
from lapmark.reporters.text import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_COLOURS = {Verdict.FASTER: canvas.COLOURS[0], Verdict.INCONCLUSIVE: "#a87400"}
# The axis is a ratio, so that twice as fast and twice as slow are equally far out. It ends at this one.
_WIDEST = 1000.0


def _ratio(change: float) -> float:
    return min(max(1 + change, 1 / _WIDEST), _WIDEST)


def _draw_finding(axes: Axes, y: int, finding: Finding) -> None:
    colour = _COLOURS.get(finding.verdict, canvas.COLOURS[1] if finding.worse else canvas.GREY)
    if finding.threshold is not None:
        limit = 1 + finding.threshold
        axes.fill_betweenx([y - 0.5, y + 0.5], 1 / limit, limit, color="#ececec", linewidth=0, zorder=0)
    if finding.interval:
        low, high = map(_ratio, finding.interval)
        axes.hlines(y, low, high, color=colour, linewidth=2)
    if finding.change is not None:
        axes.plot(_ratio(finding.change), y, "o", color=colour, markersize=6)
    text = f"{percentage(finding.change)} {finding.verdict}".strip()
    axes.text(1.02, y, text, color=colour, va="center", transform=axes.get_yaxis_transform())


def draw_changes(figure: Figure, comparison: Comparison) -> None:
    from matplotlib import ticker

    findings = worst_first(comparison.findings)[: canvas.MOST_LISTED]
    figure.set_size_inches(9, 1.5 + 0.3 * len(findings) + 0.2 * len(comparison.warnings))
    axes = figure.add_subplot()
    axes.set_xscale("log")
    axes.axvline(1, color=canvas.GREY, linewidth=0.8)
    for y, finding in enumerate(findings):
        _draw_finding(axes, y, finding)
    canvas.list_names(axes, [title_of(finding) for finding in findings])
    low, high = axes.get_xlim()
    steps = ticker.MaxNLocator(7, steps=[1, 2, 5, 10])
    axes.xaxis.set_major_locator(steps if high / low < 4 else ticker.LogLocator(2, numticks=8))
    axes.xaxis.set_minor_locator(ticker.NullLocator())
    axes.xaxis.set_major_formatter(
        lambda ratio, position: f"{round(100 * (ratio - 1), 1):+g}%".replace("+0%", "0")
    )
    axes.set_xlabel("change from old to new")
    warnings = [f"Warning: {printable(warning)}" for warning in comparison.warnings]
    title = "\n".join([*warnings, headline(comparison)])
    figure.suptitle(title, x=0.01, ha="left", fontsize=10.5, fontweight="bold", wrap=True)
    caption = ["Lines are 95% intervals; the grey band is the threshold."]
    if len(findings) < len(comparison.findings):
        caption.append(f"The worst {len(findings)} of {len(comparison.findings):,}.")
    canvas.add_caption(figure, caption)
