"""Sampling: a pilot run, then one run per repetition in which each batch gives one sample."""

from __future__ import annotations

from lapmark._core import now
from lapmark.definition.checks import MAX_ITERATIONS
from lapmark.definition.stop_rules import StopRule, past_floor
from lapmark.results.samples import Samples
from lapmark.timing.job import Job
from lapmark.timing.measurement import Measurement, total_cpu
from lapmark.timing.plan import Plan
from lapmark.timing.run import Run
from lapmark.timing.timers import STOP, Lap, Step
from lapmark.timing.warmup import Warmup

# A pass this long needs no batching, and hardly notices that its data is fresh.
_SLOW_PASS = 1e-3
# Of earlier runs, so that one hiccup late in a long series does not lengthen its repetition as much again.
_REMEMBERED_ITERATIONS = 1000
# Batches between two looks, so that a timer's wish to start again is heard early.
_MOST_PENDING = 16


class Pilot:
    """Warms up, and finds the size of a batch. The repetitions keep `batch` and `done` up to date."""

    reads_laps = True

    def __init__(self, plan: Plan) -> None:
        self.max_iterations = MAX_ITERATIONS if plan.has_warmup or not plan.iterations else plan.iterations
        self.batch = 1
        self.is_slow = True
        self._warmup: Warmup | None = Warmup(plan)
        self._step = STOP
        self.done = 0

    def next_step(self, laps: list[Lap | None]) -> Step:
        finished = [lap for lap in laps if lap]
        self.done += finished[0].iterations if finished else 0
        step = self._warmup.next_step(laps) if self._warmup else self._size_batch(finished)
        if self._warmup and step is STOP:
            self._warmup = None
            # If that pass may have compiled, one more open pass shows how long the host really needs.
            was_quick = max(lap.real / lap.passes for lap in finished) < _SLOW_PASS
            step = self._size_batch(finished) if was_quick else Step(1, warming=True)
        self._step = Step(max(0, min(step.iterations, self.max_iterations - self.done)), step.warming)
        return self._step

    def _size_batch(self, laps: list[Lap]) -> Step:
        first = laps[0]
        self.is_slow = max(first.seconds, first.real) / first.passes > _SLOW_PASS
        if self._step.warming:
            return STOP if self.is_slow else Step(1)
        self.batch = min(100 * first.iterations, *[lap.best_batch for lap in laps])
        is_settled = all(lap.valid for lap in laps) and self.batch <= 4 * first.iterations
        return STOP if is_settled else Step(self.batch)


class Sampler:
    """Collects one repetition's samples until the rule, or a fixed count, says to stop."""

    reads_laps = True

    def __init__(self, job: Job, plan: Plan, rule: StopRule, pilot: Pilot) -> None:
        self.max_iterations = plan.iterations or MAX_ITERATIONS
        self.stop_reason = ""
        self._plan = plan
        self._rule = rule
        self._pilot = pilot
        self._timer = job.timer
        self._whole_process = job.instance.family.process_cpu_time
        # The body has just made its data anew, so the first pass finds it in no cache.
        self._leading_in = not plan.iterations and (plan.has_warmup or not pilot.is_slow)
        pilot.done = min(pilot.done, _REMEMBERED_ITERATIONS)
        # How many iterations to sample before a rule on noise is asked.
        self._owed = 0

    def _restart(self) -> None:
        self.stop_reason = ""
        self.samples = Samples()
        self.real = self.cpu = 0.0
        self._done = 0
        # Batches that are not samples yet, and how many may gather before the rule is asked again.
        self._batches: list[list[Lap]] = []
        self._batches_until_asked = 1
        self._resolution = self._timer.resolution
        self._rule.start()

    def next_step(self, laps: list[Lap | None]) -> Step:
        finished = [lap for lap in laps if lap]
        self._pilot.done += finished[0].iterations if finished else 0
        if not finished:
            self._began = now()
            self._restart()
            if self._leading_in:
                return Step(1, warming=True)
        elif self._leading_in:
            self._leading_in = False
        else:
            self._batches.append(finished)
            if not finished[0].is_pending:
                self._take_batches()
                if self.stop_reason:
                    return STOP
        return Step(min(self._pilot.batch, self.max_iterations - self._done), False, self._may_defer())

    def _may_defer(self) -> bool:
        batches = self._batches
        if len(batches) + 1 >= self._batches_until_asked or (batches and not batches[-1][0].valid):
            return False
        return now() - self._began < self._plan.max_time

    def _take_batches(self) -> None:
        batches, self._batches = self._batches, []
        if not all(lap.valid for laps in batches for lap in laps):
            # Dropping only that batch would drop just the slow passes.
            self._start_again(batches[-1])
            return
        for laps in batches:
            self._add(laps)
        self.stop_reason = self._reason_to_stop()
        if self._plan.iterations or self._pilot.is_slow:
            return
        if batches[-1][0].is_too_short and now() - self._began < self._plan.max_time:
            self._start_again(batches[-1])
        elif not self.stop_reason:
            self._batches_until_asked = min(self._rule.samples_until_asked(self.samples), _MOST_PENDING)

    def _start_again(self, laps: list[Lap]) -> None:
        # If the cause recurs, it does so within as many iterations as led up to it.
        self._owed = self._pilot.done if self._rule.needs_noise else 0
        self._pilot.batch = min(lap.best_batch for lap in laps)
        self._restart()

    def _add(self, laps: list[Lap]) -> None:
        seconds, iterations, passes = 0.0, 0, 0
        for lap in laps:
            seconds += lap.seconds
            iterations += lap.iterations
            passes += lap.passes
            self.real += lap.real
        self.cpu += total_cpu([lap.cpu for lap in laps], self._whole_process)
        self._done += laps[0].iterations
        self.samples.add(seconds, iterations, passes)
        self.samples.wall += laps[0].wall
        self.samples.resolution = self._resolution * len(laps) / iterations

    def _reason_to_stop(self) -> str:
        plan, rule, samples = self._plan, self._rule, self.samples
        if plan.iterations:
            return "iterations" if self._done >= plan.iterations else ""
        if samples.total == 0 and rule.needs_noise and past_floor(samples):
            return "undefined_noise"
        is_due = (
            samples.count >= rule.min_samples and samples.total >= plan.min_time and self._done >= self._owed
        )
        if is_due and (verdict := rule.should_stop(samples)):
            return verdict if isinstance(verdict, str) else type(rule).__name__
        return "max_time" if now() - self._began >= plan.max_time else ""


class Sampling:
    """Measures the repetitions of one instance."""

    def __init__(self, job: Job, plan: Plan, rule: StopRule) -> None:
        self._job = job
        self._plan = plan
        self._rule = rule
        self._pilot: Pilot | None = None
        # Of one thread in the last repetition.
        self.iterations = plan.iterations or 1

    def repetition(self) -> Measurement:
        job, plan = self._job, self._plan
        if self._pilot is None:
            pilot = Pilot(plan)
            if not plan.dry_run and (trial := Run(job, pilot).execute()).skip:
                return trial
            self._pilot = pilot
        sampler = Sampler(job, plan, self._rule, self._pilot)
        result = Run(job, sampler).execute()
        self.iterations = max(1, result.iterations // job.instance.threads)
        if result.skip or not sampler.stop_reason:
            return result
        # The body counts every pass, so the totals are scaled from the sampled passes to all of them.
        scale = result.iterations / sampler.samples.iterations
        result.seconds = sampler.samples.total * scale
        result.real = sampler.real * scale
        result.cpu = max(sampler.cpu, 0.0) * scale
        result.samples, result.stop_reason = sampler.samples, sampler.stop_reason
        if sampler.stop_reason == "max_time":
            job.note(plan.max_time_note)
        return result
