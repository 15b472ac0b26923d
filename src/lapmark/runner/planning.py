"""Weighs a family's options against the flags. An option wins, except over a fixed count or a dry run."""

from __future__ import annotations

from lapmark.definition.family import Family
from lapmark.definition.stop_rules import DEFAULT_MIN_TIME, MinTime, RelativeDeviation, StopRule, make_rule
from lapmark.runner.settings import Settings
from lapmark.timing.plan import Plan


def plan_for(family: Family, settings: Settings) -> Plan:
    flag = settings.min_time
    count = 1 if settings.dry_run else family.iterations or (flag if isinstance(flag, int) else None)
    min_time = family.min_time or (flag if isinstance(flag, float) else None)
    rule: StopRule | None = family.stop_rule or make_rule(
        settings.stop or ("precision" if family.gpu and min_time is None else "min_time")
    )
    if min_time is None:
        min_time = DEFAULT_MIN_TIME if isinstance(rule, MinTime | RelativeDeviation) else 0.0
    if not family.gpu and (count or isinstance(rule, MinTime)):
        rule = None
    return Plan(
        iterations=count,
        min_time=min_time,
        max_time=family.max_time or settings.max_time or max(5.0, 10 * min_time),
        rule=rule,
        warmup_time=0.0 if settings.dry_run else family.min_warmup_time or settings.min_warmup_time,
        warmup_passes=0 if settings.dry_run else family.warmup_passes,
        warmup_max_time=family.warmup_max_time,
        dry_run=settings.dry_run,
    )


def repetitions_for(family: Family, settings: Settings) -> int:
    return 1 if settings.dry_run else family.repetitions or settings.repetitions


def aggregates_only(family: Family, settings: Settings) -> tuple[bool, bool]:
    """Whether the display, and whether the file, leave out the repetitions."""
    in_file = settings.report_aggregates_only
    return family.aggregates_only or (in_file or settings.display_aggregates_only, in_file)
