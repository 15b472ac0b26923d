import itertools

import pytest
import simulator
from faults.scripts import between, stem, three

import lapmark

ON_GPU = ".use_cuda_time()"
GPU = """
import simulator
gpu = simulator.Gpu()
gpu.use_device(0)

def good(state):
    for _ in state:
        gpu.launch(1e-5)

def illegal_access():
    gpu["sticky"] = 700
"""
STICKY = {
    "in the loop": ("for _ in state: illegal_access()", ON_GPU),
    "after the loop": (
        "good(state); gpu['launched'] += 1; gpu['launched'] == 2 and illegal_access()",
        ON_GPU,
    ),
    "in teardown": ("good(state)", ".teardown(lambda state: illegal_access())"),
    "host-timed": ("for _ in state: illegal_access()", ""),
    "after a host-timed loop": ("good(state); illegal_access()", ""),
    "before a skip": ("illegal_access(); state.skip_with_message('never mind')", ""),
}


@pytest.fixture
def on_gpu(tmp_path, libcuda):
    def make(body, options=ON_GPU, **variables):
        source = f"{GPU}\ndef fault(state):\n    {body}\nBENCHMARK(fault){options}"
        return three(tmp_path, source, simulator.environment(libcuda, **variables), ON_GPU)

    return make


@pytest.mark.parametrize("case", STICKY)
def test_a_sticky_error_lands_on_its_row_and_only_a_new_process_goes_on(case, on_gpu):
    suite = on_gpu(*STICKY[case])
    (isolated,) = between(suite.run("isolation=crash", code=1))
    before, fault, after = suite.run(code=1)
    for row in (isolated, fault):
        assert "ILLEGAL_ADDRESS" in row["error_message"] and row["real_time"] == 0
    # In real time a hiccup of the host can restart the samples.
    assert before["iterations"] >= 3 and after["skip_message"].startswith("not run")


def test_a_sticky_error_keeps_the_repetitions_before_it(on_gpu):
    suite = on_gpu(
        "good(state); gpu['runs'] += 1; gpu['runs'] == 3 and illegal_access()", f"{ON_GPU}.repetitions(3)"
    )
    first, second = between(suite.run("isolation=crash", code=1))
    assert first["real_time"] > 0 and second["error_occurred"]
    _, first, second, third, _ = suite.run(code=1)
    assert first["real_time"] > 0 and second["error_occurred"] and third["skip_message"].startswith("not run")


def test_out_of_memory_costs_one_row(on_gpu):
    suite = on_gpu("for _ in state: gpu['fail_with'], gpu['fail_at_call'] = 2, gpu['calls'] + 1")
    assert "OUT_OF_MEMORY" in between(suite.run(code=1))[0]["error_message"]


def test_an_exception_releases_the_stream_before_its_timeout(on_gpu):
    options = f"{ON_GPU}.teardown(lambda state: print('left:', gpu['holds'], gpu['unfinished']))"
    suite = on_gpu("for _ in state: gpu.launch(1e-5); 1 / (not gpu['holds'])", options)
    assert "ZeroDivision" in between(suite.run("min_time=200x", code=1))[0]["error_message"]
    assert "left: 0 0" in suite.stdout


@pytest.mark.parametrize("flag", ["isolation=none", "isolation=crash", "devices=all"])
def test_without_a_device_only_gpu_rows_are_skipped(flag, tmp_path, libcuda):
    environment = simulator.environment(libcuda, SIMULATED_DEVICES="0")
    (row,) = between(three(tmp_path, f"BENCHMARK(good){ON_GPU}", environment).run(flag))
    assert row["skip_message"] == "no CUDA device is visible"


def test_a_stuck_kernel_times_out(on_gpu):
    rows = on_gpu("for _ in state: gpu.launch(9999)").run("timeout=3s", code=1)
    assert stem(row := between(rows)[0]) == "fault" and "timed out" in row["error_message"]


@pytest.mark.parametrize("cache", ["warm", "cold"])
def test_each_driver_call_may_fail_in_turn(cache, sim, capsys):
    def body(state):
        for _ in state:
            sim.launch(50e-6)

    for name in ("first", "second"):
        lapmark.BENCHMARK(body, name).use_cuda_time(cache=cache).iterations(2).unit("us")
    errors = 0
    for call in itertools.count(1):
        simulator.forget_devices()
        sim["fail_with"], sim["fail_at_call"] = 999, sim["calls"] + call
        rows = lapmark.run().rows
        failed = [row for row in rows if row.skip]
        assert len(failed) <= 1 and all(row.skip.is_error for row in failed), call
        assert all(row.skip or row.real_time == pytest.approx(51, abs=2) for row in rows), call
        assert (sim["holds"], sim["timeouts"], sim["current_device"]) == (0, 0, 0), call
        errors += len(failed)
        if sim["calls"] < sim["fail_at_call"]:
            break
    assert errors > 50


def test_ten_thousand_measurements_leak_nothing(sim):
    def body(state):
        for _ in state:
            sim.launch(1e-5)
            assert state.range(0) % 500

    def resources_after(count):
        lapmark.clear_registered_benchmarks()
        for cache in ("warm", "cold"):
            lapmark.BENCHMARK(body).use_cuda_time(cache=cache).iterations(1).dense_range(1, count // 2)
        assert len(lapmark.run().rows) == count
        return [sim[name] for name in ("events", "buffers", "host_buffers", "modules", "holds")]

    assert resources_after(2) == resources_after(10_000)
