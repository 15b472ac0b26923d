"""Regions, kernels and counters on a real GPU. The margins are wide: benchmarks/breakdown.py measures."""

import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from pytest import approx
from timed import codes, run_body, time_loop

import lapmark

pytestmark = [pytest.mark.gpu, pytest.mark.filterwarnings("default")]

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
MIB = 1 << 20


@pytest.fixture(scope="module")
def workloads():
    for framework in ("cupy", "torch"):
        pytest.importorskip(framework)
    return runpy.run_path(str(BENCHMARKS / "workloads.py"))


def by_name(row):
    return {region["name"]: region for region in row.details["regions"]}


@pytest.mark.parametrize(
    ("name", "microseconds"),
    [
        ("host200_spin10", 10.5),
        *[(name, 100.5) for name in ("side_stream", "fresh_stream", "per_thread_stream", "graph")],
    ],
)
def test_kernel_time_on_any_stream(workloads, name, microseconds):
    assert lapmark.measure(workloads["ready"](name), "kernel").mean * 1e6 == approx(microseconds, abs=1.5)


@pytest.mark.parametrize("name", ["item", "pinned_copy", "training_step", "launches5000", "jax_product"])
def test_kernel_time_is_a_good_part_of_cuda_time(workloads, name):
    if name == "jax_product":
        pytest.importorskip("jax")
    call = workloads["ready"](name)
    assert 0.1 < lapmark.measure(call, "kernel").mean / lapmark.measure(call, "cuda").mean < 1.1


def test_a_cold_cache_is_slower(workloads):
    call = workloads["ready"]("add1M")
    assert 1.2 < lapmark.measure(call, "kernel", "cold").mean / lapmark.measure(call, "kernel").mean < 4


def test_a_graph_made_under_cupti_outlives_it(workloads):
    graphs = []

    def body(state):
        graphs.append(workloads["graph"]())
        for _ in state:
            with state.region("graph"):
                graphs[-1]()

    for row in run_body(body, lambda each: each.use_kernel_time(), repetitions=2)[:2]:
        assert by_name(row)["graph"]["per_iteration"] == approx(100.5, abs=1.5)
    assert [lapmark.measure(graph).mean for graph in graphs] == approx([105e-6] * len(graphs), abs=10e-6)


def test_cupti_leaves_cuda_time_as_it_was(workloads):
    call = workloads["ready"]("chain20")
    before = lapmark.measure(call, "cuda").mean
    lapmark.measure(call, "kernel")
    time_loop(lambda state: call(), kernels=True)
    assert lapmark.measure(call, "cuda").mean == approx(before, rel=0.03)


@pytest.mark.parametrize(("option", "gap"), [("use_cuda_time", 1.5), ("use_kernel_time", 0.5)])
def test_regions_leave_out_the_host(workloads, option, gap):
    spin, side = workloads["spin"], workloads["cp"].cuda.Stream(non_blocking=True)

    def work(state):
        with state.region("outer"):
            spin(10)
            workloads["busy_host"](200)
            with state.region("inner"):
                spin(30)
        with state.region("side"):
            spin(50, side)

    row = time_loop(work, lambda each: getattr(each, option)())
    times = {name: region["per_iteration"] for name, region in by_name(row).items()}
    assert times.pop("side") == approx(52, abs=4)
    assert times == approx({"outer": 40 + 2 * gap, "outer/inner": 30 + gap}, abs=1.5)


def test_overlap_counts_once_in_wall_time(workloads):
    call = workloads["on_streams"](2)()
    details = time_loop(lambda state: call(), kernels=True).details
    assert (details["gpu_time"], details["gpu_wall_time"]) == (approx(201, abs=3), approx(102, abs=4))


def test_a_backward_pass_lands_in_its_region(workloads):
    row = time_loop(runpy.run_path(str(BENCHMARKS / "breakdown.py"))["training_step"](), kernels=True)
    regions = by_name(row)
    for mark, home in (
        ("GeluCUDAKernel", "forward"),
        ("GeluBackward", "backward"),
        ("multi_tensor", "update"),
    ):
        assert [name for name, each in regions.items() if mark in str(each["kernels"])] == [home]
    assert sum(each["gpu_time"] for each in regions.values()) == approx(row.details["gpu_time"])
    assert sum(each["per_iteration"] for each in regions.values()) == approx(row.real_time, rel=0.1)


def test_the_counters_of_a_copy(workloads):
    source = workloads["torch"].randn(256 * MIB // 4, device="cuda")
    target = source.clone()

    def work(state):
        with state.region("copy"):
            target.copy_(source)
        workloads["spin"](100)

    row = time_loop(work, kernels=True, gpu_counters=["dram_read_bytes", "energy", "power"])
    assert {"energy", "power"} <= set(row.counters)
    assert row.counters["energy"] == approx(row.counters["power"] * row.real_seconds, rel=0.15)
    if "NVreg_" in str(row.notes):
        pytest.skip("no permission to read the GPU's counters")
    assert "no_gpu_counter" not in codes(row) and row.details["kernel_iterations"] > 16
    read = by_name(row)["copy"]["gpu_counters"]["dram_read_bytes"]
    assert (
        read["lower"] <= read["estimate"] == approx(256 * MIB, rel=0.03) and read["estimate"] <= read["upper"]
    )
    spin = next(kernel for kernel in row.details["kernels"] if kernel["name"] == "spin")
    assert spin["gpu_counters"]["dram_read_bytes"]["estimate"] < 5 * MIB


def test_counters_cover_a_long_pass(workloads):
    source = workloads["torch"].randn(256 * MIB // 4, device="cuda")
    target = source.clone()
    names = ["dram_read_bytes", "l2_bytes", "sm_activity", "sm__inst_executed.sum"]
    row = time_loop(lambda state: [target.copy_(source) for _ in range(500)], gpu_counters=names)
    if "NVreg_" in str(row.notes):
        pytest.skip("no permission to read the GPU's counters")
    assert row.counters.get("dram_read_bytes") == approx(500 * 256 * MIB, rel=0.03), row.notes


@pytest.mark.parametrize(("timer", "microseconds"), [("cuda", 51.5), ("kernel", 50.5)])
def test_regions_in_a_program(workloads, timer, microseconds):
    spin = workloads["spin"]
    with lapmark.Regions(timer) as regions:
        for step in range(2000):
            if step == 100:
                regions.reset()
            with regions.region("step"), regions.region("spin"):
                spin(50)
    assert [each.mean * 1e6 for each in regions.times()] == approx([microseconds] * 2, abs=2)


def test_another_profiler_is_an_error_that_names_it(workloads):
    source = """
import lapmark, torch
values = torch.ones(9, device="cuda")
with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]):
    lapmark.measure(values.sum, "kernel")
"""
    done = subprocess.run([sys.executable, "-c", source], capture_output=True, text=True)
    assert done.returncode == 1 and "another profiler has CUPTI" in done.stderr


def test_the_l2_hit_rate_is_higher_for_data_that_fits(workloads):
    def hit_rate(count):
        values = workloads["torch"].randn(count, device="cuda")
        row = time_loop(lambda state: values.sum(), gpu_counters=["l2_hit_rate", "dram_read_bytes"])
        print(row.details["gpu_counters"], row.notes)
        return row.counters["l2_hit_rate"]

    assert 0 <= hit_rate(1 << 28) < hit_rate(1 << 22) <= 1
