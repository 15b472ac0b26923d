"""The rules that turn a pair into a verdict."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lapmark.compare.comparison import Finding, Verdict, as_change
from lapmark.compare.conditions import obstacle
from lapmark.compare.criteria import CannotCompare, Criteria, Metric
from lapmark.compare.estimates import Estimate
from lapmark.compare.pairing import Pair
from lapmark.results.instances import InstanceRows, Readings
from lapmark.results.statistics import mean


class Trial(NamedTuple):
    """A metric with finite values on both sides, waiting for its verdict."""

    name: str
    metric: Metric
    old: Readings
    new: Readings
    # Why no verdict can be given, whatever the numbers say.
    obstacle: str = ""
    note: str = ""

    @property
    def has_ratio(self) -> bool:
        return min(self.old.values) > 0 and min(self.new.values) > 0


def triage(pairs: Sequence[Pair], criteria: Criteria) -> Iterator[Finding | Trial]:
    """A trial for each metric that can be compared, and a finding for all else."""
    for pair in pairs:
        if status := _status(pair, criteria.metrics[0]):
            yield status
        elif pair.old and pair.new:
            for metric in criteria.metrics:
                if outcome := _trial(pair, metric, pair.old, pair.new):
                    yield outcome


def check_comparable(pairs: Sequence[Pair], criteria: Criteria) -> None:
    """Refuses what would otherwise pass the gate with nothing compared."""
    if any(new and new.failed and not (old and old.failed) for _, old, new in pairs):
        return
    if not any(pair.old and pair.new for pair in pairs):
        raise CannotCompare(
            f"the two sides have no benchmark in common: one has {pairs[0].name!r}, the other "
            f"{pairs[-1].name!r}; `lapmark compare benchmarksfiltered` pairs different names"
        )
    measured = [side for pair in pairs for side in (pair.old, pair.new) if side and side.measured]
    for metric in criteria.metrics:
        found = (side.readings(metric.name) for side in measured)
        if measured and not any(each and any(map(math.isfinite, each.values)) for each in found):
            known = sorted({name for side in measured if side.measured for name in side.measured.counters})
            raise CannotCompare(
                f"no benchmark has a value for {metric.name!r}; the counters are {known[:20] or 'none'}"
            )


def _status(pair: Pair, metric: Metric) -> Finding | None:
    """The finding for a pair that has failed, or lacks numbers on a side."""
    name, old, new = pair
    if new is None:
        return Finding(name, metric, Verdict.REMOVED)
    message = new.skip.message if new.skip else "the file has no time for it"
    if new.failed and not (old and old.failed):
        return Finding(name, metric, Verdict.FAILED, f"newly fails: {message}", worse=True)
    if not new.measured:
        if new.failed:
            return Finding(name, metric, Verdict.FAILED, f"failed before too: {message}")
        ran = bool(old and old.measured)
        return Finding(name, metric, Verdict.SKIPPED, f"newly skipped: {message}" if ran else message, ran)
    if old is None:
        return Finding(name, metric, Verdict.ADDED)
    if not old.measured:
        before = f"{'failed' if old.failed else 'skipped'} before: {old.skip.message}" if old.skip else ""
        return Finding(name, metric, Verdict.FIXED, before)
    return None


def _finite(readings: Readings) -> bool:
    return all(map(math.isfinite, readings.values))


def _trial(pair: Pair, metric: Metric, old: InstanceRows, new: InstanceRows) -> Finding | Trial | None:
    before, after = old.readings(metric.name), new.readings(metric.name)
    if not before or not after:
        verdict = Verdict.ADDED if after else Verdict.REMOVED
        return Finding(pair.name, metric, verdict) if before or after else None
    if not _finite(after):
        return Finding(pair.name, metric, Verdict.FAILED, "a new value is not finite", _finite(before))
    if not _finite(before):
        return Finding(pair.name, metric, Verdict.FIXED, "an old value is not finite")
    skip = new.skip or old.skip
    note = f"some repetitions {'failed' if skip.is_error else 'were skipped'}: {skip.message}" if skip else ""
    return Trial(pair.name, metric, before, after, obstacle(pair), note)


def judge(trial: Trial, estimate: Estimate | None, criteria: Criteria, tests: int) -> Finding:
    """`estimate` is None for a trial without a ratio; `tests` is the number of trials to correct for."""
    finding = Finding(trial.name, trial.metric, Verdict.INCONCLUSIVE, trial.obstacle or trial.note)
    finding.threshold = criteria.threshold_for(trial.name)
    finding.counts = (trial.old.repetitions, trial.new.repetitions)
    if estimate is None:
        return _judge_without_ratio(trial, finding, finding.threshold)
    shift, limit = estimate.new - estimate.old, math.log1p(finding.threshold)
    finding.old, finding.new, finding.change = (
        math.exp(estimate.old),
        math.exp(estimate.new),
        as_change(shift),
    )
    # Rounding must not carry a change of exactly the threshold past it.
    is_large = abs(shift) > limit + 1e-12
    finding.worse = is_large and (shift > 0) != trial.metric.higher_is_better
    if trial.obstacle:
        return finding
    finding.shift = shift
    if estimate.p_value is None:
        sides = [side for side, count in zip(("old", "new"), finding.counts, strict=True) if count < 2]
        finding.note = f"one value {'a side' if len(sides) == 2 else f'on the {sides[0]} side'}"
        return finding
    if math.isfinite(estimate.margin):
        finding.interval = (as_change(shift - estimate.margin), as_change(shift + estimate.margin))
    finding.p_value, finding.corrected_p_value = estimate.p_value, min(1.0, estimate.p_value * tests)
    if is_large and finding.corrected_p_value < criteria.alpha:
        finding.verdict = Verdict.SLOWER if finding.worse else Verdict.FASTER
    elif not is_large and abs(shift) + estimate.margin <= math.log1p(2 * finding.threshold):
        finding.verdict = Verdict.SAME
    return finding


def _judge_without_ratio(trial: Trial, finding: Finding, threshold: float) -> Finding:
    old = finding.old = mean(trial.old.values)
    new = finding.new = mean(trial.new.values)
    finding.change = (new - old) / abs(old) if old else None if new else 0.0
    finding.worse = abs(new - old) > threshold * abs(old) and (new > old) != trial.metric.higher_is_better
    if len({*trial.old.values, *trial.new.values}) == 1 and not trial.obstacle:
        finding.verdict = Verdict.SAME
    else:
        finding.note = finding.note or "values of zero or less have no ratio to test"
    return finding
