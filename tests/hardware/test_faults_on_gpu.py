"""The faults of a real GPU, each in a process of its own."""

import pytest
from faults.scripts import Suite, between, three

pytestmark = pytest.mark.gpu

ON_GPU = ".use_cuda_time()"
CUPY = """
import cupy as cp
data = cp.zeros(1 << 16, cp.float32)
wild = cp.RawKernel('extern "C" __global__ void wild() { *(volatile int*)8 = 1; }', "wild")

def good(state):
    for _ in state:
        cp.add(data, 1, out=data)
"""
RECOVERABLE = """
def raises(state):
    for _ in state:
        cp.add(data, 1, out=data)
        1 / (state.iterations < 20)

def exhausts(state):
    for _ in state:
        cp.empty(2 * cp.cuda.Device().mem_info[1], cp.uint8)

for body in (raises, exhausts):
    BENCHMARK(body).use_cuda_time().iterations(50)
"""
ILLEGAL = """
def illegal(state):
    for _ in state:
        wild((1,), (1,), ())

BENCHMARK(illegal).use_cuda_time()
"""


@pytest.fixture(autouse=True)
def needs_cupy():
    pytest.importorskip("cupy")


def test_without_isolation_only_an_illegal_access_ends_the_gpu_rows(tmp_path):
    source = CUPY + RECOVERABLE + f"BENCHMARK(good){ON_GPU}\n" + ILLEGAL
    before, raises, exhausts, recovered, illegal, after = three(tmp_path, source, options=ON_GPU).run(code=1)
    assert "ZeroDivisionError" in raises["error_message"] and "OutOfMemory" in exhausts["error_message"]
    assert "error_occurred" not in before and recovered["real_time"] > 0
    assert "ended CUDA" in illegal["error_message"] and after["skip_message"].startswith("not run")


def test_with_isolation_every_fault_costs_one_row(tmp_path):
    late = "BENCHMARK(lambda state: (good(state), wild((1,), (1,), ())), 'host_timed')\n"
    suite = three(tmp_path, CUPY + RECOVERABLE + ILLEGAL + late, options=ON_GPU)
    messages = [row["error_message"] for row in between(suite.run(code=1, host=True))]
    expected = ("ZeroDivisionError", "OutOfMemory", "ended CUDA", "ended CUDA")
    assert all(part in message for part, message in zip(expected, messages, strict=True)), messages


def test_ten_thousand_measurements_leak_no_device_memory(tmp_path):
    # The driver takes memory for events and streams from the host and the device, so both are watched.
    source = """
def usage(state):
    good(state)
    free, total = cp.cuda.Device().mem_info
    pages = int(open("/proc/self/statm").read().split()[1])
    handles = sum(type(each).__name__ == "Event" for each in gc.get_referents(*gc.get_objects()))
    state.counters.update(device=total - free, host=pages * os.sysconf("SC_PAGE_SIZE"), events=handles)

for count in (100, 10_000):
    BENCHMARK(good).use_cuda_time().dense_range(1, count)
    BENCHMARK(usage).arg(count)
benchmark.main()
"""
    rows = Suite(tmp_path, CUPY + source).run("min_time=1x")
    early, late = (row for row in rows if "device" in row)
    assert late["events"] == early["events"]
    assert late["device"] - early["device"] <= 2 << 20 and late["host"] - early["host"] <= 32 << 20


def test_all_devices_share_a_sweep(tmp_path):
    suite = Suite(tmp_path, f"{CUPY}\nBENCHMARK(good){ON_GPU}.dense_range(1, 8)")
    rows = suite.run("devices=all", host=True)
    names = {gpu["index"]: gpu["name"] for gpu in suite.document()["context"]["lapmark"]["gpus"]}
    assert [row["per_family_instance_index"] for row in rows] == list(range(8))
    assert all(row["real_time"] > 0 for row in rows)
    assert all(names[row["lapmark"]["device_index"]] == row["lapmark"]["device"] for row in rows)
