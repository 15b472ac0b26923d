"""Units of time and of statistics."""

from __future__ import annotations

import enum

PER_SECOND = {"ns": 1e9, "us": 1e6, "ms": 1e3, "s": 1.0}


class TimeUnit(enum.IntEnum):
    kNanosecond = 0
    kMicrosecond = 1
    kMillisecond = 2
    kSecond = 3


class StatisticUnit(enum.StrEnum):
    kTime = "time"
    kPercentage = "percentage"


def unit_symbol(unit: TimeUnit | str) -> str:
    symbol = list(PER_SECOND)[unit] if isinstance(unit, TimeUnit) else unit
    if symbol not in PER_SECOND:
        raise ValueError(f"a time unit is a constant such as kMicrosecond, or ns, us, ms or s, not {unit!r}")
    return symbol


def readable_unit(seconds: float) -> str:
    """The largest unit in which `seconds` is at least 1."""
    return next((unit for unit in reversed(PER_SECOND) if abs(seconds) * PER_SECOND[unit] >= 1), "ns")


def format_seconds(seconds: float) -> str:
    """Three or four significant digits and a unit: `11.7 us`."""
    unit = readable_unit(seconds)
    value = seconds * PER_SECOND[unit]
    return f"{value:.0f} {unit}" if abs(value) >= 999.5 else f"{value:.3g} {unit}"
