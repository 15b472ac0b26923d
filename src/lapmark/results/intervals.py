"""Unions of intervals of time, by group. Times are integer nanoseconds, and an end is exclusive."""

from __future__ import annotations

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Integers: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float64]


class Pieces(NamedTuple):
    """Sorted by group, then by time. Those of one group neither overlap nor meet."""

    start: Integers
    end: Integers
    group: Integers


def union(start: Integers, end: Integers, group: Integers) -> Pieces:
    """The time that each group's intervals cover. Groups are numbered from zero."""
    kept = np.flatnonzero(end > start)
    if not len(kept):
        return Pieces(kept, kept, kept)
    # With each group shifted past the one before it, a single sweep serves them all.
    origin = start[kept].min()
    shift = group[kept] * (end[kept].max() - origin + 1) - origin
    order = np.argsort(start[kept] + shift, kind="stable")
    kept, shift = kept[order], shift[order]
    reach = np.maximum.accumulate(end[kept] + shift)
    firsts = np.flatnonzero(np.append(True, start[kept[1:]] + shift[1:] > reach[:-1]))
    lasts = np.append(firsts[1:], len(kept)) - 1
    return Pieces(start[kept[firsts]], reach[lasts] - shift[lasts], group[kept[firsts]])


def sums(values: Integers | Floats, group: Integers, groups: int) -> Floats:
    return np.bincount(group, values, groups).astype(np.float64)


def union_lengths(start: Integers, end: Integers, group: Integers, groups: int) -> Floats:
    pieces = union(start, end, group)
    return sums(pieces.end - pieces.start, pieces.group, groups)


def union_length(start: Integers, end: Integers) -> float:
    return float(union_lengths(start, end, np.zeros_like(start), 1)[0])
