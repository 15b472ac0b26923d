"""Timers say how long a batch took. Whether to go on is the pacer's business."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from lapmark import _core
from lapmark.results.rows import Row
from lapmark.timing.probes import Probe

MANUAL_TIME_UNSET = "use_manual_time() is set, but the loop never called state.set_iteration_time(seconds)"


class Step(NamedTuple):
    """The next batch. It ends with the first pass that reaches `iterations`; zero ends the loop."""

    iterations: int
    # The batch is only to warm up, and its time will be thrown away.
    warming: bool = False
    # Another batch follows whatever this one reads, so the timer may leave its lap pending.
    may_defer: bool = False


STOP = Step(0)


@dataclass(slots=True)
class Lap:
    """One finished batch. Times are seconds."""

    iterations: int
    passes: int
    real: float
    cpu: float
    manual: float | None
    # With pauses and the timer's own work.
    wall: float
    # The rest is the timer's to set.
    seconds: float = 0.0
    # False if the timer had to change its method, so that sampling must start again.
    valid: bool = True
    # The iterations that a batch should have.
    best_batch: int = 1
    # Whether samples of `best_batch` iterations would be so much steadier that it pays to start again.
    is_too_short: bool = False
    # Whether the timer will hold a stream in the next batch.
    blocks: bool = True
    # Whether the timer put it off. It then gets only `seconds` and `valid`, when the next lap is read.
    is_pending: bool = False


class Timer(Probe):
    """The host's monotonic clock, and the base of all timers. One object serves a whole instance."""

    # Long enough to dwarf the Python that runs between batches.
    _BATCH_SECONDS = 1e-3
    # Whether `open` and `close` are to be called around each pass of the batch just prepared.
    watches_passes = False

    @property
    def resolution(self) -> float:
        return _core.wall_resolution()

    def prepare(self, step: Step) -> None:
        """Called before each batch."""

    def read(self, lap: Lap) -> None:
        """Complete `lap`."""
        lap.seconds = lap.real
        lap.best_batch = batch_for(self._BATCH_SECONDS, lap.wall / lap.iterations)

    def describe(self, row: Row, host_seconds: float) -> None:
        """Add details and notes to a successful row, whose iterations each took `host_seconds` to run."""


class ThreadsTimer(Timer):
    # Many times the interval at which threads take turns with the GIL, or they would run one by one.
    _BATCH_SECONDS = 0.05


class ManualTimer(Timer):
    """The body's own times. Each pass is a sample, as there is no clock whose cost a batch would hide."""

    @property
    def resolution(self) -> float:
        return 0.0

    def read(self, lap: Lap) -> None:
        if lap.manual is None:
            raise RuntimeError(MANUAL_TIME_UNSET)
        lap.seconds = lap.manual


def batch_for(target: float, seconds_per_iteration: float) -> int:
    return max(1, int(target / max(seconds_per_iteration, 1e-9)))
