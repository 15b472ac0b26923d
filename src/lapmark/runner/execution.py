"""Measures one instance, a repetition at a time, and turns the measurements into rows."""

from __future__ import annotations

import gc
from typing import NamedTuple

from lapmark.definition.instance import Instance
from lapmark.definition.params import as_json
from lapmark.results.rows import Note, Row
from lapmark.results.statistics import aggregate
from lapmark.results.summary import doubts, summarise
from lapmark.results.units import PER_SECOND
from lapmark.runner import instruments
from lapmark.runner.planning import repetitions_for
from lapmark.runner.settings import Settings
from lapmark.timing.errors import skip_for
from lapmark.timing.job import Job
from lapmark.timing.managers import ProfilerManager, memory_run, profiler_run
from lapmark.timing.measurement import Measurement
from lapmark.timing.plan import Plan
from lapmark.timing.sampling import Sampling
from lapmark.timing.search import Search
from lapmark.timing.team import SOLO, Team

_NEEDS_REPETITIONS = Note("no_repetitions", "compute_statistics needs two or more values; add repetitions(n)")


class Outcome(NamedTuple):
    """All that one instance gave, as plain data."""

    repetitions: list[Row]
    aggregates: list[Row]
    # The `complexity_n` of each repetition.
    sizes: list[int]
    # What a reporter's `report_runs_config` is told.
    config: tuple[float, bool, int]


def blank_row(instance: Instance, settings: Settings, repetition_index: int) -> Row:
    """The row of one repetition, with all that is known before it runs."""
    row_type = Row
    if settings.trace:
        from lapmark.results.timeline import TracedRow

        row_type = TracedRow
    row = row_type(
        instance.name,
        instance.family_index,
        instance.index_in_family,
        repetitions_for(instance.family, settings),
        repetition_index,
        instance.threads,
    )
    row.time_unit = instance.family.time_unit or settings.time_unit
    if instance.params:
        row.details["params"] = {name: as_json(value) for name, value in instance.params.items()}
    return row


class Execution:
    __slots__ = (
        "_driver",
        "_instance",
        "_job",
        "_managers",
        "_plan",
        "_profiler",
        "_rows",
        "_settings",
        "_sizes",
        "_team",
        "repetitions",
    )

    def __init__(
        self,
        instance: Instance,
        plan: Plan,
        settings: Settings,
        managers: instruments.Managers,
        team: Team = SOLO,
    ) -> None:
        self._instance = instance
        self._plan = plan
        self._settings = settings
        self._managers = managers
        self._team = team
        self._profiler: ProfilerManager | None = managers.profiler
        self._job: Job | None = None
        self._rows: list[Row] = []
        self._sizes: list[int] = []
        self.repetitions = repetitions_for(instance.family, settings)

    def repeat(self) -> Outcome | None:
        """Run the next repetition. After the last one, the outcome."""
        instance = self._instance
        if instance.family.clock != "kernel_time":
            instruments.detach_cupti()
        row = blank_row(instance, self._settings, len(self._rows))
        collecting, thresholds = gc.isenabled(), gc.get_threshold()
        size = 0
        try:
            size = self._measure(row) if instance.family.device is None else self._measure_pinned(row)
        except BaseException as error:
            row.fail(skip_for(instance.name, error))
        finally:
            (gc.enable if collecting else gc.disable)()
            gc.set_threshold(*thresholds)
        self._team.conclude_row(row)
        self._rows.append(row)
        self._sizes.append(size)
        return self._finish() if len(self._rows) == self.repetitions else None

    def _start(self) -> Job:
        instance, plan, settings = self._instance, self._plan, self._settings
        timer, probes = instruments.timer_for(instance, settings), instruments.probes_for(instance, settings)
        job = Job(instance, timer, probes, settings.dry_run)
        job.verbosity, job.team = settings.v, self._team
        self._driver = Sampling(job, plan, plan.rule) if plan.rule else Search(job, plan)
        self._job = job
        return job

    def _measure_pinned(self, row: Row) -> int:
        from lapmark.cuda.pinning import pinned

        with pinned(self._instance.family.device or 0):
            return self._measure(row)

    def _measure(self, row: Row) -> int:
        """Fill in `row`, and return its `complexity_n`."""
        job = self._job or self._start()
        result = self._driver.repetition()
        row.iterations, row.label, row.skip = result.iterations, result.label, result.skip
        if not row.skip:
            self._extra_runs(job, row)
        if not row.skip:
            self._describe(job, result, row)
            self._break_down(job, result, row)
        job.notes.clear()
        return result.complexity_n

    def _extra_runs(self, job: Job, row: Row) -> None:
        instance, settings, memory = self._instance, self._settings, self._managers.memory
        if settings.memory and not memory:
            memory = instruments.memory_manager_for(instance)
        if memory:
            result, keys = memory_run(job, memory, self._driver.iterations)
            if result.skip:
                row.skip = result.skip if result.raised else None
            else:
                row.memory = keys
                row.details.update(getattr(memory, "details", {}))
        if settings.profile and not self._profiler:
            self._profiler = instruments.profiler_for(instance, settings)
        if self._profiler and not row.skip:
            result = profiler_run(job, self._profiler, self._driver.iterations)
            row.skip = result.skip if result.raised else None

    def _break_down(self, job: Job, result: Measurement, row: Row) -> None:
        settings = self._settings
        # Rank 0 decides for all, or one would be left alone in a run.
        if job.team.size > 1:
            job.has_regions = job.team.decide(None, lambda _: job.has_regions)
        is_wanted = job.has_regions or settings.kernels or settings.gpu_counters or settings.trace
        if is_wanted and not settings.dry_run:
            from lapmark.runner.breakdown import break_down

            if error := break_down(job, settings, row, result):
                row.fail(error)

    def _describe(self, job: Job, result: Measurement, row: Row) -> None:
        family, threads = self._instance.family, row.threads
        scale = PER_SECOND[row.time_unit]
        row.real_time = result.seconds * scale / result.iterations
        row.cpu_time = result.cpu * scale / result.iterations
        if result.counters:
            seconds = result.cpu if family.process_cpu_time and not family.clock else result.seconds / threads
            for name, counter in sorted(result.counters.items()):
                row.counters[name] = counter.finished(result.iterations, seconds, threads * job.team.size)
                row.counter_styles[name] = counter.style
        if result.rank_seconds:
            row.details["ranks"] = [seconds * scale for seconds in result.rank_seconds]
        job.timer.describe(row, result.real / result.iterations)
        for note in job.notes.values():
            row.add_note(note)
        if result.samples:
            for note in doubts(result.samples):
                row.add_note(note)
            row.details["stop_reason"] = result.stop_reason
            row.details.update(summarise(result.samples.values, row.time_unit, family.statistics))
        elif family.statistics and self.repetitions == 1 and not self._plan.dry_run:
            row.add_note(_NEEDS_REPETITIONS)

    def _finish(self) -> Outcome:
        instance, plan, rows = self._instance, self._plan, self._rows
        aggregates = []
        if len(rows) > 1:
            try:
                aggregates = aggregate(rows, instance.family.statistics)
            except BaseException as error:
                aggregates = aggregate(rows, ())
                aggregates.append(rows[0].failed_aggregate("statistics", skip_for(instance.name, error)))
        iterations = 0
        if self._job:
            self._job.release()
            iterations = self._driver.iterations
        return Outcome(
            rows, aggregates, self._sizes, (plan.min_time, plan.iterations is not None, iterations)
        )
