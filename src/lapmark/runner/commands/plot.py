"""`lapmark plot`: result files as a picture."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from lapmark.compare.chart import draw_changes
from lapmark.compare.criteria import CannotCompare, Criteria
from lapmark.compare.files import compare
from lapmark.reporters.plots.canvas import CannotPlot, saved_figure
from lapmark.reporters.plots.distributions import draw_distributions
from lapmark.reporters.plots.overview import draw_overview
from lapmark.runner.commands.common import parser_for, selected
from lapmark.runner.commands.verdict import picture_path
from lapmark.runner.settings import UsageError


def _labels(paths: Sequence[str]) -> list[str]:
    """The shortest kind of name that tells the files apart."""
    for labels in ([Path(path).stem for path in paths], [os.path.splitext(path)[0] for path in paths]):
        if len(set(labels)) == len(paths):
            return labels
    return [f"{number}: {path}" for number, path in enumerate(paths, 1)]


def main(arguments: Sequence[str]) -> int:
    parser = parser_for("plot", "Draw result files.", "%(prog)s [OPTION...] FILE... -o OUT")
    parser.add_argument("files", nargs="+", metavar="FILE")
    parser.add_argument("-o", "--output", type=picture_path, required=True, help="a .png, .svg or .pdf file")
    parser.add_argument(
        "--kind",
        choices=("lines", "bars", "samples", "change"),
        default="lines",
        help="lines against an argument, with bars where there is none (default); bars only; "
        "histograms of the samples; or the change from a first file to a second",
    )
    parser.add_argument(
        "-x", "--x", metavar="PARAMETER", help="default: the numeric one with the most values"
    )
    parser.add_argument("-y", "--y", metavar="QUANTITY", help="real_time (default), cpu_time or a counter")
    parser.add_argument("--overlay", action="store_true", help="draw families with the same x in one panel")
    chosen = parser.parse_intermixed_args(arguments)
    if chosen.kind == "change" and len(chosen.files) != 2:
        raise UsageError(f"--kind=change needs two files, the old and the new, not {len(chosen.files)}")
    if chosen.kind in ("samples", "change") and (chosen.x or chosen.y):
        raise UsageError(f"--kind={chosen.kind} draws the time, and takes neither -x nor -y")
    results = [selected(path, chosen.filter) for path in chosen.files]
    files = dict(zip(_labels(chosen.files), results, strict=True))
    try:
        with saved_figure(chosen.output) as figure:
            if chosen.kind == "change":
                draw_changes(figure, compare(results[0], results[1], Criteria()))
            elif chosen.kind == "samples":
                draw_distributions(figure, files)
            else:
                bars = chosen.kind == "bars"
                draw_overview(figure, files, chosen.y, chosen.x, overlay=chosen.overlay, bars=bars)
    except (CannotPlot, CannotCompare) as error:
        raise UsageError(str(error)) from None
    return 0
