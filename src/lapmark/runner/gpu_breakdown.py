"""The extra runs that watch the GPU, for kernels, counters, the trace, and regions under kernel time."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from lapmark.cuda.cupti.library import ProfilingError
from lapmark.cuda.cupti.pm_sampling import BEST_SECONDS, PmSampling
from lapmark.cuda.nvml_sampling import NvmlSampling
from lapmark.cuda.observer import Observer, Sampling
from lapmark.definition.family import gpu_options
from lapmark.results.gpu_counters import GpuCounter, gpu_counter
from lapmark.results.rollup import Part, Rollup, estimate_during
from lapmark.results.rows import Note
from lapmark.results.slices import UNTIMED, BusyTally, RegionLog, launching_regions
from lapmark.runner import tracks
from lapmark.runner.breakdown import ExtraRuns
from lapmark.timing.regions import Forest
from lapmark.timing.stages import Stage, Stages

# Seconds. NVML's energy moves every 100 ms, and the margins keep an idle GPU out of the edge samples.
_NVML_RUN, _NVML_MARGIN = 2.0, 0.3
_NO_TRACE = "no_gpu_trace"


class _Observed(NamedTuple):
    observer: Observer
    logs: list[RegionLog]
    iterations: int


def observe_gpu(runs: ExtraRuns) -> None:
    settings = runs.settings
    counters = [gpu_counter(name) for name in dict.fromkeys(settings.gpu_counters)]
    on_chip, by_nvml = (
        [each for each in counters if each.metrics],
        [each for each in counters if not each.metrics],
    )
    times_regions = runs.job.has_regions and runs.family.clock == "kernel_time"
    problems: list[str] = []
    if times_regions or settings.kernels or settings.trace or on_chip:
        with _noting_failure(runs):
            _trace(runs, on_chip, problems, times_regions=times_regions)
    can_trace = all(note.code != _NO_TRACE for note in runs.row.notes)
    if by_nvml:
        _sample_nvml(runs, by_nvml, problems)
        answered = [each for each in by_nvml if each.name in runs.row.details.get("gpu_counters", ())]
        if runs.agreed(bool(answered) and can_trace and (runs.job.has_regions or settings.kernels)):
            with _noting_failure(runs):
                _share_nvml(runs, answered)
    if problems:
        runs.row.add_note(Note("no_gpu_counter", "; ".join(problems)))
    _add_plain_counters(runs)


@contextmanager
def _noting_failure(runs: ExtraRuns) -> Iterator[None]:
    """The headline has been measured, and stands."""
    try:
        yield
    except ProfilingError as error:
        runs.row.add_note(Note(_NO_TRACE, f"the GPU's work could not be traced: {error}"))


def _observe(
    runs: ExtraRuns, pacer: Stages, sampling: Sampling | None, *, traces: bool, holds: bool = False
) -> _Observed:
    observer = Observer(pacer, (runs.gpu or gpu_options())._replace(block=holds), sampling, traces=traces)
    forest = tracks.start_logs(Forest(runs.row.threads))
    with observer.watching():
        runs.run(pacer, forest, [lambda index: observer.probe(forest.probe(index), index)])
    return _Observed(observer, tracks.logs_of(forest), pacer.iterations)


def _trace(runs: ExtraRuns, counters: list[GpuCounter], problems: list[str], *, times_regions: bool) -> None:
    row, sampling = runs.row, PmSampling(counters) if counters else None
    pacer, holds = runs.pass_by_pass(BEST_SECONDS if sampling else None), row.details.get("blocked", False)
    observer, logs, iterations = _observe(runs, pacer, sampling, traces=True, holds=holds)
    if not ((slices := observer.slices) and observer.device):
        return  # A body with manual time may have no loop.
    paths, region = launching_regions(slices, logs)
    if times_regions:
        tally = BusyTally()
        tally.add_log(logs[0], slices)
        runs.set_regions(tally.times(paths, iterations, runs.per_second), "kernel", iterations)
    rollup = Rollup(slices, paths, region, iterations)
    if runs.settings.kernels and (times := rollup.times(runs.per_second)):
        row.details["kernel_iterations"] = iterations
        for part, entry in _entries(runs).items():
            entry.update(times.get(part.path, {}))
    for counter, series in observer.series.items():
        _add_estimates(runs, counter, rollup.estimates(series, observer.device.index))
    problems += sampling.problems if sampling else []
    if unknown := np.count_nonzero((slices.launched < 0) & (region != UNTIMED)) if paths[1:] else 0:
        text = f"CUPTI did not say who launched {unknown} kernel(s), so they count for no region"
        row.add_note(Note("unknown_launch", text))
    tracks.add_regions(row, logs)
    tracks.add_slices(row, slices.where(region != UNTIMED))
    tracks.add_counters(row, observer.series)


def _long_run(runs: ExtraRuns) -> Stages:
    """The measured part is one batch, which no wait interrupts, unless the cache must be flushed."""
    headline, is_cold = runs.headline, runs.gpu is not None and runs.gpu.cache == "cold"
    pace = max(headline.real / headline.iterations, runs.row.real_seconds if runs.gpu else 0.0, 1e-9)
    # Pauses take wall time too. A GPU timer's own work is in there as well, so it is given some slack.
    pace = max(pace, headline.wall / runs.iterations / 4)
    count, margin = math.ceil(_NVML_RUN / pace), math.ceil(_NVML_MARGIN / pace)
    edge = Stage(10 * margin, _NVML_MARGIN, 1 if is_cold else math.ceil(margin / 10), warming=True)
    return Stages(edge, Stage(count, _NVML_RUN, 1 if is_cold else count), edge)


def _sample_nvml(runs: ExtraRuns, counters: list[GpuCounter], problems: list[str]) -> None:
    """Without CUPTI, which would slow the launches and so add to each iteration's energy."""
    sampling = NvmlSampling(counters)
    observer, logs, iterations = _observe(runs, _long_run(runs), sampling, traces=False)
    start, end = np.concatenate([log.spans() for log in logs], axis=1)
    for counter, series in observer.series.items():
        if entry := estimate_during(start, end, series, iterations):
            _add_estimates(runs, counter, {Part(""): entry})
        else:
            problems.append(f"NVML gave no sample of {counter.name} during the run")
    problems += sampling.problems
    tracks.add_spans(runs.row, "Long run, for NVML", logs[0])
    tracks.add_counters(runs.row, observer.series)


def _share_nvml(runs: ExtraRuns, counters: list[GpuCounter]) -> None:
    observer, logs, iterations = _observe(runs, _long_run(runs), NvmlSampling(counters), traces=True)
    assert observer.slices and observer.device
    rollup = Rollup(observer.slices, *launching_regions(observer.slices, logs), iterations)
    for counter, series in observer.series.items():
        estimates = rollup.estimates(series, observer.device.index)
        estimates.pop(Part(""), None)
        _add_estimates(runs, counter, estimates)


def _entries(runs: ExtraRuns) -> dict[Part, dict[str, Any]]:
    """The row's details, and the regions and kernels that they list so far."""
    details = runs.row.details
    entries = {Part(""): details} | {Part(region["name"]): region for region in details.get("regions", ())}
    return entries | {
        Part(part.path, kernel["name"]): kernel
        for part, entry in entries.items()
        for kernel in entry.get("kernels", ())
    }


def _add_estimates(runs: ExtraRuns, counter: GpuCounter, estimates: dict[Part, dict[str, float]]) -> None:
    for part, entry in _entries(runs).items():
        if part in estimates:
            entry.setdefault("gpu_counters", {})[counter.name] = estimates[part]


def _add_plain_counters(runs: ExtraRuns) -> None:
    row = runs.row
    for name, entry in row.details.get("gpu_counters", {}).items():
        row.counters.setdefault(name, entry["estimate"])
        row.counter_styles.setdefault(name, (gpu_counter(name).unit, gpu_counter(name).base))
    row.counters = dict(sorted(row.counters.items()))
