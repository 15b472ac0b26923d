"""The pacer of the extra runs that break an iteration down."""

from __future__ import annotations

import math
from typing import NamedTuple

from lapmark.timing.timers import STOP, Lap, Step


class Stage(NamedTuple):
    """It ends after `iterations`, or after the batch that uses up its `seconds` of wall time."""

    iterations: int
    seconds: float = math.inf
    batch: int = 1
    warming: bool = False


class Stages:
    """One stage after another. A batch that the timer rejects starts its stage again."""

    reads_laps = True

    def __init__(self, *stages: Stage) -> None:
        self._stages = [stage for stage in stages if stage.iterations]
        self.max_iterations = sum(stage.iterations for stage in stages)
        self.step = STOP
        # Of all threads, without the warming ones.
        self.iterations = 0
        self._done, self._wall = 0, 0.0
        self._last_wall = 0.0

    @property
    def seconds_to_come(self) -> float:
        """How long the present stage may last. Holding the stream can make a batch take twice as long."""
        return max(self._stages[0].seconds, 2 * self._last_wall)

    def excuse(self, seconds: float) -> None:
        """Leave this much of the present batch out of its stage's wall time."""
        self._wall -= seconds

    def next_step(self, laps: list[Lap | None]) -> Step:
        if finished := [lap for lap in laps if lap]:
            self._count(finished)
        self.step = STOP
        if self._stages:
            stage = self._stages[0]
            self.step = Step(min(stage.batch, stage.iterations - self._done), stage.warming)
        return self.step

    def _count(self, laps: list[Lap]) -> None:
        stage, self._last_wall = self._stages[0], laps[0].wall
        if not all(lap.valid for lap in laps):
            self.iterations, self._done, self._wall = 0, 0, 0.0
            return
        self.iterations += 0 if stage.warming else sum(lap.iterations for lap in laps)
        self._done += laps[0].iterations
        self._wall += laps[0].wall
        if self._done >= stage.iterations or self._wall >= stage.seconds:
            del self._stages[0]
            self._done, self._wall = 0, 0.0
