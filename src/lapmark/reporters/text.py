"""Numbers and users' text as they appear in a table."""

from __future__ import annotations

import math

_LARGE_PREFIXES = {1000: tuple("kMGTPEZY"), 1024: tuple(f"{letter}i" for letter in "KMGTPEZY")}
_SMALL_PREFIXES = "munpfazy"


def printable(text: str) -> str:
    """`text` with control characters spelled out, so that it cannot move the cursor or break a line."""
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)


def with_prefix(value: float, base: int = 1000) -> str:
    """Google Benchmark's short form of a counter: `1.23457M`, `9m`, `4Ki`."""
    scaled = value
    if math.isfinite(value) and abs(value) > base - 1:
        for prefix in _LARGE_PREFIXES[base]:
            scaled /= base
            if abs(scaled) <= base - 1:
                return f"{scaled:g}{prefix}"
    elif 0 < abs(value) < 0.01:
        for prefix in _SMALL_PREFIXES:
            scaled *= base
            if abs(scaled) >= 1:
                return f"{scaled:g}{prefix}"
    return f"{value:g}"


def time_cell(value: float) -> str:
    """A time in ten columns, with three significant digits or more."""
    if value >= 100.0:
        return str(round(value)).rjust(10) if value <= 9_999_999_999.0 else f"{value:.4e}"
    if value >= 10:
        return f"{value:10.1f}"
    return f"{value:10.2f}" if value >= 1 else f"{value:10.3f}"
