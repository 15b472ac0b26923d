"""Passes that take streams of their own must not hide behind each other."""

import itertools
import random

import pytest
from pytest import approx
from timed import time_loop


@pytest.mark.parametrize("microseconds", [2.5, 10])
@pytest.mark.parametrize("blocking", [False, True])
def test_passes_on_fresh_streams_do_not_hide_each_other(sim, blocking, microseconds):
    row = time_loop(lambda state: sim.launch(microseconds * 1e-6, sim.new_stream(blocking)))
    assert row.real_time == approx(microseconds + 0.8, abs=0.01)


def test_passes_that_overlap_only_in_part_do_not_share_a_span(sim):
    streams = itertools.cycle([sim.new_stream() for _ in range(8)])
    row = time_loop(lambda state: (sim.launch(72e-6), sim.launch(90e-6, next(streams))))
    assert row.real_time == approx(90.8, abs=0.01)


def test_a_slow_lone_pass_is_not_taken_for_overlap(sim, clock):
    calls = itertools.count()
    row = time_loop(lambda state: sim.launch(22e-6 if next(calls) == 1 else 12e-6))
    assert (row.real_time, len(row.details["samples"])) == (approx(12.8, abs=0.01), 10)
    assert clock.elapsed < 0.002


def test_a_fenced_batch_leaves_out_a_pause_and_ends_with_an_error(sim):
    def work(state):
        sim.launch(5e-6, sim.new_stream())
        if state.iterations == 8:
            with state.paused():
                sim.launch(1e-3)
        if fails and state.iterations == 10:
            raise ValueError("midway")

    fails = False
    assert time_loop(work).real_time == approx(5.8, abs=0.01)
    fails = True
    assert "midway" in time_loop(work).skip.message
    assert (sim["holds"], sim["timeouts"]) == (0, 0)


def test_passes_that_vary_and_overlap_do_not_share_a_span(sim):
    durations = iter([40e-6] * 9 + [10e-6, 70e-6] * 5000)
    row = time_loop(lambda state: sim.launch(next(durations), sim.new_stream()))
    assert row.real_time == approx(40.8, rel=0.02)


@pytest.mark.parametrize("slow", [range(6), (1, 3)])
def test_slow_first_passes_do_not_clear_a_body(sim, slow):
    calls = itertools.count()
    row = time_loop(lambda state: sim.launch(40e-6 if next(calls) in slow else 10e-6, sim.new_stream()))
    assert row.real_time == approx(10.8, abs=0.01)


@pytest.mark.parametrize("seed", range(10))
def test_a_short_lone_pass_does_not_clear_a_body(sim, seed):
    generator, streams = random.Random(seed), itertools.cycle([sim.new_stream() for _ in range(32)])
    row = time_loop(lambda state: sim.launch(generator.uniform(2e-6, 20e-6), next(streams)))
    assert row.real_time == approx(11.8, rel=0.15)
