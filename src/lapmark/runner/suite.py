"""The suite loop: every selected instance is measured, and its rows go to the reporters."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from lapmark.definition.family import Family
from lapmark.definition.instance import Instance
from lapmark.reporters.base import Reporter
from lapmark.reporters.output import say
from lapmark.reporters.preamble import preamble
from lapmark.results.rows import Row
from lapmark.runner import outputs
from lapmark.runner.bench import Bench, Finished, benchmarking
from lapmark.runner.catalogue import Catalogue, describe, turns
from lapmark.runner.execution import Outcome
from lapmark.runner.fitting import Fits, Points, carrying
from lapmark.runner.instruments import Managers
from lapmark.runner.interrupts import Interrupts
from lapmark.runner.planning import aggregates_only, repetitions_for
from lapmark.runner.selection import own_share, select
from lapmark.runner.settings import Settings, UsageError

if TYPE_CHECKING:
    from lapmark.runner.progress import Progress

# Measures the given instances, here or in workers, and yields each as it finishes.
Measure = Callable[[Sequence[Instance], "Progress | None"], Iterator[tuple[Instance, Finished]]]


class Verdict(NamedTuple):
    instances: int
    failed: bool


def run_here(
    families: Sequence[Family],
    settings: Settings,
    executable: str,
    own: outputs.Reporters,
    managers: Managers,
    interrupts: Interrupts,
) -> Verdict:
    instances = select(families, settings)
    if settings.list_tests:
        share = own_share(instances, settings)
        return Verdict(len(share), failed=not outputs.list_names(share))
    with contextlib.ExitStack() as stack:
        stack.enter_context(benchmarking())
        world = None
        if any(family.distributed for family in families):
            from lapmark.runner.distributed import joined

            world = stack.enter_context(joined(instances, settings))
        if world and world.team.rank:
            world.follow(Bench(settings, managers))
            return Verdict(len(own_share(instances, settings)), failed=False)
        catalogue = describe(instances, settings, executable)

        def measure(
            left: Sequence[Instance], progress: Progress | None
        ) -> Iterator[tuple[Instance, Finished]]:
            bench = Bench(catalogue.settings, managers)
            for instance in turns(left, settings):
                if progress:
                    progress.starting(instance.name)
                if finished := world.lead(instance, bench) if world else bench.repeat(instance):
                    yield instance, finished

        return report(catalogue, measure, own, interrupts)


def report(catalogue: Catalogue, measure: Measure, own: outputs.Reporters, interrupts: Interrupts) -> Verdict:
    """Nothing is written until all that could refuse the run has had its say."""
    settings, context = catalogue.settings, catalogue.context
    share = left = own_share(catalogue.instances, settings)
    fits = Fits(share)
    if settings.shard:
        # Each fit also waits for the other shards, and so is left to `lapmark merge`.
        fits.unfinished.update(fits.unfinished.keys())
    needs_tidying = bool(fits.unfinished) or settings.resume or settings.devices is not None
    kept: list[Row] = []
    if settings.resume:
        from lapmark.runner.resume import resume

        kept, left = resume(settings.out, context.values, share, fits)
        if kept and os.path.isfile(settings.trace):
            raise UsageError(f"{settings.trace} would lose the kept rows' timelines; name a new trace file")
    failed = any(map(_is_error, kept))
    failures: list[str] = []
    with contextlib.ExitStack() as stack:
        interrupts.rescue = stack.close
        progress = None if own.display else _progress(len(share), left, settings)
        interrupts.deferred = True
        listeners = stack.enter_context(outputs.opened(settings, own, preamble(context.values), failures))
        try:
            if listeners.record:
                listeners.record.begin(context.values, kept, needs_tidying)
                stack.callback(listeners.record.finish, fits.unfinished)
            reporters = [listeners.display, *listeners.files, *filter(None, [listeners.trace])]
            for reporter in reversed(reporters):
                stack.callback(reporter.finalize)
            if progress:
                stack.callback(progress.erase)
            if all([reporter.report_context(context) is not False for reporter in reporters]):  # noqa: C419
                interrupts.allow()
                for instance, finished in measure(left, progress):
                    interrupts.deferred = True
                    if progress:
                        progress.finished()
                    failed |= _pass_on(instance, finished, fits, settings, listeners)
                    interrupts.allow()
        finally:
            interrupts.deferred = True
    for failure in failures:
        say(f"error: {failure}")
    interrupts.allow()
    return Verdict(len(share), failed or bool(failures))


def _progress(total: int, left: Sequence[Instance], settings: Settings) -> Progress | None:
    if not (sys.stderr and sys.stderr.isatty()):
        return None
    from lapmark.runner.progress import Progress, is_wanted

    repetitions = sum(repetitions_for(each.family, settings) for each in left)
    return Progress(total, total - len(left), repetitions) if is_wanted(settings) else None


def _pass_on(
    instance: Instance, finished: Finished, fits: Fits, settings: Settings, listeners: outputs.Listeners
) -> bool:
    """Report one instance, and say whether any of its rows is an error."""
    outcome, points = finished
    shown = filed = outcome.repetitions
    if aggregates := outcome.aggregates:
        hide_on_display, hide_in_files = aggregates_only(instance.family, settings)
        # An error is never hidden, since it decides the exit code.
        errors = list(filter(_is_error, shown))
        shown, filed = errors if hide_on_display else shown, errors if hide_in_files else filed
    saved = filed + aggregates
    if instance.family_index in fits.unfinished:
        if points:
            saved[0] = carrying(saved[0], points)
        fit = fits.add(saved[0])
        saved, aggregates = saved + fit, aggregates + fit
    # The file comes first, since the display may wait for its reader.
    if listeners.record:
        listeners.record.add(saved if listeners.record.can_tidy or settings.shard else filed + aggregates)
    if listeners.trace:
        listeners.trace.report_runs(outcome.repetitions)
    # Any JSON of a shard may be merged, also one that went into a pipe.
    points = points if settings.shard else None
    for reporter in listeners.files:
        _tell(reporter, outcome, filed, aggregates, points)
    _tell(listeners.display, outcome, shown, aggregates, points)
    return any(map(_is_error, saved))


def _is_error(row: Row) -> bool:
    return row.skip is not None and row.skip.is_error


def _tell(
    reporter: Reporter, outcome: Outcome, repetitions: list[Row], aggregates: list[Row], points: Points | None
) -> None:
    reporter.report_runs_config(*outcome.config)
    for rows in (repetitions, aggregates):
        if rows:
            reporter.report_runs([carrying(rows[0], points), *rows[1:]] if points else rows)
            points = None
