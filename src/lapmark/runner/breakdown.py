"""The extra runs that say where a repetition's time went. None of them changes its headline."""

from __future__ import annotations

from collections.abc import Sequence

from lapmark import _cuda
from lapmark.definition.family import GpuOptions
from lapmark.results.regions import RegionTime
from lapmark.results.rows import Note, Row, Skip
from lapmark.results.units import PER_SECOND, format_seconds
from lapmark.runner import instruments
from lapmark.runner.settings import Settings
from lapmark.timing.job import Job, ProbeFactory
from lapmark.timing.measurement import Measurement
from lapmark.timing.pacer import OneBatch, Pacer
from lapmark.timing.regions import Forest, times_of
from lapmark.timing.run import Run
from lapmark.timing.stages import Stage, Stages
from lapmark.timing.timers import Timer

# Enough passes to meet one that is slow now and then, or else this many seconds of them.
_PASSES, _SECONDS = 64, 0.1
# Regions that add up to more than this many times the headline need explaining.
_EXCESS = 1.25

_NOT_HELD = Note(
    "regions_not_blocked", "the regions include the GPU's waits for the host, as the stream could not be held"
)


class GaveUp(Exception):
    """The body skipped an extra run, or raised an exception in it."""

    def __init__(self, error: Skip | None) -> None:
        self.error = error


class ExtraRuns:
    """Enters the body again on behalf of a finished row."""

    def __init__(self, job: Job, settings: Settings, row: Row, headline: Measurement) -> None:
        self.job, self.settings, self.row, self.headline = job, settings, row, headline
        self.family = job.instance.family
        self.gpu: GpuOptions | None = instruments.gpu_options_for(job.instance, settings)
        self.per_second = PER_SECOND[row.time_unit]
        # Of one thread.
        self.iterations = headline.iterations // row.threads

    def run(
        self, pacer: Pacer, forest: Forest, probes: Sequence[ProbeFactory], timer: Timer | None = None
    ) -> Measurement:
        job = self.job.extra([*self.job.probes, *probes])
        job.timer, job.region_trees = timer or job.timer, forest.trees
        result = Run(job, pacer).execute()
        if result.skip:
            raise GaveUp(result.skip if result.raised else None)
        return result

    def agreed(self, wish: bool) -> bool:
        """Whether to make a run. Rank 0 decides, since all ranks must make it together."""
        return self.job.team.decide(None, lambda _: wish)

    def pass_by_pass(self, seconds: float | None = None) -> Stages:
        """One pass a batch, so that no two overlap. A fixed count of iterations is not exceeded."""
        size = (
            self.headline.samples.iterations // self.headline.samples.passes if self.headline.samples else 1
        )
        most = self.family.iterations or ((_PASSES + 2) * size if self.gpu else self.iterations)
        warming = max(0, min(2, most // size - 1)) * size
        return Stages(
            Stage(warming, _SECONDS, warming=True),
            Stage(min(_PASSES * size, most - warming), seconds or _SECONDS),
        )

    def set_regions(self, times: list[RegionTime], clock: str, iterations: int) -> None:
        row = self.row
        if not times:
            return
        regions = [each._asdict() for each in times]
        row.details.update(regions=regions, region_clock=clock, region_iterations=iterations)
        total = sum(each.per_iteration for each in times if "/" not in each.name)
        if self.family.clock != "manual_time" and total > _EXCESS * row.real_time:
            cause = "of their own cost, or noise" if clock == "host" else "their work overlaps, or of noise"
            text = f"the regions add up to {format_seconds(total / self.per_second)}, because {cause}"
            row.add_note(Note("regions_exceed", text))


def break_down(job: Job, settings: Settings, row: Row, headline: Measurement) -> Skip | None:
    """Add to `row` its regions, and what the flags ask for. Returns the error, if the body raised one."""
    runs = ExtraRuns(job, settings, row, headline)
    try:
        if job.has_regions and runs.family.clock != "kernel_time":
            _time_regions(runs)
        uses_gpu = runs.agreed(bool(runs.gpu) or _cuda.is_initialised())
        wants_gpu = settings.kernels or settings.gpu_counters or settings.trace
        if uses_gpu and (wants_gpu or runs.family.clock == "kernel_time"):
            from lapmark.runner.gpu_breakdown import observe_gpu

            observe_gpu(runs)
        elif settings.trace:
            _trace_host(runs)
    except GaveUp as reason:
        return reason.error
    return None


def _time_regions(runs: ExtraRuns) -> None:
    forest = Forest(runs.row.threads)
    if runs.gpu:
        from lapmark.cuda.region_timer import RegionTimer

        # Any fallback that the headline needed is needed here too.
        details, pacer = runs.row.details, runs.pass_by_pass()
        timer = RegionTimer(
            runs.gpu._replace(block=details["blocked"], clock=details["clock"]), forest.trees[0]
        )
        runs.run(pacer, forest, [], timer)
        if details["blocked"] and not timer.is_held:
            runs.row.add_note(_NOT_HELD)
        iterations = pacer.iterations
    else:
        iterations = runs.run(OneBatch(runs.iterations), forest, [forest.probe]).iterations
    times = times_of(forest.trees, iterations, runs.per_second)
    runs.set_regions(times, "cuda" if runs.gpu else "host", iterations)


def _trace_host(runs: ExtraRuns) -> None:
    from lapmark.runner.tracks import add_regions, logs_of, start_logs

    forest = start_logs(Forest(runs.row.threads))
    runs.run(OneBatch(min(_PASSES, runs.iterations)), forest, [forest.probe])
    add_regions(runs.row, logs_of(forest))
