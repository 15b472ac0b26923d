"""The suite loop: every selected instance is measured, and its rows go to the reporters."""

from __future__ import annotations

import dataclasses
import os
import sys
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lapmark.definition.family import Family
from lapmark.definition.instance import Instance
from lapmark.reporters.base import Context
from lapmark.reporters.preamble import preamble
from lapmark.results.statistics import BUILT_IN
from lapmark.runner import machine, outputs
from lapmark.runner.execution import Execution, Outcome
from lapmark.runner.fitting import Fits
from lapmark.runner.instruments import Managers, countable
from lapmark.runner.planning import aggregates_only, plan_for, repetitions_for
from lapmark.runner.selection import select
from lapmark.runner.settings import Settings, UsageError
from lapmark.timing.plan import Plan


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
    settings = _prepared(settings)
    plans = {family: plan_for(family, settings) for family in {each.family: None for each in instances}}
    values = machine.describe(executable, settings, uses_gpu=any(family.gpu for family in plans))
    context = Context(
        values, _name_width(instances, plans, settings), any(plan.rule for plan in plans.values())
    )
    failures: list[str] = []
    with outputs.opened(settings, own, preamble(values), failures) as reporters:
        active = [reporter for reporter in reporters if reporter]
        failed = False
        try:
            if all([reporter.report_context(context) is not False for reporter in active]):  # noqa: C419
                failed = _report(
                    _outcomes(instances, plans, settings, managers), instances, settings, reporters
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
    if settings.repetitions > 1 or any(repetitions_for(family, settings) > 1 for family in plans):
        width += 1 + max(len(each.name) for family in plans for each in (*BUILT_IN, *family.statistics))
    return width


def _outcomes(
    instances: Sequence[Instance], plans: dict[Family, Plan], settings: Settings, managers: Managers
) -> Iterator[tuple[Instance, Outcome]]:
    slots: list[Instance] | Iterator[Instance]
    slots = (each for each in instances for _ in range(repetitions_for(each.family, settings)))
    if settings.enable_random_interleaving:
        import random

        slots = list(slots)
        random.Random().shuffle(slots)
    unfinished: dict[Instance, Execution] = {}
    for instance in slots:
        execution = unfinished.pop(instance, None) or Execution(
            instance, plans[instance.family], settings, managers
        )
        if outcome := execution.repeat():
            del execution
            yield instance, outcome
        else:
            unfinished[instance] = execution


def _report(
    outcomes: Iterator[tuple[Instance, Outcome]],
    instances: Sequence[Instance],
    settings: Settings,
    reporters: outputs.Reporters,
) -> bool:
    """Pass every outcome on, and say whether any row was an error."""
    fits = Fits(instances, settings)
    failed = False
    for instance, outcome in outcomes:
        repetitions = outcome.repetitions
        aggregates = outcome.aggregates + fits.add(instance, outcome)
        errors = [row for row in repetitions + aggregates if row.skip and row.skip.is_error]
        failed = failed or bool(errors)
        for reporter, hide in zip(reporters, aggregates_only(instance.family, settings), strict=True):
            if reporter:
                reporter.report_runs_config(*outcome.config)
                # An error is never hidden, since it decides the exit code.
                shown = (
                    [row for row in errors if not row.aggregate_name]
                    if hide and outcome.aggregates
                    else repetitions
                )
                if shown:
                    reporter.report_runs(shown)
                if aggregates:
                    reporter.report_runs(aggregates)
    return failed
