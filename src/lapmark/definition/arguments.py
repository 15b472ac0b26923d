"""Lists of integer arguments, expanded as Google Benchmark expands them."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable
from typing import TypeVar

from lapmark.definition import checks

_T = TypeVar("_T")


def _bounds(start: int, limit: int) -> tuple[int, int]:
    start, limit = checks.integer("a range's start", start), checks.integer("a range's limit", limit)
    if start > limit:
        raise ValueError(f"a range's start ({start}) is above its limit ({limit})")
    return start, limit


def create_range(start: int, limit: int, multiplier: int = 8) -> list[int]:
    """Both ends, and between them zero and every power of `multiplier`, positive or negative."""
    start, limit = _bounds(start, limit)
    multiplier = checks.integer("the range multiplier", multiplier, least=2)
    values, power = {start, 0, limit}, 1
    while power < max(-start, limit):
        values |= {power, -power}
        power *= multiplier
    return sorted(value for value in values if start <= value <= limit)


def create_dense_range(start: int, limit: int, step: int = 1) -> list[int]:
    """`start`, `start + step` and so on, up to `limit`."""
    start, limit = _bounds(start, limit)
    step = checks.integer("a range's step", step, least=1)
    checks.instance_count((limit - start) // step + 1)
    return list(range(start, limit + 1, step))


def bounded_list(what: str, values: Iterable[_T]) -> list[_T]:
    """`list(values)`, but neither empty nor endless."""
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise TypeError(f"{what} must be a list, not {values!r}")
    items = list(itertools.islice(values, checks.MAX_INSTANCES + 1))
    checks.instance_count(len(items))
    if not items:
        raise ValueError(f"{what} is empty, so there would be nothing to run")
    return items


def product(lists: Iterable[Iterable[int]]) -> list[tuple[int, ...]]:
    """Every combination, with the first position varying fastest."""
    axes = [bounded_list("a list of arguments", values) for values in bounded_list("the product", lists)]
    checks.instance_count(math.prod(map(len, axes)))
    integers = [[checks.integer("an argument", value) for value in axis] for axis in reversed(axes)]
    return [combination[::-1] for combination in itertools.product(*integers)]
