"""The figure that plots are drawn on: its style, its axes and its file."""

from __future__ import annotations

import contextlib
import importlib.util
import math
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lapmark.reporters.text import printable, with_prefix
from lapmark.results.instances import TIMES
from lapmark.results.units import format_seconds

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
GREY = "#707070"
# Benchmarks that fit one above the other.
MOST_LISTED = 40

_SUFFIXES = (".png", ".svg", ".pdf")
_LONGEST_LABEL = 60
# Values that span this factor get a logarithmic axis.
_LOG_SPAN = 20
_STYLE: Any = {
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 11,
    "axes.titleweight": "bold",
    "figure.constrained_layout.h_pad": 0.08,
    "figure.constrained_layout.w_pad": 0.1,
    "font.size": 9.5,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "legend.handlelength": 2.8,
    "savefig.dpi": 130,
    "svg.hashsalt": "lapmark",
    # A name with two dollar signs is not a formula.
    "text.parse_math": False,
    "text.usetex": False,
}


class CannotPlot(ValueError):
    pass


def check_target(path: str) -> None:
    """Raises now what would stop `saved_figure` later."""
    if Path(path).suffix.lower() not in _SUFFIXES:
        raise CannotPlot(f"{path} should end in {', '.join(_SUFFIXES)}")
    if not Path(path).parent.is_dir():
        raise CannotPlot(f"cannot write to {path}: its folder does not exist")
    if not importlib.util.find_spec("matplotlib"):
        raise CannotPlot("plots need matplotlib; install it with: pip install matplotlib")


@contextlib.contextmanager
def saved_figure(path: str) -> Iterator[Figure]:
    import matplotlib
    from matplotlib.figure import Figure

    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure = Figure(layout="constrained")
        yield figure
        try:
            figure.savefig(path)
        except OSError as error:
            raise CannotPlot(f"cannot write to {path}: {error.strerror}") from None


def label(text: str) -> str:
    """Users' text, cut in the middle if it is long: names differ most at their ends."""
    text, half = printable(text), _LONGEST_LABEL // 2
    return text if len(text) <= _LONGEST_LABEL else f"{text[:half]}…{text[-half + 1 :]}"


def quantity_title(quantity: str) -> str:
    titles = {"real_time": "time per iteration", "cpu_time": "CPU time per iteration"}
    return titles.get(quantity) or label(quantity)


def quantity_text(quantity: str, value: float) -> str:
    if quantity in TIMES:
        return format_seconds(value) if value else "0"
    return with_prefix(float(f"{value:.4g}")) + ("B/s" if quantity == "bytes_per_second" and value else "")


def suits_log(values: Sequence[float]) -> bool:
    return min(values) > 0 and max(values) / min(values) >= _LOG_SPAN


def scale_quantity(
    axes: Axes, axis: Axis, quantity: str, values: Sequence[float], *, from_zero: bool
) -> None:
    """Give `axis` a scale that suits `values`, and ticks with units. Call it after drawing."""
    from matplotlib import ticker

    letter = "x" if axis is axes.xaxis else "y"
    if suits_log(values):
        axes.set(**{f"{letter}scale": "log"})
        decades = math.log10(max(values) / min(values))
        axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if decades < 2.5 else (1,)))
        axis.set_minor_locator(ticker.NullLocator())
    elif from_zero and min(values) >= 0 and max(values) > 0:
        axes.set(**{f"{letter}lim": (0, 1.12 * max(values))})
    axis.set_major_formatter(lambda value, position: quantity_text(quantity, value))
    axis.set_label_text(quantity_title(quantity))


def list_names(axes: Axes, names: Sequence[str]) -> None:
    """Names down the left side, the first on top, at heights 0, 1, 2 and so on."""
    axes.set_yticks(range(len(names)), [label(name) for name in names])
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.grid(False, axis="y")


def add_legend(axes: Axes, entries: Sequence[tuple[Any, str]], **placing: Any) -> None:
    legend = axes.legend([handle for handle, _ in entries], ["-"] * len(entries), fontsize=8.5, **placing)
    # Set afterwards, since matplotlib drops an entry whose label starts with an underscore.
    for text, (_, title) in zip(legend.get_texts(), entries, strict=True):
        text.set_text(label(title))


def add_caption(figure: Figure, sentences: Sequence[str]) -> None:
    if sentences:
        figure.supxlabel(
            "\n".join(map(printable, sentences)), fontsize=8, color=GREY, x=0.01, ha="left", wrap=True
        )
