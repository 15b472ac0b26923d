"""Pacers say how many iterations each batch of a run has, and when the loop ends."""

from __future__ import annotations

import functools
from typing import Protocol

from lapmark.timing.timers import STOP, Lap, Step


class Pacer(Protocol):
    """Decides a run's batches for all its threads."""

    max_iterations: int
    # False spares a run of one batch the work of reading laps.
    reads_laps: bool

    def next_step(self, laps: list[Lap | None]) -> Step:
        """`laps` holds each thread's last batch, or None for each at the loop's start."""


# Most runs have one of a few counts, and a named tuple is slow to make.
_step = functools.lru_cache(Step)


class OneBatch:
    __slots__ = ("_step", "max_iterations")
    reads_laps = False

    def __init__(self, iterations: int) -> None:
        self.max_iterations = iterations
        self._step = _step(iterations)

    def next_step(self, laps: list[Lap | None]) -> Step:
        step, self._step = self._step, STOP
        return step
