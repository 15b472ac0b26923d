"""What a simulation cannot show. The margins are wide: the scoreboard measures, these only guard."""

import json
import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from pytest import approx
from timed import codes, run_body, time_loop

import lapmark

pytestmark = [pytest.mark.gpu, pytest.mark.filterwarnings("default")]

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def workloads():
    for framework in ("cupy", "torch"):
        pytest.importorskip(framework)
    return runpy.run_path(str(ROOT / "benchmarks" / "workloads.py"))


@pytest.mark.parametrize(
    "name", ["spin100", "side_stream", "four_streams", "fresh_stream", "per_thread_stream", "graph"]
)
def test_work_on_any_stream_is_timed_whole(workloads, name):
    call = workloads["ready"](name)
    with lapmark.cuda.EventTimer() as timer:
        call()
    assert (lapmark.measure(call).mean, timer.elapsed) == approx((105e-6, 105e-6), abs=15e-6)


def test_the_current_stream_of_pytorch_or_cupy_is_used_and_a_given_one_too(workloads):
    cupy, torch, spin = workloads["cp"], workloads["torch"], workloads["spin"]
    with cupy.cuda.Stream(non_blocking=True) as stream:
        assert lapmark.cuda.streams.locate(None).stream == stream.ptr
    with torch.cuda.stream(torch_stream := torch.cuda.Stream()):
        assert lapmark.cuda.streams.locate(None).stream == torch_stream.cuda_stream
    for given in (stream, stream.ptr):
        assert lapmark.measure(lambda: spin(20, stream), stream=given).mean == approx(21.5e-6, abs=2e-6)


@pytest.mark.parametrize("non_blocking", [False, True])
def test_passes_on_fresh_streams_do_not_hide_each_other(workloads, non_blocking):
    cupy, spin = workloads["cp"], workloads["spin"]
    assert lapmark.measure(lambda: spin(4, cupy.cuda.Stream(non_blocking=non_blocking))).mean > 4e-6


@pytest.mark.parametrize("name", ["jax_step", "jax_product"])
def test_jax_is_timed_without_its_callback(workloads, name):
    pytest.importorskip("jax")
    call = workloads["ready"](name)
    assert lapmark.measure(call).mean == approx(lapmark.measure(call, "kernel").mean, rel=0.1)


@pytest.mark.parametrize("streams, microseconds", [(1, 2), (16, 100)])
def test_side_streams_are_not_taken_for_jax(workloads, streams, microseconds):
    pytest.importorskip("jax")
    workloads["ready"]("jax_step")
    sides = [workloads["cp"].cuda.Stream(non_blocking=True) for _ in range(streams)]
    timing = lapmark.measure(lambda: [workloads["spin"](microseconds, side) for side in sides * 2])
    assert timing.mean * 1e6 == approx(2 * microseconds + 15, abs=15)


def test_a_small_copy_reads_the_same_each_time(workloads):
    call = workloads["ready"]("small_copy")
    busy = lapmark.measure(call, "kernel").mean
    assert [lapmark.measure(call).mean for _ in range(10)] == approx([busy] * 10, abs=2e-6)


@pytest.mark.parametrize("name", ["item", "launches5000", "waits_every_20th"])
def test_a_body_that_waits_for_the_gpu_gets_a_result_and_a_note(workloads, name):
    timing = lapmark.measure(workloads["ready"](name))
    assert timing.mean > 10e-6 and "not_blocked" in [note.code for note in timing.notes]


def test_a_kernel_compiled_late_leaves_the_result_blocked(workloads):
    late = workloads["cp"].RawKernel('extern "C" __global__ void late() {}', "late")
    row = time_loop(lambda state: (state.iterations == 20 and late((1,), (1,), ()), workloads["spin"](20)))
    assert row.details["blocked"] and row.real_time == approx(21.5, abs=2)


@pytest.mark.parametrize("cache", ["warm", "cold"])
def test_paused_work_is_left_out(workloads, cache):
    def work(state):
        with state.paused():
            workloads["spin"](300)
        workloads["spin"](20)

    assert time_loop(work, cache=cache).real_time == approx(21.5, abs=2)


def test_a_cold_cache_is_slower(workloads):
    call = workloads["ready"]("add1M")
    assert lapmark.measure(call, cache="cold").mean > 1.2 * lapmark.measure(call).mean


def test_a_host_function_is_recognised_and_the_host_timer_waits(workloads):
    assert lapmark.measure(lambda: workloads["busy_host"](50)).timer == "host"
    assert lapmark.measure(workloads["ready"]("spin100"), "host").mean == approx(105e-6, abs=10e-6)


def test_host_time_that_leaves_the_gpu_busy_is_noted(workloads):
    assert codes(time_loop(lambda state: workloads["spin"](1000), lambda each: each.iterations(5))) == [
        "gpu_left_busy"
    ]


@pytest.mark.parametrize("framework", ["cp", "torch"])
def test_memory_includes_the_peak_of_the_pool(workloads, framework):
    module = workloads[framework]
    options = {"device": "cuda"} if framework == "torch" else {}

    def body(state):
        for _ in state:
            module.ones(1 << 20, dtype=module.float32, **options)

    assert run_body(body, memory=True)[0].details["gpu_max_bytes_used"] == 4 << 20


def rows_of(*paths, **variables):
    command = [sys.executable, "-m", "lapmark", "run", *paths, "--benchmark_format=json"]
    environment = {**os.environ, "XLA_PYTHON_CLIENT_PREALLOCATE": "false", **variables}
    return json.loads(subprocess.check_output(command, env=environment))["benchmarks"]


def test_every_gpu_example_runs_blocked():
    for framework in ("cupy", "torch", "triton", "jax", "cuda.core"):
        pytest.importorskip(framework)
    rows = [row for row in rows_of(ROOT / "examples" / "gpu") if row["run_type"] == "iteration"]
    assert len(rows) >= 18 and all(row["real_time"] > 1000 for row in rows if row["time_unit"] == "ns")
    assert [row["name"] for row in rows if not row.get("lapmark", {}).get("blocked", True)] == []


def test_synchronous_launches_are_measured_unblocked():
    pytest.importorskip("cupy")
    rows = rows_of(ROOT / "examples" / "quickstart.py", "--benchmark_filter=add", CUDA_LAUNCH_BLOCKING="1")
    assert all("CUDA_LAUNCH_BLOCKING" in row["lapmark"]["notes"][0]["message"] for row in rows)
