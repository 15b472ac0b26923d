"""`state.region`, under each clock."""

import itertools
import sys
import threading
import types

import pytest
from pytest import approx
from ranks.test_rank_protocol import on_ranks  # noqa: F401
from timed import codes, run_body, time_loop

import lapmark


def on_host(benchmark):
    return benchmark.iterations(10)


def per_iteration(row):
    return {region["name"]: region["per_iteration"] for region in row.details["regions"]}


def nested(state, work):
    with state.region("step"):
        work(5e-6)
        for seconds in (10e-6, 30e-6):
            with state.region("layer"):
                work(seconds)
    with state.region("layer"):
        work(2e-6)


def test_nested_and_repeated_regions_on_the_host(clock):
    row = time_loop(lambda state: nested(state, clock.work), on_host)
    keys = ["name", "count", "total", "mean", "max", "per_iteration"]
    expected = [
        ("step", 10, 450, 45, 45, 45),
        ("step/layer", 20, 400, 20, 30, 40),
        ("layer", 10, 20, 2, 2, 2),
    ]
    assert row.details["regions"] == [approx(dict(zip(keys, line, strict=True))) for line in expected]
    assert (row.real_time, row.details["region_clock"], row.notes) == (approx(47), "host", [])


def test_only_a_body_with_regions_is_entered_again(clock):
    entries = []

    def body(state):
        entries.append(state.name)
        for _ in state:
            if len(entries) > 1:
                with state.region("a"):
                    clock.work(1e-6 if len(entries) == 2 else 1e-3)

    assert (run_body(body, on_host)[0].details, len(entries)) == ({}, 1)
    row = run_body(body, on_host)[0]
    assert (row.real_time, per_iteration(row), len(entries)) == (approx(1), approx({"a": 1000}), 3)
    assert codes(row) == ["regions_exceed"]


def test_regions_leave_out_what_the_headline_leaves_out(clock):
    def body(state):
        with state.region("set-up"):
            clock.work(1)
        with state.region("loop"):
            for _ in state:
                with state.region("work"):
                    clock.work(3e-6)
                    with state.paused(), state.region("paused"):
                        clock.work(1)
            clock.work(1)

    assert per_iteration(run_body(body, on_host)[0]) == approx({"loop": 3, "loop/work": 3})


def test_a_pipeline_and_threads_divide_as_the_headline_does(clock):
    def body(state):
        state.pipeline_size = 5
        for _ in state:
            with state.region("a"):
                clock.work(10e-6)

    assert per_iteration(run_body(body, on_host)[0]) == approx({"a": 2})
    row = run_body(body, lambda each: on_host(each).threads(3))[0]
    assert (row.details["regions"][0]["count"], row.details["region_iterations"]) == (6, 30)


@pytest.mark.parametrize("rank", [0, 1])
def test_ranks_make_the_extra_run_together_if_rank_0_has_regions(on_ranks, clock, rank):  # noqa: F811
    def body(state):
        for _ in state:
            if state.rank == rank:
                with state.region("a"):
                    clock.work(1)

    row, _ = on_ranks(2, lapmark.BENCHMARK(body).iterations(3))
    assert (row.skip, [each["count"] for each in row.details.get("regions", ())]) == (None, [3][rank:])


def test_a_region_that_an_exception_leaves_is_counted(clock):
    def work(state):
        with pytest.raises(KeyError), state.region("a"):
            clock.work(4e-6)
            raise KeyError

    assert per_iteration(time_loop(work, on_host)) == approx({"a": 4})


def out_of_order(state):
    outer, inner = state.region("outer"), state.region("inner")
    outer.__enter__(), inner.__enter__(), outer.__exit__(None, None, None)


def from_two_threads(state):
    thread = threading.Thread(target=state.region("other").__enter__)
    thread.start(), thread.join()
    state.region("mine").__enter__()


@pytest.mark.parametrize(
    ("work", "message"),
    [
        (lambda state: state.region(3), "must be a string, not 3"),
        (lambda state: state.region("a/b").__enter__(), "cannot be named 'a/b'"),
        (lambda state: state.region("").__enter__(), "cannot be named ''"),
        (out_of_order, "must nest"),
    ],
)
def test_misuse_is_an_error(clock, work, message):
    assert message in time_loop(work, on_host).skip.message


def test_regions_of_two_threads_cannot_mix(clock):
    assert "another thread" in time_loop(from_two_threads, lambda each: each.iterations(1)).skip.message


def test_cuda_time_leaves_out_the_hosts_gaps_and_the_events(gpu, clock):
    side = gpu.new_stream()

    def work(seconds):
        clock.work(100e-6)
        gpu.launch(seconds, side if seconds == 30e-6 else 0)

    row = time_loop(lambda state: nested(state, work))
    assert per_iteration(row) == approx({"step": 47.4, "step/layer": 41.6, "layer": 2.8}, abs=0.01)
    assert (row.details["region_clock"], gpu["cupti_subscriptions"]) == ("cuda", 0)


def test_no_number_of_regions_overfills_the_launch_queue(gpu):
    def work(state):
        for _ in range(400):
            with state.region("a"):
                gpu.launch(1e-6)

    row = time_loop(work, lambda each: each.use_cuda_time().iterations(3))
    assert (per_iteration(row), gpu["timeouts"]) == (approx({"a": 720}, rel=1e-3), 0)


def test_a_stall_in_the_extra_run_starts_its_regions_again(gpu, clock):
    entries = itertools.count()

    def body(state):
        is_extra = next(entries) == 2
        for _ in state:
            with state.region("a"):
                clock.work(1 if is_extra and state.iterations == 5 else 0)
                gpu.launch(10e-6)

    (region,) = run_body(body)[0].details["regions"]
    assert (region["per_iteration"], region["max"], gpu["timeouts"]) == approx((10.8, 10.8, 1), abs=0.01)


def test_a_cold_cache_is_flushed_once_a_pass_and_not_for_each_region(gpu):
    def work(state):
        for name in ("first", "second"):
            with state.region(name):
                gpu.launch(10e-6, cold=25e-6)

    assert per_iteration(time_loop(work, cache="cold")) == approx({"first": 25.8, "second": 10.8}, abs=0.01)
    row = time_loop(work, lambda each: each.use_kernel_time("cold"))
    assert per_iteration(row) == approx({"first": 25, "second": 10})


def test_a_body_that_synchronises_still_gets_its_regions(gpu):
    def work(state):
        with state.region("a"):
            gpu.launch(100e-6)
            gpu.synchronize()

    row = time_loop(work)
    assert (per_iteration(row), codes(row)) == (approx({"a": row.real_time}, rel=0.02), ["not_blocked"])


def test_kernel_time_gives_each_visit_the_union_of_what_it_launched(gpu):
    streams = {"left": gpu.new_stream(), "right": gpu.new_stream()}

    def work(state):
        with state.region("both"):
            for name, stream in streams.items():
                with state.region(name):
                    gpu.launch(100e-6, stream)

    row = time_loop(work, lambda each: each.use_kernel_time())
    assert per_iteration(row) == approx({"both": 104, "both/left": 100, "both/right": 100})
    assert "kernels" not in row.details


@pytest.mark.parametrize("is_attached", [False, True])
def test_regions_are_nvtx_ranges_while_a_profiler_is_attached(clock, monkeypatch, is_attached):
    calls = []
    nvtx = types.SimpleNamespace(push_range=calls.append, pop_range=lambda: calls.append("pop"))
    monkeypatch.setitem(sys.modules, "nvtx", nvtx)
    monkeypatch.setenv("NVTX_INJECTION64_PATH", "profiler.so" if is_attached else "")
    time_loop(lambda state: nested(state, clock.work), lambda each: each.iterations(1))
    assert calls[2:] == is_attached * ["step", "layer", "pop", "layer", "pop", "pop", "layer", "pop"]
