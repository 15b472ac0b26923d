"""The host queues a span while the GPU runs the one before it, where that changes nothing."""

import itertools

import pytest
from pytest import approx
from timed import run_body, time_loop

import lapmark


def test_the_gpu_is_kept_busy_and_no_span_is_wasted(sim):
    was_busy = []
    # A span has queued its blocking kernel and its start event by then.
    row = time_loop(lambda state: (was_busy.append(sim["unfinished"] > 2), sim.launch(100e-6)))
    assert row.details["samples"] == approx([100.8] * 32, abs=0.01)
    assert (row.iterations, sum(was_busy), row.cpu_time) == (33, 30, approx(4))


def test_samples_keep_their_order(sim):
    times = itertools.count(100)
    row = time_loop(
        lambda state: sim.launch(next(times) * 1e-6),
        lambda each: each.use_cuda_time().stop("samples", count=20),
    )
    first = row.details["samples"][0]
    assert row.details["samples"] == approx([first + index for index in range(20)], abs=0.01)


@pytest.mark.parametrize(
    ("options", "on_side_stream"), [({"block": False}, False), ({"cache": "cold"}, False), ({}, True)]
)
def test_a_span_that_it_would_disturb_is_queued_on_an_idle_gpu(sim, options, on_side_stream):
    stream, queued = sim.new_stream() if on_side_stream else 0, []
    time_loop(
        lambda state: (queued.append(sim["unfinished"]), sim.launch(900e-6, stream)),
        lambda each: each.use_cuda_time(**options),
    )
    assert max(queued) <= 3  # A flush, the blocking kernel and the start event.


def test_a_pause_that_comes_late_finds_the_gpu_idle(sim):
    unfinished = []

    def work(state):
        sim.launch(100e-6)
        if state.iterations % 7 == 0:
            with state.paused():
                unfinished.append(sim["unfinished"])

    assert time_loop(work).real_time == approx(100.8, abs=0.01)
    assert unfinished == [0] * 4


def test_a_users_rule_is_asked_after_every_sample_from_its_minimum_on(sim):
    class Asked(lapmark.StopRule):
        min_samples = 6

        def should_stop(self, samples):
            counts.append(samples.count)
            return samples.count == 9

    counts = []
    row = time_loop(lambda state: sim.launch(100e-6), lambda each: each.use_cuda_time().stop(Asked()))
    assert (counts, row.iterations) == ([6, 7, 8, 9], 10)


def test_max_time_is_kept(sim, clock):
    row = time_loop(
        lambda state: sim.launch(500e-6),
        lambda each: each.use_cuda_time().stop("samples", count=10**6).max_time(0.02),
    )
    assert row.details["stop_reason"] == "max_time" and clock.elapsed < 0.025


def test_an_error_with_a_span_pending_leaves_nothing_for_the_next_benchmark(sim):
    def body(state):
        for _ in state:
            sim.launch(100e-6)
            if state.iterations == 12:
                raise ValueError("late")

    assert run_body(body)[0].skip == ("ValueError: late", True)
    assert (sim["holds"], sim["unfinished"], sim["timeouts"]) == (0, 0, 0)


def test_a_spoiled_batch_restarts_the_samples_at_once(sim):
    def work(state):
        sim.launch(200e-6)
        if state.iterations == 10:
            with state.paused(), lapmark.cuda.EventTimer():
                sim.synchronize()

    row = time_loop(work, lambda each: each.use_cuda_time().stop("samples", count=200))
    assert (len(row.details["samples"]), row.iterations) == (200, approx(211, abs=1))
