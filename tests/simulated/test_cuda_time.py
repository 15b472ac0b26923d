"""A simulated kernel occupies its stream for its own time and a gap of 0.8 us."""

import itertools
import types

import pytest
from pytest import approx
from simulator import PEAK_BYTES_PER_SECOND
from timed import codes, run_body, time_loop

import lapmark
from lapmark import _cuda
from lapmark.cuda import nvml
from lapmark.cuda.device import Device


@pytest.mark.parametrize("microseconds", [10, 100, 5000])
def test_a_kernel_reads_its_time_on_the_stream_with_no_notes(sim, microseconds):
    row = time_loop(lambda state: sim.launch(microseconds * 1e-6))
    assert row.name == "body/cuda_time"
    assert row.real_time == approx(microseconds + 0.8, abs=0.002)
    assert row.cpu_time == approx(4)
    assert row.details["blocked"] and row.details["stop_reason"] == "precision"
    assert codes(row) == []


def test_slow_python_does_not_count_but_is_noted(sim, clock):
    row = time_loop(lambda state: (clock.work(200e-6), sim.launch(10e-6)))
    assert (row.real_time, row.cpu_time) == approx((10.8, 204), abs=0.002)
    assert codes(row) == ["launch_bound"]


def test_a_very_slow_host_is_still_hidden(sim, clock):
    row = time_loop(lambda state: (clock.work(0.3), sim.launch(1e-3)))
    assert row.real_time == approx(1000.8, abs=0.01)


def test_a_result_takes_a_few_milliseconds(sim, clock):
    time_loop(lambda state: sim.launch(10e-6))
    assert clock.elapsed < 0.003


def test_rates_are_right_although_not_every_pass_is_sampled(sim):
    def body(state):
        moved = 0
        for _ in state:
            sim.launch(9.2e-6)
            moved += 5000
        state.bytes_processed = moved

    [row] = run_body(body)
    assert row.counters["bytes_per_second"] == approx(5000 / 10e-6, rel=1e-4)
    assert row.details["peak_bandwidth_share"] == approx(5e8 / PEAK_BYTES_PER_SECOND, rel=1e-4)


def test_bandwidth_above_the_peak_is_noted(sim):
    def body(state):
        for _ in state:
            sim.launch(10e-6)
        state.bytes_processed = state.iterations * 10**8

    assert codes(run_body(body)[0]) == ["above_peak"]


def test_a_fixed_count_is_exact(sim):
    passes = []
    row = time_loop(
        lambda state: (passes.append(state.max_iterations), sim.launch(10e-6)),
        lambda benchmark: benchmark.use_cuda_time().iterations(25),
    )
    assert (row.iterations, set(passes), row.details["stop_reason"]) == (25, {25}, "iterations")


def test_a_pipeline_reads_one_launch_and_meets_min_time_with_all_of_them(sim):
    def body(state):
        state.pipeline_size = 64
        for _ in state:
            for _ in range(64):
                sim.launch(2e-6)

    [row] = run_body(body, lambda benchmark: benchmark.use_cuda_time().min_time(0.01))
    assert row.real_time == approx(2.8, abs=0.001)
    assert 0.01 <= row.real_seconds * row.iterations < 0.011


@pytest.mark.parametrize("blocking", [False, True])
def test_work_on_a_side_stream_is_timed(sim, blocking):
    side = sim.new_stream(blocking)
    assert time_loop(lambda state: sim.launch(7e-6, side)).real_time == approx(7.8, abs=0.01)


def test_streams_that_overlap_within_a_pass_count_once(sim):
    streams = [sim.new_stream() for _ in range(4)]
    row = time_loop(lambda state: [sim.launch(100e-6, stream) for stream in streams])
    assert row.real_time == approx(100.8, abs=0.01)


def test_a_side_stream_used_now_and_then_is_in_the_mean(sim):
    side, calls = sim.new_stream(), itertools.count(1)
    row = time_loop(lambda state: sim.launch(1e-3, side) if next(calls) % 20 == 0 else sim.launch(100e-6))
    assert row.real_time == approx(145.8, rel=0.03)


def test_set_up_work_still_in_flight_is_not_charged(sim):
    def body(state):
        sim.launch(5e-3, sim.new_stream())
        for _ in state:
            sim.launch(2e-3)

    assert run_body(body)[0].details["max"] == approx(2000.8, abs=0.01)


def test_a_given_stream_decides_the_device(sim):
    sim["devices"] = 2
    sim.use_device(1)
    handle = sim.new_stream()
    sim.use_device(0)
    stream = types.SimpleNamespace(__cuda_stream__=lambda: (0, handle))
    row = time_loop(lambda state: sim.launch(10e-6, handle), lambda each: each.use_cuda_time(stream=stream))
    assert (row.real_time, row.details["device_index"]) == (approx(10.8, abs=0.01), 1)
    assert sim["current_device"] == 0


def test_work_on_a_device_that_is_not_current_is_found(sim):
    sim["devices"] = 2
    sim.use_device(1)
    elsewhere = sim.new_stream()
    sim.use_device(0)
    row = time_loop(lambda state: sim.launch(10e-6, elsewhere))
    assert (row.real_time, row.details["device_index"]) == (approx(10.8, abs=0.01), 1)


def test_a_context_that_is_not_the_primary_one_is_refused(sim):
    sim.use_own_context()
    assert "primary" in time_loop(lambda state: sim.launch(10e-6)).skip.message


def test_a_body_with_no_gpu_work_reads_zero_at_once_and_says_so(sim, clock):
    row = time_loop(lambda state: clock.work(1e-6))
    assert (row.real_time, codes(row), row.details["stop_reason"]) == (0, ["no_gpu_work"], "undefined_noise")
    assert "noise" not in row.details


def test_an_empty_kernel_is_near_the_floor(sim):
    assert "near_floor" in codes(time_loop(lambda state: sim.launch(0.7e-6)))


def test_a_cold_cache_is_flushed_outside_every_span_into_one_buffer(sim):
    def work(state):
        sim.launch(10e-6, cold=25e-6)

    assert time_loop(work).real_time == approx(10.8, abs=0.01)
    assert sim["buffers"] == 0
    rows = time_loop(work, lambda each: each.use_cuda_time(cache="cold")), time_loop(work, cache="cold")
    for row in rows:
        assert (row.name, row.real_time) == ("body/cache:cold/cuda_time", approx(25.8, abs=0.01))
    assert sim["buffers"] == 1


@pytest.mark.parametrize(("cache", "expected"), [("warm", 10.8), ("cold", 25.8)])
def test_paused_work_is_left_out_on_any_stream(sim, cache, expected):
    side = sim.new_stream()

    def work(state):
        with state.paused():
            sim.launch(300e-6)
            sim.launch(500e-6, side)
        sim.launch(10e-6, cold=25e-6)

    assert time_loop(work, cache=cache).real_time == approx(expected, abs=0.01)


def test_a_cold_pipeline_is_an_error(sim):
    def body(state):
        while state.keep_running_batch(4):
            sim.launch(10e-6)

    assert "cold" in run_body(body, cache="cold")[0].skip.message


def test_a_dry_run_makes_one_pass_with_none_of_our_kernels(sim):
    passes = []
    row = time_loop(lambda state: passes.append(sim.launch(10e-6)), dry_run=True, cache="cold")
    assert (len(passes), row.skip) == (1, None)
    assert (sim["lapmark_block"], sim["lapmark_flush"], sim["lapmark_empty"]) == (0, 0, 0)


def test_the_host_clock_waits_for_the_gpu(sim):
    row = time_loop(lambda state: sim.launch(100e-6), lambda each: each.use_cuda_time(clock="host"))
    assert (row.real_time, row.details["clock"], codes(row)) == (approx(101.5, abs=0.5), "host", [])


def test_the_host_clock_is_picked_where_the_driver_batches_launches(sim, monkeypatch):
    monkeypatch.setattr(Device, "batches_launches", True)
    row = time_loop(lambda state: sim.launch(100e-6))
    assert (row.details["clock"], codes(row)) == ("host", ["host_clock"])


@pytest.mark.parametrize("also_on_own_stream", [False, True])
def test_an_old_driver_falls_back_to_the_host_clock_only_when_work_escapes(
    sim, monkeypatch, also_on_own_stream
):
    monkeypatch.setattr(_cuda, "has_context_events", lambda: False)
    side = sim.new_stream()
    assert time_loop(lambda state: sim.launch(10e-6)).details["clock"] == "events"
    row = time_loop(lambda state: (sim.launch(100e-6, side), also_on_own_stream and sim.launch(5e-6)))
    assert (row.real_time, codes(row)) == (approx(101.5, abs=1), ["host_clock"])


def test_throttling_is_noted_with_the_clock_and_the_samples_are_kept(sim, monkeypatch):
    monkeypatch.setattr(nvml, "clock_event_reasons", lambda device: 0x4)
    monkeypatch.setattr(nvml, "sm_megahertz", lambda device: 1500)
    row = time_loop(lambda state: sim.launch(10e-6))
    assert row.notes == [("throttled", "throttled (power cap): the SM clock fell to 1500 of 2000 MHz")]
    assert row.real_time == approx(10.8, abs=0.01)


@pytest.mark.parametrize(("waits", "expected"), [(False, ["gpu_left_busy"]), (True, [])])
def test_host_time_that_leaves_the_gpu_busy_is_noted(sim, waits, expected):
    row = time_loop(
        lambda state: (sim.launch(1e-3), waits and sim.synchronize()), lambda each: each.iterations(10)
    )
    assert (codes(row), sim["unfinished"]) == (expected, 0)


def test_a_pinned_benchmark_runs_on_its_device_and_leaves_the_users_current(sim):
    sim["devices"] = 2
    row = time_loop(lambda state: sim.launch(10e-6), lambda each: each.use_cuda_time().device(1))
    assert (row.real_time, row.details["device_index"], sim["current_device"]) == (
        approx(10.8, abs=0.01),
        1,
        0,
    )
    row = time_loop(lambda state: sim.launch(10e-6), lambda each: each.use_cuda_time().device(2))
    assert row.skip == ("device(2), but this process sees only 2 GPU(s)", False)


def test_a_body_that_works_on_several_gpus_is_timed_whole_by_the_host(sim):
    sim["devices"] = 2
    sim.use_device(1)
    elsewhere = sim.new_stream()
    sim.use_device(0)
    assert time_loop(lambda state: sim.launch(10e-6)).details["blocked"]
    row = time_loop(lambda state: (sim.launch(10e-6), sim.launch(500e-6, elsewhere)))
    assert (row.real_time, codes(row)) == (approx(505, abs=6), ["host_clock"])


@pytest.mark.parametrize("microseconds", [5, 9, 15])
def test_passes_on_alternating_streams_do_not_hide_each_other(sim, microseconds):
    streams = itertools.cycle([sim.new_stream(), sim.new_stream()])
    row = time_loop(lambda state: sim.launch(microseconds * 1e-6, next(streams)))
    assert row.real_time == approx(microseconds + 0.8, abs=0.01)


def test_a_body_that_synchronises_on_one_gpu_and_works_on_another_is_timed_whole(sim):
    sim["devices"] = 2
    sim.use_device(1)
    elsewhere = sim.new_stream()
    sim.use_device(0)
    row = time_loop(lambda state: (sim.synchronize(), sim.launch(4e-3, elsewhere)))
    assert (row.real_time, codes(row)) == (approx(4005, abs=5), ["host_clock"])


def test_a_blocker_around_the_loop_is_refused(sim):
    def body(state):
        with lapmark.cuda.StreamBlocker():
            for _ in state:
                sim.launch(10e-6)

    assert "holds the stream itself" in run_body(body)[0].skip.message
