"""The host queues a span while the GPU runs the one before it, where that changes nothing."""

import itertools

import pytest
from pytest import approx
from timed import run_body, time_loop

import lapmark


def queued_at_each_spans_start(sim, work, **options):
    """How much unfinished work each span's first pass found, its blocking kernel and start event included."""
    found = {}

    def watched(state):
        found.setdefault(sim["lapmark_block"], sim["unfinished"])
        work()

    return time_loop(watched, lambda each: each.use_cuda_time(**options)), list(found.values())


def test_the_gpu_is_kept_busy_and_no_span_is_wasted(sim):
    row, queued = queued_at_each_spans_start(sim, lambda: sim.launch(60e-6))
    assert row.details["samples"] == approx([60.8] * 11, abs=0.01)
    assert (row.iterations, sum(count > 2 for count in queued), row.cpu_time) == (34, 9, approx(4))


def test_samples_keep_their_order(sim):
    times = itertools.count(20)
    row = time_loop(
        lambda state: sim.launch(next(times) * 1e-6),
        lambda each: each.use_cuda_time().stop("samples", count=15),
    )
    first = row.details["samples"][0]
    assert row.details["samples"] == approx([first + 4 * index for index in range(15)], abs=0.01)


@pytest.mark.parametrize(
    ("seconds", "cache", "on_side_stream"),
    [(200e-6, "warm", False), (60e-6, "cold", False), (60e-6, "warm", True)],
)
def test_a_span_that_it_would_disturb_is_queued_on_an_idle_gpu(sim, seconds, cache, on_side_stream):
    stream = sim.new_stream() if on_side_stream else 0
    _, queued = queued_at_each_spans_start(sim, lambda: sim.launch(seconds, stream), cache=cache)
    assert max(queued) <= 3  # A flush, the blocking kernel and the start event.


def test_a_pause_that_comes_late_finds_the_gpu_idle(sim):
    unfinished = []

    def work(state):
        sim.launch(60e-6)
        if state.iterations % 7 == 0:
            with state.paused():
                unfinished.append(sim["unfinished"])

    assert time_loop(work).real_time == approx(60.8, abs=0.01)
    assert unfinished == [0] * 4


def test_a_users_rule_is_asked_after_every_sample_from_its_minimum_on(sim):
    class Asked(lapmark.StopRule):
        min_samples = 6

        def should_stop(self, samples):
            counts.append(samples.count)
            return samples.count == 9

    counts = []
    row = time_loop(lambda state: sim.launch(60e-6), lambda each: each.use_cuda_time().stop(Asked()))
    assert (counts, row.iterations) == ([6, 7, 8, 9], 28)


def test_max_time_is_kept(sim, clock):
    row = time_loop(
        lambda state: sim.launch(60e-6),
        lambda each: each.use_cuda_time().stop("samples", count=10**6).max_time(0.02),
    )
    assert row.details["stop_reason"] == "max_time" and clock.elapsed < 0.025


def test_an_error_with_a_span_pending_leaves_nothing_for_the_next_benchmark(sim):
    def body(state):
        for _ in state:
            sim.launch(60e-6)
            if state.iterations == 12:
                raise ValueError("late")

    assert run_body(body)[0].skip == ("ValueError: late", True)
    assert (sim["holds"], sim["unfinished"], sim["timeouts"]) == (0, 0, 0)


def test_a_spoiled_batch_restarts_the_samples_at_once(sim):
    def work(state):
        sim.launch(60e-6)
        if state.iterations == 10:
            with state.paused(), lapmark.cuda.EventTimer():
                sim.synchronize()

    row = time_loop(work, lambda each: each.use_cuda_time().stop("samples", count=200))
    assert (len(row.details["samples"]), row.iterations) == (200, approx(613, abs=3))
