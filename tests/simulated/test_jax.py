"""JAX computes on a stream of its own, and follows each computation with a callback on another."""

import itertools
import sys
import types

import pytest
from pytest import approx
from timed import codes, run_body, time_loop

import lapmark


@pytest.fixture
def jax(sim, monkeypatch):
    compute, callbacks = sim.new_stream(), sim.new_stream()
    bridge = types.SimpleNamespace(backends_are_initialized=lambda: True)
    monkeypatch.setitem(sys.modules, "jax._src.xla_bridge", bridge)
    monkeypatch.setattr("lapmark.cuda.streams._ask_jax", lambda index: compute)

    def call(seconds, callback=100e-6):
        sim.launch(0.45e-6)  # On a real card each call takes 1.25 us of the default stream.
        sim.launch(seconds, compute)
        sim.launch(callback, callbacks)

    return call


@pytest.mark.parametrize("microseconds", [5, 30, 150])
def test_the_callback_is_left_out(jax, microseconds):
    row = time_loop(lambda state: jax(microseconds * 1e-6, callback=microseconds * 1.8e-6))
    assert row.real_time == approx(microseconds + 0.8, abs=0.01)


def test_a_callback_that_is_late_now_and_then_is_left_out(jax):
    callbacks = itertools.cycle([100e-6] * 20 + [600e-6])
    row = time_loop(lambda state: jax(60e-6, next(callbacks)))
    assert (row.real_time, codes(row)) == (approx(60.8, abs=0.01), [])


def test_timers_made_in_each_pass_share_what_is_known_of_the_callback(sim, jax):
    callbacks = itertools.cycle([100e-6] * 9 + [2e-3])

    def body(state):
        for _ in state:
            with lapmark.cuda.EventTimer() as other:
                sim.launch(20e-6)
            with lapmark.cuda.EventTimer() as timer:
                jax(60e-6, next(callbacks))
            state.set_iteration_time(other.elapsed + timer.elapsed)

    [row] = run_body(body, lambda each: each.use_manual_time().iterations(100))
    assert (row.real_time, codes(row)) == (approx(81.6, abs=1.5), [])


def test_work_on_a_side_stream_that_could_be_the_callback_is_noted(sim, jax):
    side = sim.new_stream()
    assert codes(time_loop(lambda state: (jax(20e-6, 50e-6), sim.launch(300e-6, side)))) == [
        "jax_stream_only"
    ]


def test_longer_work_on_the_current_stream_counts_without_the_callback(sim, jax):
    row = time_loop(lambda state: (jax(60e-6, callback=350e-6), sim.launch(300e-6)))
    assert row.real_time == approx(302.05, abs=0.01)


def test_long_work_on_a_side_stream_counts_even_if_it_is_rare(sim, jax):
    side, calls = sim.new_stream(), itertools.count(1)
    row = time_loop(lambda state: (jax(100e-6), next(calls) % 20 or sim.launch(0.01, side)))
    assert row.real_time == approx(600, rel=0.1)


@pytest.mark.parametrize("turn", [1, 3])
def test_a_rare_call_of_jax_does_not_hide_overlap(sim, jax, turn):
    calls, streams = itertools.count(), itertools.cycle([sim.new_stream() for _ in range(16)])
    row = time_loop(
        lambda state: jax(60e-6) if next(calls) % 50 == turn else sim.launch(60e-6, next(streams))
    )
    assert row.real_time == approx(60.8, rel=0.03)


@pytest.mark.parametrize("microseconds", [2, 150])
def test_a_body_that_does_without_jax_reads_as_it_would_in_any_process(sim, jax, microseconds):
    side = sim.new_stream()
    with lapmark.cuda.EventTimer() as timer:
        sim.launch(microseconds * 1e-6, side)
    row = time_loop(lambda state: sim.launch(microseconds * 1e-6, side))
    assert (row.real_time, timer.elapsed * 1e6) == approx((microseconds + 0.8,) * 2, abs=0.01)
