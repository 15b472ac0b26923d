"""Whole processes, on a machine with no driver, no device, an old driver or a current one."""

import ctypes.util
import json
import subprocess
import sys

import pytest
import simulator

SUITE = """
    @benchmark.register
    @benchmark.option.use_cuda_time()
    def on_gpu(state):
        import simulator
        gpu = simulator.Gpu()
        gpu.use_device(0)
        side = gpu.new_stream()
        for _ in state:
            gpu.launch(2e-3, side)

    @benchmark.register
    @benchmark.option.iterations(1)
    def on_host(state):
        for _ in state:
            pass

    benchmark.main()
"""


def report(script, environment):
    command = [*script(SUITE), "--benchmark_format=json"]
    return json.loads(subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout)


@pytest.mark.skipif(ctypes.util.find_library("cuda"), reason="this machine has a driver")
def test_without_a_driver_gpu_rows_are_skipped_and_the_rest_run(script):
    on_gpu, on_host = report(script, None)["benchmarks"]
    assert on_gpu["skipped"] and "no NVIDIA driver" in on_gpu["skip_message"]
    assert on_host["iterations"] == 1


def test_without_a_device_gpu_rows_are_skipped(script, libcuda):
    on_gpu, _ = report(script, simulator.environment(libcuda, SIMULATED_DEVICES="0"))["benchmarks"]
    assert on_gpu["skip_message"] == "no CUDA device is visible"


def test_a_driver_without_context_events_loads_and_falls_back(script, tmp_path):
    old = simulator.build(tmp_path / "old", "-DOLD_DRIVER")
    on_gpu, _ = report(script, simulator.environment(old))["benchmarks"]
    assert on_gpu["lapmark"]["clock"] == "host"


def test_the_context_and_the_devices_command_describe_the_gpu(script, libcuda):
    environment = simulator.environment(libcuda)
    [gpu] = report(script, environment)["context"]["lapmark"]["gpus"]
    assert gpu["uuid"] == "GPU-01010101-0101-0101-0101-010101010101"
    assert (gpu["l2_bytes"], gpu["peak_bytes_per_second"]) == (1 << 25, simulator.PEAK_BYTES_PER_SECOND)
    printed = subprocess.check_output(
        [sys.executable, "-m", "lapmark", "devices"], env=environment, text=True
    )
    assert all(name in printed for name in gpu if name != "index") and "1,000 GB/s" in printed
