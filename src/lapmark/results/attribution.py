"""Shares a sampled counter out among the slices of work that ran while it was sampled.

A sample counts for a slice by the part of its interval that the slice covers, split evenly among
slices that run at the same time. Two sets of samples bound that estimate: the *whole* ones, which
lie inside a group's work and touch no other, and all those that *touch* its work.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from lapmark.results.intervals import Floats, Integers, sums, union


class Series(NamedTuple):
    """One counter's samples, in order. They may leave gaps, but neither overlap nor are empty."""

    start: Integers
    end: Integers
    values: Floats
    # A level, such as a clock rate, is averaged by time. An amount, such as bytes, is summed.
    is_level: bool


class Estimates(NamedTuple):
    """By group. The three values are NaN for a group that no sample touches."""

    estimate: Floats
    lower: Floats
    upper: Floats
    whole_samples: Integers


class _Ranges(NamedTuple):
    """Runs of samples by index, the last one exclusive."""

    first: Integers
    last: Integers
    group: Integers

    def total(self, values: Floats, groups: int) -> Floats:
        running = np.append(0.0, np.cumsum(values))
        return sums(running[self.last] - running[self.first], self.group, groups)


class Attribution:
    """The slices' shares of one series. They are found once, and can then be grouped in many ways."""

    def __init__(self, start: Integers, end: Integers, series: Series) -> None:
        self._start, self._end, self._series = start, end, series
        self._lengths = (series.end - series.start).astype(np.float64)
        self._amounts = series.values * self._lengths if series.is_level else series.values
        wanted = [self._amounts, self._lengths] if series.is_level else [self._amounts]
        self._shares = _shares(start, end, series, wanted)

    def by_group(self, group: Integers, groups: int) -> Estimates:
        """`group` numbers each slice's group. A slice of group -1 is other work: it only takes its share."""
        group, size = np.where(group < 0, groups, group), groups + 1
        inside, touching = self._ranges(group)
        is_unshared = self._groups_touching(touching) == 1
        whole_samples = inside.total(is_unshared.astype(np.float64), size).astype(np.int64)
        estimate = sums(self._shares[0], group, size)
        whole, touched = inside.total(self._amounts * is_unshared, size), touching.total(self._amounts, size)
        if self._series.is_level:
            with np.errstate(invalid="ignore", divide="ignore"):
                estimate /= sums(self._shares[1], group, size)
                whole /= inside.total(self._lengths * is_unshared, size)
                touched /= touching.total(self._lengths, size)
            least, most = self._extremes(touching, whole_samples == 0)
            whole[whole_samples == 0] = np.nan
            # Unlike sums, the two means can both lie on one side of the estimate.
            lower = np.fmin.reduce([whole, touched, estimate, least])
            upper = np.fmax.reduce([whole, touched, estimate, most])
        else:
            lower, upper = np.minimum(whole, touched), touched
            estimate = np.clip(estimate, lower, upper)  # Only rounding could put it outside.
        for values in (estimate, lower, upper):
            values[sums(touching.last - touching.first, touching.group, size) == 0] = np.nan
        return Estimates(estimate[:groups], lower[:groups], upper[:groups], whole_samples[:groups])

    def _ranges(self, group: Integers) -> tuple[_Ranges, _Ranges]:
        """The samples inside each group's work, and those that touch it."""
        series, pieces = self._series, union(self._start, self._end, group)
        first = np.searchsorted(series.start, pieces.start, "left")
        last = np.maximum(np.searchsorted(series.end, pieces.end, "right"), first)
        touching = union(
            np.searchsorted(series.end, pieces.start, "right"),
            np.searchsorted(series.start, pieces.end, "left"),
            pieces.group,
        )
        return _Ranges(first, last, pieces.group), _Ranges(*touching)

    def _groups_touching(self, touching: _Ranges) -> Integers:
        size = len(self._lengths) + 1
        changes = np.bincount(touching.first, minlength=size) - np.bincount(touching.last, minlength=size)
        return np.cumsum(changes)[:-1]

    def _extremes(self, touching: _Ranges, is_wanted: np.ndarray) -> tuple[Floats, Floats]:
        """The least and the greatest sample that touches each wanted group."""
        first, last, group = (column[is_wanted[touching.group]] for column in touching)
        counts = last - first
        indices = np.arange(counts.sum()) + np.repeat(last - np.cumsum(counts), counts)
        least, most = np.full((2, len(is_wanted)), np.nan)
        np.fmin.at(least, np.repeat(group, counts), self._series.values[indices])
        np.fmax.at(most, np.repeat(group, counts), self._series.values[indices])
        return least, most


def _shares(start: Integers, end: Integers, series: Series, wanted: list[Floats]) -> list[Floats]:
    """Each slice's share of each array of amounts, one amount a sample."""
    count = len(start)
    if not count or not len(series.start):
        return [np.zeros(count) for _ in wanted]
    edges = np.concatenate([start, end])
    order = np.argsort(edges, kind="stable")
    edges = edges[order]
    running_slices = np.cumsum(np.where(order < count, 1, -1))[:-1]
    weights = (running_slices > 0) / np.maximum(running_slices, 1)
    sample = np.maximum(np.searchsorted(series.start, edges, "right") - 1, 0)
    elapsed = np.clip((edges - series.start[sample]) / (series.end - series.start)[sample], 0, 1)
    shares = []
    for amounts in wanted:
        so_far = np.append(0.0, np.cumsum(amounts))[sample] + elapsed * amounts[sample]
        # What a slice that ran from the beginning would have been given by each edge.
        given = np.empty(2 * count)
        given[order] = np.append(0.0, np.cumsum(np.diff(so_far) * weights))
        shares.append(given[count:] - given[:count])
    return shares
