"""The command-line options that say what counts as a change."""

from __future__ import annotations

import argparse
import math
import re

from lapmark.compare.criteria import Criteria, Metric
from lapmark.results import patterns
from lapmark.results.instances import TIMES

_DEFAULTS = Criteria()


def regex(text: str) -> re.Pattern[str]:
    try:
        return patterns.regex(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def share(text: str) -> float:
    """`5%` or `0.05`. A bare 5 is refused: taken as 500 %, it would open the gate in silence."""
    try:
        value = float(text.removesuffix("%"))
    except ValueError:
        value = math.nan
    if not 0 <= value < (1e6 if text.endswith("%") else 1):
        raise argparse.ArgumentTypeError(
            f"expected a percentage such as 5%, or a ratio below 1 such as 0.05, not {text!r}"
        )
    return value / 100 if text.endswith("%") else value


def _alpha(text: str) -> float:
    if not 0 < share(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a probability between 0 and 1, not {text!r}")
    return share(text)


def _threshold(text: str) -> tuple[re.Pattern[str] | None, float]:
    pattern, _, size = text.rpartition("=")
    return regex(pattern) if pattern else None, share(size)


def _counter(text: str) -> Metric:
    name, _, direction = text.rpartition(":")
    if name in TIMES or text in TIMES:
        raise argparse.ArgumentTypeError(f"{text!r} is a time; choose that with --time")
    if name and direction in ("higher", "lower"):
        return Metric(name, direction == "higher")
    if text.endswith("_per_second"):
        return Metric(text, higher_is_better=True)
    raise argparse.ArgumentTypeError(f"say which way is better: {text}:higher or {text}:lower")


def add_criteria(parser: argparse.ArgumentParser, *, noise_floor: bool) -> None:
    parser.add_argument(
        "--threshold",
        type=_threshold,
        action="append",
        default=[],
        metavar="[REGEX=]SIZE",
        help=f"the smallest change that matters (default {100 * _DEFAULTS.threshold:g}%%); may be repeated",
    )
    parser.add_argument(
        "--alpha",
        type=_alpha,
        default=_DEFAULTS.alpha,
        help="the chance of any false change, over all benchmarks (default %(default)s)",
    )
    parser.add_argument("--time", choices=("real", "cpu"), default="real", help="the column to compare")
    parser.add_argument(
        "--counter",
        type=_counter,
        action="append",
        default=[],
        metavar="NAME:higher|lower",
        help="compare this counter too, with the direction that is better; may be repeated",
    )
    parser.set_defaults(noise_floor=_DEFAULTS.noise_floor)
    if noise_floor:
        parser.add_argument(
            "--noise-floor",
            type=share,
            default=_DEFAULTS.noise_floor,
            metavar="SIZE",
            help=f"the noise assumed between processes (default {100 * _DEFAULTS.noise_floor:g}%%)",
        )


def criteria_from(options: argparse.Namespace) -> Criteria:
    general = [size for pattern, size in options.threshold if not pattern]
    return Criteria(
        (Metric(f"{options.time}_time"), *dict.fromkeys(options.counter)),
        general[-1] if general else _DEFAULTS.threshold,
        [(pattern, size) for pattern, size in options.threshold if pattern],
        options.alpha,
        options.noise_floor,
    )
