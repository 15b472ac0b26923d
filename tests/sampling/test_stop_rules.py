"""Sampling on the host's clock and on manual time, where every number can be scripted."""

import itertools
import random

import pytest
from pytest import approx
from timed import codes, run_body, time_loop

import lapmark


def manual_row(times, *rule, clock=None, configure=lambda benchmark: benchmark, **settings):
    times = iter(times)

    def work(state):
        seconds = next(times)
        state.set_iteration_time(seconds)
        if clock:
            clock.work(seconds)

    return time_loop(work, lambda each: configure(each.use_manual_time().stop(*rule, **settings)))


def noisy(mean, deviation, seed=1):
    generator = random.Random(seed)
    return (generator.gauss(mean, deviation) for _ in itertools.count())


def test_precision_keeps_to_the_floor_of_32_passes_however_steady_they_are(clock):
    row = manual_row(itertools.repeat(1e-4), "precision", clock=clock)
    assert (len(row.details["samples"]), row.details["stop_reason"]) == (32, "precision")


def test_the_floor_for_a_slow_body_is_three_samples(clock):
    assert len(manual_row(itertools.repeat(0.1), "precision", clock=clock).details["samples"]) == 3


@pytest.mark.parametrize("within", [0.005, 0.001])
def test_precision_mostly_lands_within_its_promise(clock, within):
    rows = [
        manual_row(noisy(1e-5, 3e-7, seed), "precision", clock=clock, within=within) for seed in range(40)
    ]
    assert sum(abs(row.real_time / 10 - 1) <= within for row in rows) >= 34


def test_precision_gives_up_when_the_interval_stops_improving(clock):
    drifting = (1e-4 * (1 + step / 500) for step in itertools.count())
    row = manual_row(drifting, "precision", clock=clock)
    assert (row.details["stop_reason"], codes(row)) == ("plateau", ["drift"])
    assert clock.elapsed < 0.1


def test_a_mean_that_stays_uncertain_is_noted(clock):
    generator = random.Random(0)
    row = manual_row(iter(lambda: 0.02 if generator.random() < 0.2 else 1e-4, None), "precision", clock=clock)
    assert codes(row) == ["imprecise"]


def test_stdrel_waits_for_min_time_and_then_for_low_noise(clock):
    row = manual_row(noisy(1e-3, 1e-6), "stdrel", clock=clock)
    assert row.details["stop_reason"] == "stdrel"
    assert len(row.details["samples"]) == approx(500, abs=2)


def test_stdrel_ends_when_the_noise_levels_off(clock):
    row = manual_row(noisy(1e-3, 1e-4), "stdrel", clock=clock, max_noise=0.01)
    assert (row.details["stop_reason"], row.details["noise"]) == ("plateau", approx(0.1, rel=0.1))


@pytest.mark.parametrize("rule", ["precision", "stdrel"])
def test_times_of_zero_end_promptly_and_have_no_noise(clock, rule):
    details = manual_row(itertools.repeat(0), rule).details
    assert (details["stop_reason"], len(details["samples"])) == ("undefined_noise", 32)
    assert "noise" not in details and "relative_iqr" not in details


def test_max_time_ends_any_rule_with_a_note(clock):
    row = manual_row(
        itertools.repeat(0.1), "samples", clock=clock, configure=lambda each: each.max_time(0.95)
    )
    assert (row.details["stop_reason"], len(row.details["samples"]), codes(row)) == (
        "max_time",
        10,
        ["max_time"],
    )


def test_a_users_rule_starts_afresh_for_each_repetition_and_names_its_reason(clock):
    class AfterFiveLooks(lapmark.StopRule):
        min_samples = 4

        def start(self):
            self.looks = 0

        def should_stop(self, samples):
            self.looks += 1
            return self.looks == 5

    def body(state):
        for _ in state:
            clock.work(2e-3)

    rows = run_body(body, lambda each: each.stop(AfterFiveLooks()).repetitions(2))[:2]
    assert [(len(row.details["samples"]), row.details["stop_reason"]) for row in rows] == [
        (8, "AfterFiveLooks")
    ] * 2


def test_a_rule_that_raises_gives_an_error_row_even_with_threads(clock):
    class Broken(lapmark.StopRule):
        def should_stop(self, samples):
            raise KeyError("broken")

    row = time_loop(lambda state: clock.work(1e-3), lambda each: each.stop(Broken()).threads(3))
    assert row.skip == ("KeyError: 'broken'", True)


def test_summaries_are_nearest_rank_and_include_the_users_statistics(clock):
    def body(state):
        for _ in state:
            clock.work(0.01)
            state.set_iteration_time([8, 1, 7, 2, 6, 3, 5, 4][state.iterations - 1] * 1e-6)

    def configure(benchmark):
        benchmark.use_manual_time().stop("samples", count=8).compute_statistics(
            "second", lambda values: values[1]
        )

    details = run_body(body, configure)[0].details
    expected = {"q1": 2, "median": 4.5, "q3": 6, "iqr": 4, "relative_iqr": 4 / 4.5, "min": 1, "max": 8}
    assert {key: details[key] for key in expected} == approx(expected)
    assert details["statistics"] == approx({"second": 1})


def test_the_flag_samples_host_time_in_batches_with_one_pilot(clock):
    entries = []

    def body(state):
        entries.append(state)
        for _ in state:
            clock.work(1e-6)

    rows = run_body(body, lambda each: each, stop="precision", repetitions=2)
    assert (len(entries), rows[0].real_time, rows[0].cpu_time) == (3, approx(1), approx(1))
    assert len(rows[0].details["samples"]) == 10 and clock.elapsed < 0.03


def test_threads_stop_together():
    counts = []

    def body(state):
        for _ in state:
            state.set_iteration_time(1e-6 * (1 + state.thread_index))
        counts.append(state.iterations)

    [row] = run_body(body, lambda each: each.use_manual_time().stop("samples", count=20).threads(3))
    assert len(set(counts[-3:])) == 1 and row.real_time == approx(2)


@pytest.mark.parametrize("rule", ["min_time", "precision"])
@pytest.mark.parametrize(("cap", "expected"), [(None, 100), (0.02, 20)])
def test_warm_up_runs_its_count_or_to_its_cap(clock, rule, cap, expected):
    counts = []

    def body(state):
        for _ in state:
            clock.work(1e-3)
        counts.append(state.iterations)

    run_body(body, lambda each: each.warmup(100, max_time=cap).stop(rule))
    assert expected <= counts[0] <= expected + (12 if cap else 2)


def test_min_warmup_time_is_spent_in_the_pilot(clock):
    row = time_loop(
        lambda state: clock.work(2e-4 if clock.elapsed < 0.1 else 1e-4),
        lambda each: each.stop("precision").min_warmup_time(0.1),
    )
    assert row.details["max"] == approx(100)
