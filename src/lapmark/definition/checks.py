"""Checks of the values that options take. Each returns the value in its plain type."""

from __future__ import annotations

import math
import operator
from typing import SupportsFloat, SupportsIndex

from lapmark.results.counters import as_number

MAX_INSTANCES = 1_000_000
MAX_ITERATIONS = 10**12


def integer(what: str, value: SupportsIndex, least: int = -(2**63), most: int = 2**63 - 1) -> int:
    try:
        number = int(operator.index(value))
    except TypeError:
        raise TypeError(f"{what} must be an integer, not {value!r}") from None
    if not least <= number <= most:
        limit = f"at least {least}" if number < least else f"at most {most}"
        raise ValueError(f"{what} must be {limit}, not {number}")
    return number


def amount(what: str, value: SupportsFloat, *, allow_zero: bool = False) -> float:
    number = as_number(value)
    if not (0 < number < math.inf or (allow_zero and number == 0)):
        raise ValueError(
            f"{what} must be finite and {'not negative' if allow_zero else 'positive'}, not {value}"
        )
    return number


def text(what: str, value: str) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{what} must be a string, not {value!r}")
    return value


def choice(what: str, value: str, *choices: str) -> str:
    if value not in choices:
        raise ValueError(f"{what} must be one of {', '.join(choices)}, not {value!r}")
    return value


def function(what: str, value: object) -> None:
    if not callable(value):
        raise TypeError(f"{what} must be callable, not {value!r}")


def instance_count(count: int) -> None:
    if count > MAX_INSTANCES:
        raise ValueError(
            f"{count:,} instances are more than the limit of {MAX_INSTANCES:,}; use fewer values"
        )


def suggestion(word: str, known: list[str]) -> str:
    """The end of a message about an unknown name."""
    import difflib

    return "".join(f"; did you mean {match}?" for match in difflib.get_close_matches(word, known, n=1))
