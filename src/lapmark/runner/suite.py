"""The suite loop: every selected instance is measured, and its rows go to the reporters."""

from __future__ import annotations

import dataclasses
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from lapmark.definition.family import Family
from lapmark.definition.instance import Instance
from lapmark.reporters.base import Context, Reporter
from lapmark.reporters.preamble import preamble
from lapmark.results.rows import Row
from lapmark.results.statistics import BUILT_IN
from lapmark.runner import machine, outputs
from lapmark.runner.execution import Execution, Outcome
from lapmark.runner.fitting import Fits
from lapmark.runner.instruments import Managers, countable
from lapmark.runner.planning import aggregates_only, plan_for, repetitions_for
from lapmark.runner.selection import select
from lapmark.runner.settings import Settings, UsageError
from lapmark.timing.plan import Plan
from lapmark.timing.team import SOLO

if TYPE_CHECKING:
    from lapmark.runner.distributed import World


class Verdict(NamedTuple):
    instances: int
    failed: bool


def run_suite(
    families: Sequence[Family],
    settings: Settings,
    executable: str,
    own: outputs.Reporters,
    managers: Managers,
) -> Verdict:
    instances = select(families, settings)
    if settings.list_tests:
        outputs.list_names(instances)
        return Verdict(len(instances), failed=False)
    if not any(family.distributed for family in families):
        return _run(instances, settings, executable, own, managers, None)
    from lapmark.runner.distributed import joined

    with joined(instances, settings) as world:
        if world and world.team.rank:
            world.follow(managers)
            return Verdict(len(instances), failed=False)
        return _run(instances, settings, executable, own, managers, world)


def _run(
    instances: Sequence[Instance],
    settings: Settings,
    executable: str,
    own: outputs.Reporters,
    managers: Managers,
    world: World | None,
) -> Verdict:
    settings = _prepared(settings)
    plans = {family: plan_for(family, settings) for family in {each.family: None for each in instances}}
    values = machine.describe(executable, settings, uses_gpu=any(family.gpu for family in plans))
    context = Context(
        values, _name_width(instances, plans, settings), any(plan.rule for plan in plans.values())
    )
    failures: list[str] = []
    with outputs.opened(settings, own, preamble(values), failures) as reporters:
        active = [reporters.display, *reporters.files]
        failed = False
        try:
            if all([reporter.report_context(context) is not False for reporter in active]):  # noqa: C419
                failed = _report(
                    _outcomes(instances, plans, settings, managers, world), instances, settings, reporters
                )
        finally:
            for reporter in active:
                reporter.finalize()
    for failure in failures:
        print(f"error: {failure}", file=sys.stderr)
    return Verdict(len(instances), failed or bool(failures))


def _prepared(settings: Settings) -> Settings:
    """The settings, fixed against a body that changes the working folder, and cut to what can be done."""
    if settings.profile:
        try:
            os.makedirs(settings.profile, exist_ok=True)
        except OSError as error:
            raise UsageError(f"cannot make the folder {settings.profile}: {error.strerror}") from None
        settings = dataclasses.replace(settings, profile=os.path.abspath(settings.profile))
    if settings.perf_counters:
        settings = dataclasses.replace(settings, perf_counters=countable(tuple(settings.perf_counters)))
    return settings


def _name_width(instances: Sequence[Instance], plans: dict[Family, Plan], settings: Settings) -> int:
    width = max(10, *[len(instance.name) for instance in instances])
    if settings.repetitions > 1 or any((family.repetitions or 1) > 1 for family in plans):
        width += 1 + max(len(each.name) for family in plans for each in (*BUILT_IN, *family.statistics))
    return width


def _outcomes(
    instances: Sequence[Instance],
    plans: dict[Family, Plan],
    settings: Settings,
    managers: Managers,
    world: World | None,
) -> Iterator[tuple[Instance, Outcome]]:
    slots: Iterable[Instance] = instances
    if settings.repetitions > 1 or any(family.repetitions for family in plans):
        slots = (each for each in instances for _ in range(repetitions_for(each.family, settings)))
    if settings.enable_random_interleaving:
        import random

        slots = list(slots)
        random.Random().shuffle(slots)
    unfinished: dict[Instance, Execution] = {}
    for instance in slots:
        ranks = world if instance.family.distributed else None
        execution = unfinished.pop(instance, None) or Execution(
            instance, plans[instance.family], settings, managers, ranks.team if ranks else SOLO
        )
        if outcome := ranks.lead(instance, execution) if ranks else execution.repeat():
            del execution
            yield instance, outcome
        else:
            unfinished[instance] = execution


def _report(
    outcomes: Iterator[tuple[Instance, Outcome]],
    instances: Sequence[Instance],
    settings: Settings,
    reporters: outputs.Listeners,
) -> bool:
    """Pass every outcome on, and say whether any row was an error."""
    fits = Fits(instances, settings)
    failed = False
    for instance, outcome in outcomes:
        aggregates = outcome.aggregates + fits.add(instance, outcome)
        for row in outcome.repetitions + aggregates:
            failed |= _is_error(row)
        hide_on_display, hide_in_files = aggregates_only(instance.family, settings)
        _tell(reporters.display, outcome, aggregates, hide_on_display)
        for reporter in reporters.files:
            _tell(reporter, outcome, aggregates, hide_in_files)
    return failed


def _is_error(row: Row) -> bool:
    return row.skip is not None and row.skip.is_error


def _tell(reporter: Reporter, outcome: Outcome, aggregates: list[Row], hide_repetitions: bool) -> None:
    reporter.report_runs_config(*outcome.config)
    repetitions = outcome.repetitions
    if hide_repetitions and outcome.aggregates:
        # An error is never hidden, since it decides the exit code.
        repetitions = list(filter(_is_error, repetitions))
    if repetitions:
        reporter.report_runs(repetitions)
    if aggregates:
        reporter.report_runs(aggregates)
