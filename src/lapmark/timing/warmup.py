"""A pacer that only warms up."""

from __future__ import annotations

from lapmark.definition.checks import MAX_ITERATIONS
from lapmark.timing.plan import Plan
from lapmark.timing.timers import STOP, Lap, Step, batch_for


class Warmup:
    """At least one pass, then on until the plan's passes and time are both met, or their caps are."""

    max_iterations = MAX_ITERATIONS
    reads_laps = True

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._passes = 0
        self._seconds = 0.0
        self._wall = 0.0

    def next_step(self, laps: list[Lap | None]) -> Step:
        plan, lap = self._plan, laps[0]
        if lap is None:
            return Step(1, warming=True)
        # The first pass may have compiled, which warms nothing up.
        self._seconds += lap.seconds if self._passes else 0.0
        self._passes += lap.passes
        self._wall += lap.wall
        owed = plan.warmup_passes - self._passes if self._wall < plan.warmup_max_time else 0
        needs_time = self._seconds < plan.warmup_time and self._wall < max(5.0, 10 * plan.warmup_time)
        if owed <= 0 and not needs_time:
            return STOP
        # Batches long enough to keep a GPU busy, and short enough to notice a cap.
        passes = min(2 * lap.passes, batch_for(0.01, lap.wall / lap.passes))
        if not needs_time:
            passes = min(passes, owed)
        return Step(passes * (lap.iterations // lap.passes), warming=True)
