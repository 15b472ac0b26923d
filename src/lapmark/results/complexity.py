"""Least-squares fits of time against problem size."""

from __future__ import annotations

import enum
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from lapmark.results.rows import Row
from lapmark.results.statistics import mean
from lapmark.results.units import PER_SECOND

Curve = Callable[[int], float]


class BigO(enum.IntEnum):
    oNone = 0
    o1 = 1
    oN = 2
    oNSquared = 3
    oNCubed = 4
    oLogN = 5
    oNLogN = 6
    oAuto = 7
    oLambda = 8


# The text and the function of each curve, in the order that settles a tie.
CURVES: dict[BigO, tuple[str, Curve]] = {
    BigO.o1: ("(1)", lambda n: 1.0),
    BigO.oLogN: ("lgN", lambda n: math.log2(n or 1)),
    BigO.oN: ("N", float),
    BigO.oNLogN: ("NlgN", lambda n: n * math.log2(n or 1)),
    BigO.oNSquared: ("N^2", lambda n: float(n) ** 2),
    BigO.oNCubed: ("N^3", lambda n: float(n) ** 3),
}


class Point(NamedTuple):
    n: int
    row: Row


class _Fit(NamedTuple):
    coefficient: float
    rms: float


def _fit(sizes: Sequence[int], seconds: Sequence[float], curve: Curve) -> _Fit:
    heights = [float(curve(n)) for n in sizes]
    norm = sum(height * height for height in heights)
    coefficient = sum(t * height for t, height in zip(seconds, heights, strict=True)) / norm if norm else 0.0
    error = math.dist(seconds, [coefficient * height for height in heights]) / math.sqrt(len(sizes))
    return _Fit(coefficient, error / mean(seconds) if error else 0.0)


def fit_rows(
    points: Sequence[Point], complexity: BigO | Curve, run_name: str, time_unit: str, *, judge_cpu: bool
) -> list[Row]:
    """The BigO and RMS rows of a family."""
    sizes = [point.n for point in points]
    if not any(sizes) and complexity is not BigO.o1:
        raise ValueError("complexity() needs the problem's size; set state.complexity_n in the body")
    real = [point.row.real_seconds for point in points]
    cpu = [point.row.cpu_seconds for point in points]
    if complexity is BigO.oAuto:
        judged = cpu if judge_cpu else real
        text, curve = min(CURVES.values(), key=lambda candidate: _fit(sizes, judged, candidate[1]).rms)
    else:
        text, curve = CURVES[complexity] if isinstance(complexity, BigO) else ("f(N)", complexity)
    real_fit, cpu_fit = _fit(sizes, real, curve), _fit(sizes, cpu, curve)
    first, scale = points[0].row, PER_SECOND[time_unit]
    return [
        Row(
            run_name,
            first.family_index,
            first.per_family_instance_index,
            first.repetitions,
            threads=first.threads,
            real_time=real_value,
            cpu_time=cpu_value,
            time_unit=time_unit,
            label=first.label,
            aggregate_name=name,
            aggregate_unit=unit,
            big_o=text,
        )
        for name, unit, real_value, cpu_value in (
            ("BigO", "time", real_fit.coefficient * scale, cpu_fit.coefficient * scale),
            ("RMS", "percentage", real_fit.rms, cpu_fit.rms),
        )
    ]
