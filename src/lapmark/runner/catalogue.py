"""All that must be known of a suite before its first instance runs."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from lapmark.definition.instance import Instance
from lapmark.reporters.base import Context
from lapmark.results.statistics import BUILT_IN
from lapmark.runner import machine, provenance
from lapmark.runner.instruments import countable
from lapmark.runner.planning import plan_for, repetitions_for
from lapmark.runner.settings import Settings, UsageError


class Catalogue(NamedTuple):
    # Of every shard.
    instances: Sequence[Instance]
    settings: Settings
    context: Context


def describe(instances: Sequence[Instance], settings: Settings, executable: str) -> Catalogue:
    settings = _prepared(settings)
    families = {each.family: None for each in instances}
    uses_gpu = any(
        family.gpu or (family.device is not None and settings.devices is not None) for family in families
    )
    values = machine.describe(executable, settings, uses_gpu)
    values["lapmark"] |= provenance.describe(instances, settings)
    width = max(10, *[len(instance.name) for instance in instances])
    if settings.repetitions > 1 or any((family.repetitions or 1) > 1 for family in families):
        width += 1 + max(len(each.name) for family in families for each in (*BUILT_IN, *family.statistics))
    sampled = any(plan_for(family, settings).rule for family in families)
    return Catalogue(instances, settings, Context(values, width, sampled))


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


def turns(instances: Sequence[Instance], settings: Settings) -> Iterable[Instance]:
    """Each instance once for each of its repetitions, in the order in which they run."""
    shuffles = settings.enable_random_interleaving
    # A process of its own serves an instance from its first repetition to its last.
    keeps_together = settings.isolation == "each"
    if shuffles and keeps_together:
        instances = _shuffled(instances)
    order: Iterable[Instance] = instances
    if settings.repetitions > 1 or any(each.family.repetitions for each in instances):
        order = (each for each in instances for _ in range(repetitions_for(each.family, settings)))
    return _shuffled(order) if shuffles and not keeps_together else order


def _shuffled(instances: Iterable[Instance]) -> list[Instance]:
    import random

    order = list(instances)
    random.Random().shuffle(order)
    return order
