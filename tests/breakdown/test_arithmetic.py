"""Union, roll-up and attribution against versions that walk through every nanosecond."""

import itertools
import math
import random

import numpy as np
import pytest
from pytest import approx

from lapmark.results.attribution import Attribution, Series
from lapmark.results.intervals import union_lengths
from lapmark.results.rollup import Part, Rollup
from lapmark.results.slices import BusyTally, RegionLog, Slices

END = 60
# As large as a real clock's readings, which a double cannot hold exactly.
EPOCH = 2**60
PATHS = ["", "a", "a/b", "a/b/c", "a/d", "e", "e/b"]
NAMES = ["x", "y", "z"]
CASES = range(300)


def integers(values):
    return np.array(list(values), np.int64)


def random_intervals(generator):
    longest = generator.choice([3, 10, 40])
    starts = [generator.randrange(END) for _ in range(generator.randrange(9))]
    return [range(start, start + generator.randrange(longest)) for start in starts]


def random_samples(generator):
    edges = sorted(generator.sample(range(END), generator.randrange(2, 25)))
    kept = [range(a, b) for a, b in itertools.pairwise(edges) if generator.random() < 0.85]
    return {ticks: generator.uniform(0, 100) for ticks in kept}


def edges_of(intervals):
    return integers(each.start + EPOCH for each in intervals), integers(
        each.stop + EPOCH for each in intervals
    )


def series_of(samples, is_level):
    return Series(*edges_of(samples), np.array(list(samples.values())), is_level)


def covered(intervals):
    return set().union(*intervals)


def brute_force(mine, others, samples, is_level):
    """The estimate, its bounds, and the number of whole samples. None if no sample touches the work."""

    def share(tick):
        own = sum(tick in each for each in mine)
        return own and own / (own + sum(tick in each for each in others))

    touching = [ticks for ticks in samples if covered(mine) & set(ticks)]
    whole = [ticks for ticks in touching if set(ticks) <= covered(mine) and not covered(others) & set(ticks)]
    if not touching:
        return None
    weights = {ticks: sum(map(share, ticks)) for ticks in touching}
    if not is_level:
        estimate = sum(samples[ticks] * weights[ticks] / len(ticks) for ticks in touching)
        return estimate, sum(map(samples.get, whole)), sum(map(samples.get, touching)), len(whole)

    def mean(chosen, weight):
        return sum(samples[ticks] * weight(ticks) for ticks in chosen) / sum(map(weight, chosen))

    estimate = mean(touching, weights.get)
    bounds = [estimate, mean(whole, len), mean(touching, len)] if whole else [*map(samples.get, touching)]
    return estimate, min(bounds), max(bounds), len(whole)


def slices_of(intervals, names, launched=None):
    zeros = integers(0 for _ in intervals)
    launched = zeros if launched is None else integers(launched)
    return Slices(*edges_of(intervals), zeros, zeros, integers(names), launched, zeros, NAMES)


def test_a_union_counts_overlap_once():
    for case in CASES:
        generator = random.Random(case)
        intervals = random_intervals(generator)
        groups = [generator.randrange(3) for _ in intervals]
        expected = [
            len(covered(each for each, its in zip(intervals, groups, strict=True) if its == group))
            for group in range(3)
        ]
        assert union_lengths(*edges_of(intervals), integers(groups), 3).tolist() == expected, case


@pytest.mark.parametrize("is_level", [False, True])
def test_estimates_and_bounds_match_brute_force(is_level):
    for case in CASES:
        generator = random.Random(case)
        intervals, samples = random_intervals(generator), random_samples(generator)
        groups = [generator.randrange(-1, 3) for _ in intervals]
        found = Attribution(*edges_of(intervals), series_of(samples, is_level)).by_group(integers(groups), 3)
        for group, (estimate, lower, upper, whole) in enumerate(zip(*found, strict=True)):
            mine = [each for each, its in zip(intervals, groups, strict=True) if its == group]
            others = [each for each, its in zip(intervals, groups, strict=True) if its != group]
            if expected := brute_force(mine, others, samples, is_level):
                assert (estimate, lower, upper, whole) == approx(expected, abs=1e-9), case
                assert lower <= estimate <= upper
            else:
                assert all(map(math.isnan, (estimate, lower, upper))), case


@pytest.mark.parametrize("is_level", [False, True])
def test_a_slice_counts_for_its_region_and_all_ancestors(is_level):
    for case in CASES[:100]:
        generator = random.Random(case)
        intervals, samples = random_intervals(generator), random_samples(generator)
        regions = [generator.randrange(-1, len(PATHS)) for _ in intervals]
        names = [generator.randrange(len(NAMES)) for _ in intervals]
        rollup = Rollup(slices_of(intervals, names), PATHS, integers(regions), iterations=2)
        times, estimates = rollup.times(1e9), rollup.estimates(series_of(samples, is_level), device=0)
        for part in [Part(path, kernel) for path in PATHS for kernel in [None, *NAMES]]:
            mine, others = [], []
            for each, region, name in zip(intervals, regions, names, strict=True):
                is_inside = region >= 0 and (not part.path or f"{PATHS[region]}/".startswith(f"{part.path}/"))
                (mine if is_inside and part.kernel in (None, NAMES[name]) else others).append(each)
            check_times(times.get(part.path, {"kernels": []}), part.kernel, mine)
            expected = brute_force(mine, others, samples, is_level)
            assert (part in estimates) == bool(expected), case
            if expected:
                values = [value / (1 if is_level else 2) for value in expected[:3]]
                assert list(estimates[part].values()) == approx([*values, expected[3]], abs=1e-9), case


def check_times(found, kernel, mine):
    lengths = list(map(len, mine))
    if kernel is None:
        expected = (sum(lengths) / 2, len(covered(mine)) / 2) if mine else (None, None)
        assert (found.get("gpu_time"), found.get("gpu_wall_time")) == expected
        totals = [each["total"] for each in found["kernels"]]
        assert totals == sorted(totals, reverse=True)
    else:
        lines = [
            (each["count"], each["total"], each["max"]) for each in found["kernels"] if each["name"] == kernel
        ]
        assert lines == ([(len(mine), sum(lengths), max(lengths))] if mine else [])


def test_a_visit_lasts_as_long_as_the_union_of_what_it_launched_however_the_log_is_cut():
    for case in CASES:
        generator = random.Random(case)
        # A random walk through the tree. Each step launches work, which ends before the next 100 ns do.
        stack, nodes, visits, work = [], [0], [], []
        while len(nodes) < 20 or stack:
            work.append(
                [
                    range(100 * len(nodes) + r.start, 100 * len(nodes) + r.stop)
                    for r in random_intervals(generator)
                ]
            )
            for _, launched in stack:
                launched += work[-1]
            here = PATHS[nodes[-1]]
            children = [path for path in PATHS[1:] if path.rpartition("/")[0] == here]
            if children and (not stack or (len(nodes) < 20 and generator.random() < 0.6)):
                stack.append((generator.choice(children), []))
            else:
                visits.append(stack.pop())
            nodes.append(PATHS.index(stack[-1][0]) if stack else 0)
        tally, cut = BusyTally(), generator.randrange(1, len(nodes) - 1)
        for steps in (range(cut + 1), range(cut, len(nodes))):
            log = RegionLog(
                0, PATHS, integers(steps), integers(nodes[i] for i in steps), integers(1 for _ in steps)
            )
            launches = [(step, each) for step in steps[:-1] for each in work[step]]
            tally.add_log(
                log, slices_of([each for _, each in launches], [0] * len(launches), [s for s, _ in launches])
            )
        expected = {}
        for path, launched in visits:
            expected.setdefault(path, []).append(len(covered(launched)))
        found = {each.name: (each.count, each.total, each.max) for each in tally.times(PATHS, 1, 1e9)}
        assert found == {path: (len(each), sum(each), max(each)) for path, each in expected.items()}, case
