"""Google Benchmark's search for an iteration count: ever longer runs, until one is long enough."""

from __future__ import annotations

import math
import sys

from lapmark.definition.checks import MAX_ITERATIONS
from lapmark.timing.job import Job
from lapmark.timing.measurement import Measurement
from lapmark.timing.pacer import OneBatch
from lapmark.timing.plan import Plan
from lapmark.timing.run import Run
from lapmark.timing.warmup import Warmup


def predict(done: int, seconds: float, goal: float) -> int:
    """The next count: tenfold until the time means something, then the goal with a margin."""
    factor = 1.4 * goal / max(seconds, 1e-9) if seconds / goal > 0.1 else 10
    return min(MAX_ITERATIONS, math.floor(max(factor * done, done + 1) + 0.5))


class Search:
    """Measures the repetitions of one instance. The first finds the count, and the rest reuse it."""

    __slots__ = ("_capped", "_is_first", "_job", "_plan", "iterations")

    def __init__(self, job: Job, plan: Plan) -> None:
        self._job = job
        self._plan = plan
        self._is_first = True
        self._capped = False
        self.iterations = plan.iterations or 1

    def repetition(self) -> Measurement:
        plan = self._plan
        is_first, self._is_first = self._is_first, False
        if is_first and plan.has_warmup and (failed := self._warm_up()):
            return failed
        if is_first and not plan.iterations:
            result, self.iterations, self._capped = self._search(plan.min_time, plan.max_time, 1)
        else:
            result = self._run(self.iterations)
        if self._capped:
            self._job.note(plan.max_time_note)
        return result

    def _warm_up(self) -> Measurement | None:
        """The run that raised an exception, if one did. A mere skip only ends the warm-up."""
        plan = self._plan
        if plan.warmup_passes:
            result = Run(self._job, Warmup(plan._replace(warmup_time=0.0))).execute()
            if result.raised:
                return result
        if plan.warmup_time:
            result, _, _ = self._search(plan.warmup_time, max(5.0, 10 * plan.warmup_time), self.iterations)
            if result.raised:
                return result
        return None

    def _run(self, iterations: int) -> Measurement:
        job = self._job
        while True:
            job.spoiled = False
            result = Run(job, OneBatch(iterations)).execute()
            if result.skip or not job.spoiled:
                return result

    def _search(self, goal: float, budget: float, iterations: int) -> tuple[Measurement, int, bool]:
        """The last run, its count, and whether the budget of wall time kept it from the goal."""
        instance = self._job.instance
        clock = instance.family.clock
        while True:
            result = self._run(iterations)
            done = result.iterations // instance.threads
            seconds = result.seconds if clock else result.cpu
            waited = clock != "manual_time" and result.real >= 5 * goal
            if result.skip or seconds >= goal or waited or done >= MAX_ITERATIONS:
                return result, iterations, False
            budget -= result.wall
            affordable = int(done * budget / result.wall) if result.wall else MAX_ITERATIONS
            if affordable <= done:
                return result, iterations, True
            iterations = min(predict(done, seconds, goal), affordable)
            if self._job.verbosity >= 3:
                print(f"{instance.name}: next, {iterations} iterations", file=sys.stderr)
