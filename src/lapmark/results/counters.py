"""User counters, and the arithmetic that their flags ask for."""

from __future__ import annotations

import enum
import math
import operator
from collections.abc import Callable
from typing import SupportsFloat


def _arithmetic(operation: Callable[[float, float], float]) -> Callable[[Counter, SupportsFloat], Counter]:
    def method(self: Counter, other: SupportsFloat) -> Counter:
        return Counter(operation(self.value, as_number(other)), self.flags, self.oneK)

    return method


class Counter:
    """A number with flags that say how to finish it: as a rate, per thread, per iteration, inverted."""

    class Flags(enum.IntFlag):
        kDefaults = 0
        kIsRate = 1
        kAvgThreads = 2
        kAvgThreadsRate = 3
        kIsIterationInvariant = 4
        kIsIterationInvariantRate = 5
        kAvgIterations = 8
        kAvgIterationsRate = 9
        kInvert = 1 << 31

    class OneK(enum.IntEnum):
        kIs1000 = 1000
        kIs1024 = 1024

    kDefaults = Flags.kDefaults
    kIsRate = Flags.kIsRate
    kAvgThreads = Flags.kAvgThreads
    kAvgThreadsRate = Flags.kAvgThreadsRate
    kIsIterationInvariant = Flags.kIsIterationInvariant
    kIsIterationInvariantRate = Flags.kIsIterationInvariantRate
    kAvgIterations = Flags.kAvgIterations
    kAvgIterationsRate = Flags.kAvgIterationsRate
    kInvert = Flags.kInvert
    kIs1000 = OneK.kIs1000
    kIs1024 = OneK.kIs1024

    __slots__ = ("flags", "oneK", "value")

    def __init__(self, value: SupportsFloat = 0.0, flags: int = kDefaults, k: int = kIs1000) -> None:
        if k not in (1000, 1024):
            raise ValueError(f"a counter's base is 1000 or 1024, not {k!r}")
        self.value = as_number(value)
        self.flags = flags
        self.oneK = k

    __add__ = __radd__ = _arithmetic(operator.add)
    __mul__ = __rmul__ = _arithmetic(operator.mul)
    __sub__ = _arithmetic(operator.sub)
    __truediv__ = _arithmetic(operator.truediv)

    def __float__(self) -> float:
        return float(self.value)

    def __eq__(self, other: object) -> bool:
        return self.value == (other.value if isinstance(other, Counter) else other)

    def __repr__(self) -> str:
        return f"Counter({self.value!r}, flags={int(self.flags)}, k={int(self.oneK)})"

    def finished(self, iterations: int, seconds: float, threads: int) -> float:
        """The reported value. `seconds` is the time that rates divide by."""
        value, flags = self.value, int(self.flags)
        if flags & _IS_RATE:
            value = _divide(value, seconds)
        if flags & _AVG_THREADS:
            value /= threads
        if flags & _IS_ITERATION_INVARIANT:
            value *= iterations
        if flags & _AVG_ITERATIONS:
            value = _divide(value, iterations)
        if flags & _INVERT:
            value = _divide(1.0, value)
        return value

    @property
    def style(self) -> CounterStyle:
        flags = int(self.flags)
        suffix = "" if not flags & _IS_RATE else "s" if flags & _INVERT else "/s"
        return suffix, int(self.oneK)


# How the console shows a counter: its unit suffix, and the base of its k, M and G.
CounterStyle = tuple[str, int]
PLAIN_STYLE: CounterStyle = ("", 1000)

# Plain integers: an operation on an IntFlag costs a microsecond.
_IS_RATE = int(Counter.kIsRate)
_AVG_THREADS = int(Counter.kAvgThreads)
_IS_ITERATION_INVARIANT = int(Counter.kIsIterationInvariant)
_AVG_ITERATIONS = int(Counter.kAvgIterations)
_INVERT = int(Counter.kInvert)


def as_number(value: SupportsFloat) -> float:
    """`float(value)`, but not from text."""
    if not hasattr(value, "__float__") or isinstance(value, str):
        raise TypeError(f"expected a number, got {value!r}")
    return float(value)


def _divide(dividend: float, divisor: float) -> float:
    """IEEE 754 division, which Python replaces with an exception at zero."""
    return dividend / divisor if divisor else dividend * math.copysign(math.inf, divisor)
