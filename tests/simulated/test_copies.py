"""A span's first copy starts the copy engine, which takes anything up to several microseconds."""

import collections
import random

import pytest
from pytest import approx
from timed import run_body, time_loop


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


def test_repetitions_agree_whatever_the_rule(sim):
    copy = copying(sim, 3e-6, seed=1)
    rows = run_body(
        lambda state: [copy(state) for _ in state],
        lambda each: each.use_cuda_time().stop("samples").repetitions(3),
    )
    assert [row.real_time for row in rows[:3]] == approx([3.8] * 3, abs=0.1)


def test_a_body_that_cannot_queue_long_spans_goes_back_to_short_ones(sim):
    copy, queued = copying(sim, 3e-6), collections.Counter()

    def work(state):
        copy(state)
        queued[sim["lapmark_block"]] += 1
        if queued[sim["lapmark_block"]] > 20:
            sim.synchronize()

    row = time_loop(work)
    assert row.details["blocked"] and row.real_time == approx(3.8, abs=1.2)


@pytest.mark.parametrize("seed", [0, 2, 8])
def test_passes_that_pause_are_not_batched_for_their_scatter(sim, clock, seed):
    generator = random.Random(seed)

    def work(state):
        with state.paused():
            clock.work(5e-3)
        sim.launch(generator.uniform(1e-6, 5e-6))

    assert time_loop(work).iterations < 150
