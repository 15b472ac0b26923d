"""`lapmark compare`: verdicts on two result files."""

from __future__ import annotations

import argparse
import gc
from collections.abc import Sequence

from lapmark.compare import options
from lapmark.compare.criteria import CannotCompare
from lapmark.compare.files import compare
from lapmark.compare.pairing import renamed
from lapmark.results.table import Results
from lapmark.runner.commands.common import parser_for, selected
from lapmark.runner.commands.verdict import add_report_options, conclude
from lapmark.runner.settings import UsageError

_USAGE = """%(prog)s [OPTION...] OLD NEW
       %(prog)s [OPTION...] filters FILE OLD_REGEX NEW_REGEX
       %(prog)s [OPTION...] benchmarksfiltered OLD OLD_REGEX NEW NEW_REGEX"""


def _sides(inputs: Sequence[str], filter: str) -> tuple[Results, Results]:
    match inputs:
        case [old_path, new_path] | ["benchmarks", old_path, new_path]:
            return selected(old_path, filter), selected(new_path, filter, must_be_finished=True)
        case ["filters", old_path, old_regex, new_regex]:
            new_path = old_path
            old = new = selected(old_path, filter)
        case ["benchmarksfiltered", old_path, old_regex, new_path, new_regex]:
            old, new = selected(old_path, filter), selected(new_path, filter)
        case _:
            raise UsageError(f"expected one of\n       {_USAGE % {'prog': 'lapmark compare'}}")
    both = f"[{old_regex} vs. {new_regex}]"
    return (
        renamed(old, options.regex(old_regex), both, old_path),
        renamed(new, options.regex(new_regex), both, new_path),
    )


def main(arguments: Sequence[str]) -> int:
    parser = parser_for("compare", "Say which benchmarks got faster or slower.", _USAGE)
    parser.add_argument("inputs", nargs="*", help=argparse.SUPPRESS)
    options.add_criteria(parser, noise_floor=True)
    add_report_options(parser)
    chosen = parser.parse_intermixed_args(arguments)
    # Large files make millions of objects and no cycles; the collector would only walk them again and again.
    gc.disable()
    try:
        return conclude(compare(*_sides(chosen.inputs, chosen.filter), options.criteria_from(chosen)), chosen)
    except (CannotCompare, argparse.ArgumentTypeError) as error:
        raise UsageError(str(error)) from None
    finally:
        gc.enable()
