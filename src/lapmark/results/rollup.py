"""Rolls slices of GPU work up: each counts for the region that launched it, and for all its ancestors."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from lapmark.results.attribution import Attribution, Estimates, Series
from lapmark.results.intervals import Integers, sums, union_lengths
from lapmark.results.slices import Slices, levels


class Part(NamedTuple):
    """The whole benchmark (the empty path) or a region; with a `kernel`, only the slices of that name."""

    path: str
    kernel: str | None = None


class Rollup:
    def __init__(self, slices: Slices, paths: Sequence[str], region: Integers, iterations: int) -> None:
        """`region` is an index into `paths` for each slice, or -1 for work that was not timed."""
        self._slices, self._paths, self._region, self._iterations = slices, paths, region, iterations

    def _groupings(self) -> Iterator[tuple[list[Part], Integers]]:
        """Ways to divide the slices into parts. Every part occurs in just one of them."""
        names = self._slices.names
        for ancestors in [np.zeros(len(self._paths), np.int64), *levels(self._paths)]:
            region = np.append(ancestors, -1)[self._region]
            regions, group = _numbered(region, region >= 0)
            yield [Part(self._paths[each]) for each in regions], group
            pairs, group = _numbered(region * len(names) + self._slices.name, region >= 0)
            yield [Part(self._paths[each // len(names)], names[each % len(names)]) for each in pairs], group

    def times(self, per_second: float) -> dict[str, dict[str, Any]]:
        """By path: the GPU time and the GPU wall time per iteration, and the kernels, longest first."""
        scale, found = per_second / 1e9, dict[str, dict[str, Any]]()
        for parts, group in self._groupings():
            slices, group = self._slices.where(group >= 0), group[group >= 0]
            lengths, longest = slices.end - slices.start, np.zeros(len(parts), np.int64)
            np.maximum.at(longest, group, lengths)
            counts, totals = np.bincount(group), sums(lengths, group, len(parts)) * scale
            walls = union_lengths(slices.start, slices.end, group, len(parts)) * scale
            for index in np.argsort(-totals, kind="stable"):
                (path, kernel), count, total = parts[index], int(counts[index]), float(totals[index])
                each = total / self._iterations
                if kernel is None:
                    wall = float(walls[index]) / self._iterations
                    found[path] = {"gpu_time": each, "gpu_wall_time": wall, "kernels": []}
                    continue
                line = {"name": kernel, "count": count, "total": total, "mean": total / count}
                share = each / found[path]["gpu_time"] if each else 0.0
                line |= {"max": int(longest[index]) * scale, "per_iteration": each, "share": share}
                found[path]["kernels"].append(line)
        return found

    def estimates(self, series: Series, device: int) -> dict[Part, dict[str, float]]:
        """What each part caused of a counter of `device`. Parts that no sample touches are left out."""
        is_here = self._slices.device == device
        attribution = Attribution(self._slices.start[is_here], self._slices.end[is_here], series)
        found = {}
        for parts, group in self._groupings():
            estimates = attribution.by_group(group[is_here], len(parts))
            for index, part in enumerate(parts):
                if entry := _entry(estimates, index, series, self._iterations):
                    found[part] = entry
        return found


def estimate_during(start: Integers, end: Integers, series: Series, iterations: int) -> dict[str, float]:
    """The counter over these stretches of time, whatever ran in them. Empty if no sample touches them."""
    return _entry(Attribution(start, end, series).by_group(np.zeros_like(start), 1), 0, series, iterations)


def _numbered(keys: Integers, is_wanted: np.ndarray) -> tuple[Integers, Integers]:
    """The distinct wanted keys, and each key's index among them, or -1."""
    group = np.full(len(keys), -1)
    distinct, group[is_wanted] = np.unique(keys[is_wanted], return_inverse=True)
    return distinct, group


def _entry(estimates: Estimates, index: int, series: Series, iterations: int) -> dict[str, float]:
    divisor = 1 if series.is_level else iterations
    estimate, lower, upper = (float(values[index]) / divisor for values in estimates[:3])
    whole = int(estimates.whole_samples[index])
    entry = {"estimate": estimate, "lower": lower, "upper": upper, "whole_samples": whole}
    return {} if math.isnan(estimate) else entry
