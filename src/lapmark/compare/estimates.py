"""How large a change is and how sure. All of it works on logarithms, where a ratio is a difference."""

from __future__ import annotations

import collections
import math
from collections.abc import Sequence
from typing import NamedTuple

from lapmark.results.instances import Readings
from lapmark.results.statistics import mean, stddev

_MISS_RATE = 0.05
# The share of rounds set aside at each end: an interrupted process is an outlier, not a small error.
_TRIM = 0.2
# The variance of the effect sizes that the sequential test mixes over. It decides only how soon
# the test can speak (here from six rounds on); the error rate holds for any value.
_MIXTURE = 4.0
# A coarse timer can give equal ratios in every round, which does not make them exact.
_LEAST_ROUND_NOISE = 0.001


class Estimate(NamedTuple):
    """Natural logarithms. Without a spread to go by, `margin` is infinite and `p_value` is None."""

    old: float
    new: float
    # Half the width of the 95 % interval of `new - old`.
    margin: float = math.inf
    p_value: float | None = None
    standard_error: float = math.inf


def _moments(readings: Readings) -> tuple[float, float]:
    """The mean of the logarithms, and the variance of that mean."""
    if readings.stddev is None:
        logs = list(map(math.log, readings.values))
        return mean(logs), stddev(logs) ** 2 / len(logs)
    # Those of a log-normal distribution with the saved mean and standard deviation.
    variance = 2 * math.log(math.hypot(1, readings.stddev / readings.values[0]))
    return math.log(readings.values[0]) - variance / 2, variance / readings.repetitions


def unpaired(sides: Sequence[tuple[Readings, Readings]], noise_floor: float) -> list[Estimate]:
    """Welch's test for each pair of sides. A side is one process, so no count of values shrinks the floor."""
    estimates: list[Estimate] = []
    degrees: dict[int, float] = {}
    for old, new in sides:
        (old_mean, old_variance), (new_mean, new_variance) = _moments(old), _moments(new)
        error = math.inf
        if min(old.repetitions, new.repetitions) > 1:
            variance = old_variance + new_variance + 2 * noise_floor**2 or 1e-30
            doubt = old_variance**2 / (old.repetitions - 1) + new_variance**2 / (new.repetitions - 1)
            degrees[len(estimates)] = variance**2 / doubt if doubt else math.inf
            error = math.sqrt(variance)
        estimates.append(Estimate(old_mean, new_mean, standard_error=error))
    if degrees:
        from scipy.stats import t as student

        scores = [abs(estimates[at].new - estimates[at].old) / estimates[at].standard_error for at in degrees]
        tails = student.sf(scores, list(degrees.values())).tolist()
        quantiles = student.isf(_MISS_RATE / 2, list(degrees.values())).tolist()
        for at, tail, quantile in zip(degrees, tails, quantiles, strict=True):
            old_mean, new_mean, _, _, error = estimates[at]
            estimates[at] = Estimate(old_mean, new_mean, quantile * error, 2 * tail, error)
    return estimates


def _trimmed(values: Sequence[float]) -> tuple[list[float], list[float]]:
    """The middle values; and all of them, with the outer ones moved in to the nearest of those."""
    cut = int(_TRIM * len(values))
    middle = sorted(values)[cut : len(values) - cut]
    return middle, [*[middle[0]] * cut, *middle, *[middle[-1]] * cut]


def paired(old: Sequence[float], new: Sequence[float]) -> Estimate:
    """A trimmed t test of the rounds' ratios, whose p-value and interval allow for a look after each round.

    The p-value is one over a likelihood ratio: of the t statistic under a normal mixture of effect sizes,
    against no effect. With no effect that ratio is a martingale, so by Ville's inequality the chance that
    it ever passes 1 / alpha is at most alpha. The interval holds the changes that this test does not reject.
    """
    logs = [(math.log(before), math.log(after)) for before, after in zip(old, new, strict=True)]
    middle, winsorised = _trimmed([after - before for before, after in logs])
    level = mean(_trimmed([(before + after) / 2 for before, after in logs])[0])
    shift, kept = mean(middle), len(middle)
    centres = (level - shift / 2, level + shift / 2)
    if kept < 2:
        return Estimate(*centres)
    spread = max(stddev(winsorised), _LEAST_ROUND_NOISE)
    error = spread * math.sqrt((len(logs) - 1) / (kept * (kept - 1)))
    width, score = 1 + kept * _MIXTURE, (shift / error) ** 2 / (kept - 1)
    log_ratio = kept / 2 * math.log((1 + score) / (1 + score / width)) - math.log(width) / 2
    bar = (width / _MISS_RATE**2) ** (1 / kept)
    margin = error * math.sqrt((kept - 1) * (bar - 1) / (1 - bar / width)) if bar < width else math.inf
    return Estimate(*centres, margin, min(1.0, math.exp(-log_ratio)), error)


def rank_p_values(sides: Sequence[tuple[Readings, Readings]]) -> list[float | None]:
    """The two-sided Mann-Whitney U test, where both sides have two values or more."""
    # One call per shape, as a call costs a millisecond. Ties change the method for a whole call.
    batches = collections.defaultdict(list)
    for at, (old, new) in enumerate(sides):
        shape = (len(old.values), len(new.values))
        if min(shape) > 1:
            batches[shape, len({*old.values, *new.values}) < sum(shape)].append(at)
    p_values: list[float | None] = [None] * len(sides)
    for batch in batches.values():
        from scipy.stats import mannwhitneyu

        olds, news = [sides[at][0].values for at in batch], [sides[at][1].values for at in batch]
        for at, p_value in zip(batch, mannwhitneyu(olds, news, axis=1).pvalue.tolist(), strict=True):
            p_values[at] = 1.0 if math.isnan(p_value) else p_value
    return p_values
