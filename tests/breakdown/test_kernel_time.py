import threading

import cuda.pathfinder
import pytest
from pytest import approx
from timed import run_body, time_loop

import lapmark


def kernel_time(benchmark):
    return benchmark.use_kernel_time()


def test_only_the_time_that_the_gpu_was_busy_counts(gpu, clock):
    def work(state):
        gpu.launch(10e-6)
        clock.work(200e-6)
        gpu.launch(3e-6, name="copy")
        gpu.synchronize()
        gpu.launch(2e-6, name="memset")

    row = time_loop(work, kernel_time)
    assert (row.name, row.real_time, row.details["clock"]) == ("body/kernel_time", approx(15), "cupti")


def test_work_of_other_threads_and_streams_counts_and_overlap_counts_once(gpu):
    first, second = gpu.new_stream(), gpu.new_stream()

    def work():
        gpu.launch(100e-6, first)
        thread = threading.Thread(target=gpu.launch, args=(100e-6, second))
        thread.start()
        thread.join()

    assert lapmark.measure(work, "kernel").mean == approx(104e-6)


def test_passes_on_streams_of_their_own_do_not_hide_each_other(gpu):
    assert lapmark.measure(lambda: gpu.launch(20e-6, gpu.new_stream()), "kernel").mean == approx(20e-6)


def test_set_up_and_paused_work_are_left_out(gpu):
    def body(state):
        gpu.launch(5e-3)
        for _ in state:
            with state.paused():
                gpu.launch(300e-6)
            gpu.launch(10e-6)

    assert run_body(body, kernel_time)[0].real_time == approx(10)


def test_a_cold_cache_is_flushed_before_each_pass_and_off_the_clock(gpu):
    assert lapmark.measure(lambda: gpu.launch(10e-6, cold=25e-6), "kernel", "cold").mean == approx(25e-6)


def test_the_blocking_kernel_is_no_work(gpu):
    def work():
        with lapmark.cuda.StreamBlocker():
            gpu.launch(10e-6)

    assert lapmark.measure(work, "kernel").mean == approx(10e-6)


def test_more_records_than_a_buffer_holds(gpu):
    timing = lapmark.measure(lambda: [gpu.launch(1e-6) for _ in range(2000)], "kernel", iterations=1)
    assert timing.mean == approx(2e-3)


def test_cupti_is_gone_before_any_other_timer_runs(gpu):
    attached = set()

    def body(state):
        for _ in state:
            attached.add((state.name, gpu["cupti_attached"]))
            gpu.launch(10e-6)

    lapmark.BENCHMARK(body, "traced").use_kernel_time()
    lapmark.BENCHMARK(body, "events").use_cuda_time()
    lapmark.run(repetitions=3, enable_random_interleaving=True)
    assert attached == {("traced", 1), ("events", 0)}


def test_cupti_is_attached_once_for_a_series_of_benchmarks_and_gone_after_it(gpu):
    rows = run_body(
        lambda state: [gpu.launch(10e-6) for _ in state],
        lambda each: each.use_kernel_time().dense_range(1, 3).repetitions(2),
    )
    assert not any(row.skip for row in rows)
    assert (gpu["cupti_subscriptions"], gpu["cupti_attached"]) == (1, 0)


def test_measure_inside_a_series_runs_without_cupti(gpu):
    attached = set()

    def body(state):
        if state.range(0) == 2:
            lapmark.measure(lambda: (attached.add(gpu["cupti_attached"]), gpu.launch(10e-6)), "cuda")
        for _ in state:
            gpu.launch(10e-6)

    rows = run_body(body, lambda each: each.use_kernel_time().dense_range(1, 2))
    assert (attached, [row.real_time for row in rows]) == ({0}, approx([10, 10]))


def test_a_dry_run_needs_no_cupti(gpu):
    row = time_loop(lambda state: gpu.launch(10e-6), kernel_time, dry_run=True, kernels=True)
    assert (row.skip, gpu["cupti_subscriptions"]) == (None, 0)


def test_no_gpu_activity_is_an_error(gpu, clock):
    row = time_loop(lambda state: clock.work(1e-6), kernel_time)
    assert row.skip.is_error and "drop use_kernel_time" in row.skip.message


@pytest.mark.parametrize(
    ("setting", "value", "advice"),
    [
        ("subscribers", 1, "torch.profiler"),
        ("dropped_records", 3, "lost 3 record"),
        ("cupti_version", 140000, "needs CUPTI 12 or 13"),
    ],
)
def test_trouble_with_cupti_is_an_error_with_advice(gpu, setting, value, advice):
    gpu[setting] = value
    with pytest.raises(RuntimeError, match=advice):
        lapmark.measure(lambda: gpu.launch(10e-6), "kernel")
    assert gpu[setting] == value


def test_a_missing_cupti_says_how_to_install_it(gpu, monkeypatch):
    def find(name):
        raise cuda.pathfinder.DynamicLibNotFoundError(name)

    monkeypatch.setattr(cuda.pathfinder, "load_nvidia_dynamic_lib", find)
    assert "pip install nvidia-cuda-cupti" in time_loop(lambda state: None, kernel_time).skip.message


def test_an_exception_in_the_body_lets_go_of_cupti(gpu):
    assert "ZeroDivisionError" in time_loop(lambda state: gpu.launch(1e-3) or 1 / 0, kernel_time).skip.message
    assert lapmark.measure(lambda: gpu.launch(10e-6), "kernel").mean == approx(10e-6)
