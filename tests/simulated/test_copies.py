"""A span's first copy starts the copy engine, which takes anything up to several microseconds."""

import random

import pytest
from pytest import approx
from timed import time_loop


def copying(sim, seconds, stream=0, seed=0, start=(0, 8e-6)):
    spans, generator = set(), random.Random(seed)

    def copy(state):
        is_first = sim["lapmark_block"] not in spans
        spans.add(sim["lapmark_block"])
        sim.launch(seconds + is_first * generator.uniform(*start), stream)

    return copy


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("on_side_stream", [False, True])
@pytest.mark.parametrize("microseconds", [1, 6, 20])
def test_the_start_hardly_shows_in_a_copys_time(sim, clock, microseconds, on_side_stream, seed):
    row = time_loop(copying(sim, microseconds * 1e-6, sim.new_stream() if on_side_stream else 0, seed))
    assert row.real_time == approx(microseconds + 0.8, rel=0.025, abs=0.1)
    assert clock.elapsed < 0.025


def test_a_start_that_is_always_slow_is_drowned_too(sim):
    assert time_loop(copying(sim, 3e-6, start=(9e-6, 9e-6))).real_time == approx(3.8, abs=0.15)


def test_a_fixed_count_is_not_given_up_for_longer_spans(sim):
    row = time_loop(copying(sim, 40e-6), lambda each: each.use_cuda_time().iterations(200))
    assert row.iterations == 200


def test_passes_that_pause_are_not_batched_for_their_scatter(sim, clock):
    generator = random.Random(0)

    def work(state):
        with state.paused():
            clock.work(5e-3)
        sim.launch(generator.uniform(1e-6, 5e-6))

    assert time_loop(work).iterations < 100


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


def test_passes_that_vary_and_overlap_are_not_taken_for_copies(sim):
    durations = iter([40e-6] * 9 + [10e-6, 70e-6] * 5000)
    row = time_loop(lambda state: sim.launch(next(durations), sim.new_stream()))
    assert row.real_time == approx(40.8, rel=0.02)
