"""The end of `compare` and `ab`: the report, the picture and the exit code."""

from __future__ import annotations

import argparse

from lapmark.compare import report
from lapmark.compare.chart import draw_changes
from lapmark.compare.comparison import Comparison
from lapmark.reporters.plots.canvas import CannotPlot, check_target, saved_figure
from lapmark.runner.commands.common import standard_output
from lapmark.runner.outputs import wants_colour
from lapmark.runner.settings import UsageError


def picture_path(text: str) -> str:
    try:
        check_target(text)
    except CannotPlot as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    return text


def add_report_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--format", choices=("console", "markdown", "json"), default="console")
    parser.add_argument("--plot", type=picture_path, metavar="OUT", help="also draw the changes to a file")
    parser.epilog = (
        "Exit codes: 1 if a benchmark is slower, newly fails or is newly skipped; 2 for bad input; "
        "3 if a slowdown past the threshold is inconclusive; else 0."
    )


def conclude(comparison: Comparison, chosen: argparse.Namespace) -> int:
    """Report, and return the exit code."""
    with standard_output() as output:
        if chosen.format == "console":
            output.write(report.as_console(comparison, wants_colour(None)))
        else:
            output.write((report.as_json if chosen.format == "json" else report.as_markdown)(comparison))
    if chosen.plot:
        try:
            with saved_figure(chosen.plot) as figure:
                draw_changes(figure, comparison)
        except CannotPlot as error:
            raise UsageError(str(error)) from None
    return comparison.exit_code
