"""Patterns that choose benchmarks by name."""

from __future__ import annotations

import re
from collections.abc import Callable

_POSIX_CLASSES = {
    "alnum": "a-zA-Z0-9",
    "alpha": "a-zA-Z",
    "blank": r" \t",
    "cntrl": r"\x00-\x1f\x7f",
    "digit": "0-9",
    "graph": "!-~",
    "lower": "a-z",
    "print": " -~",
    "punct": r"!-/:-@\[-`{-~",
    "space": r"\s",
    "upper": "A-Z",
    "xdigit": "0-9a-fA-F",
}


def regex(text: str) -> re.Pattern[str]:
    """Python's syntax, and POSIX classes such as `[[:digit:]]`. Raises ValueError."""
    try:
        return re.compile(re.sub(r"\[:(\w+):\]", lambda match: _POSIX_CLASSES[match[1]], text))
    except (re.error, KeyError, OverflowError, RecursionError) as error:
        raise ValueError(f"{text!r} is no valid regular expression: {error}") from None


def name_filter(text: str) -> Callable[[str], bool] | None:
    """Whether a name is selected; None if all are. A leading `-` selects those that do not match."""
    if text in ("", "all"):
        return None
    search, inverted = regex(text.removeprefix("-")).search, text.startswith("-")
    return lambda name: (search(name) is None) == inverted
