"""`Regions`, outside any benchmark."""

import gc
import subprocess
import sys
import weakref
from pathlib import Path

import pytest
from pytest import approx

import lapmark
from lapmark import Regions
from lapmark.cuda.cupti import region_kernels


def simulate(regions, work, steps):
    for _ in range(steps):
        regions.next_iteration()
        with regions.region("step"):
            for seconds in (10e-6, 30e-6):
                with regions.region("layer"):
                    work(seconds)
        with regions.region("sa\nve"):
            work(20e-6)


def microseconds(regions):
    return {each.name: each.per_iteration * 1e6 for each in regions.times()}


def test_the_table(clock):
    regions = Regions("host")
    simulate(regions, lambda seconds: clock.work(1), 2)
    regions.reset()
    simulate(regions, clock.work, 100)
    assert str(regions).splitlines() == [
        "Region (host time)  Count  Total   Mean    Max  Per iteration",
        "step                  100   4 ms  40 us  40 us          40 us",
        "  layer               200   4 ms  20 us  30 us          40 us",
        "sa\\nve                100   2 ms  20 us  20 us          20 us",
        "Total                       6 ms                        60 us",
    ]


def test_the_finished_children_of_an_open_region_are_shown(clock):
    regions = Regions("host")
    with regions.region("main"):
        with regions.region("a"):
            clock.work(1)
        assert [(each.name, each.count) for each in regions.times()] == [("main", 0), ("main/a", 1)]


def test_a_program_that_uses_the_gpu_gets_cuda_time_net_of_the_events(gpu):
    regions, side = Regions(), gpu.new_stream()
    simulate(regions, gpu.launch, 1)
    regions.reset()
    gpu.launch(5e-3)  # So that the GPU is never waiting for the host.
    simulate(regions, lambda seconds: gpu.launch(seconds, side), 10)
    assert microseconds(regions) == approx({"step": 41.6, "step/layer": 41.6, "sa\nve": 20.8}, abs=0.01)


def test_with_a_stream_other_streams_are_left_alone(gpu):
    mine, other = gpu.new_stream(), gpu.new_stream()
    regions = Regions(stream=mine)
    with regions.region("a"):
        gpu.launch(1e-3, other)
        gpu.launch(100e-6, mine)
    assert microseconds(regions) == approx({"a": 108}, abs=3)


def test_regions_do_not_wait_for_the_gpu_and_reuse_their_events(gpu, clock):
    regions = Regions("cuda")
    simulate(regions, gpu.launch, 1)
    gpu.launch(1.0)
    simulate(regions, gpu.launch, 20)
    assert clock.elapsed < 0.1
    simulate(regions, gpu.launch, 300)
    events = gpu["events"]
    simulate(regions, gpu.launch, 300)
    assert (gpu["events"], regions.times()[0].count) == (events, 621)


def test_kernel_time_is_right_across_reads_of_the_records(gpu, monkeypatch):
    monkeypatch.setattr(region_kernels, "_EDGES_BETWEEN_READS", 7)
    with Regions("kernel") as regions:
        simulate(regions, gpu.launch, 3)
        regions.reset()
        simulate(regions, gpu.launch, 10)
        with pytest.raises(RuntimeError, match="close the Regions"):
            lapmark.measure(lambda: gpu.launch(1e-6), "kernel")
    assert microseconds(regions) == approx({"step": 40, "step/layer": 40, "sa\nve": 20})
    assert [(each.count, each.max) for each in regions.times()[:2]] == [
        (10, approx(40e-6)),
        (20, approx(30e-6)),
    ]
    with pytest.raises(RuntimeError, match="after close"):
        regions.region("step")


def test_kernel_time_without_gpu_work_is_an_error(gpu, clock):
    with Regions("kernel") as regions:
        simulate(regions, clock.work, 1)
    with pytest.raises(RuntimeError, match="no kernel, copy or memset"):
        regions.times()


def test_a_forgotten_regions_lets_go_of_cupti(gpu):
    regions = Regions("kernel")
    simulate(regions, gpu.launch, 1)
    reference = weakref.ref(regions)
    del regions
    gc.collect()
    assert (reference(), gpu["cupti_attached"]) == (None, 0)


def test_bad_arguments_are_refused():
    with pytest.raises(ValueError, match="auto, host, cuda, kernel"):
        Regions("gpu")
    with pytest.raises(ValueError, match="takes no stream"):
        Regions("host", stream=0)


def test_the_example_prints_both_tables():
    example = Path(__file__).parents[2] / "examples" / "regions.py"
    output = subprocess.check_output([sys.executable, example, "--benchmark_min_time=2x"], text=True)
    assert output.count("  split") == 2
