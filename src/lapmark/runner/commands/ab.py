"""`lapmark ab`: verdicts on two commands, run in alternating rounds."""

from __future__ import annotations

import argparse
import contextlib
import random
import signal
import sys
from collections.abc import Sequence

from lapmark.compare import options
from lapmark.compare.command import Command
from lapmark.compare.criteria import CannotCompare
from lapmark.compare.rounds import Rounds
from lapmark.runner import flag_values
from lapmark.runner.commands.common import parser_for
from lapmark.runner.commands.verdict import add_report_options, conclude
from lapmark.runner.settings import UsageError


def _seconds(text: str) -> float:
    try:
        return flag_values.positive_seconds(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"{error}, not {text!r}") from None


def _parse(arguments: Sequence[str]) -> tuple[argparse.Namespace, list[str]]:
    """Our options, and the flags for both commands."""
    parser = parser_for(
        "ab",
        "Compare two shell commands that take Google Benchmark's flags, in alternating rounds. "
        "Any --benchmark_* flag goes to both.",
        '%(prog)s [OPTION...] "OLD COMMAND" "NEW COMMAND"',
    )
    parser.add_argument("old", help=argparse.SUPPRESS)
    parser.add_argument("new", help=argparse.SUPPRESS)
    options.add_criteria(parser, noise_floor=False)
    for flag, default, help in (
        ("--max-time", "120s", "start no round that would end later than this"),
        ("--timeout", "600s", "give up on a single process after this long"),
    ):
        parser.add_argument(
            flag, type=_seconds, default=default, metavar="TIME", help=f"{help} (default {default})"
        )
    parser.add_argument("--seed", type=int, help="fix the order of the commands in each round")
    add_report_options(parser)
    chosen, flags = parser.parse_known_args(arguments)
    for flag in flags:
        if not flag.startswith("--benchmark_"):
            raise UsageError(f"lapmark ab does not know {flag!r}; put each of the two commands in quotes")
        if flag.startswith("--benchmark_out"):
            raise UsageError("lapmark ab sets --benchmark_out itself; --format=json gives its results")
    if not (chosen.old.strip() and chosen.new.strip()):
        raise UsageError("a command is empty; expected one such as 'python bench.py'")
    return chosen, flags + ([f"--benchmark_filter={chosen.filter}"] if chosen.filter else [])


def _play(rounds: Rounds, seconds: float) -> None:
    from rich.console import Console

    with (
        Console(stderr=True).status("round 1") if sys.stderr.isatty() else contextlib.nullcontext() as status
    ):

        def show(rounds: Rounds) -> None:
            if status:
                status.update(f"round {rounds.played + 1}, {len(rounds.undecided)} undecided")

        rounds.play_for(seconds, after_round=show)


def main(arguments: Sequence[str]) -> int:
    chosen, flags = _parse(arguments)
    old, new = (Command(line, flags, chosen.timeout) for line in (chosen.old, chosen.new))
    rounds = Rounds(old, new, options.criteria_from(chosen), random.Random(chosen.seed))
    # An exception unwinds through the running command, which ends its processes.
    earlier = signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        _play(rounds, chosen.max_time)
    except CannotCompare as error:
        raise UsageError(str(error)) from None
    except KeyboardInterrupt:
        if rounds.played:
            conclude(rounds.comparison(), chosen)
        return 128 + signal.SIGINT
    finally:
        signal.signal(signal.SIGTERM, earlier)
    return conclude(rounds.comparison(), chosen)
