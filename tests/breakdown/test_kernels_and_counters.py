"""`--benchmark_kernels`, `--benchmark_gpu_counters` and `--benchmark_trace`."""

import io
import json
import pickle
import threading

import pytest
from pytest import approx
from timed import codes, run_body, time_loop

from lapmark.cuda import nvml, nvml_sampling
from lapmark.reporters.base import Context
from lapmark.reporters.console import ConsoleReporter
from lapmark.reporters.output import FileOutput, Output
from lapmark.reporters.trace import TraceReporter
from lapmark.results.gpu_counters import gpu_counter
from lapmark.results.rows import Row
from lapmark.results.timeline import Timeline, TracedRow

MIB = 1 << 20


@pytest.fixture
def step(gpu):
    """One training step, whose backward pass is launched by another thread and runs after its region."""
    stream = gpu.new_stream()

    def work(state):
        with state.region("step"):
            with state.region("forward"):
                gpu.launch(100e-6, stream, name="_Z6matmulIfEvPT_", bytes_read=MIB)
            with state.region("backward"):
                thread = threading.Thread(target=gpu.launch, args=(200e-6, stream, None, "f", 3 * MIB))
                thread.start()
                thread.join()
        gpu.launch(100e-6, stream, name="copy")

    return work


def kernels(entry):
    return {kernel["name"]: (kernel["per_iteration"], kernel["share"]) for kernel in entry["kernels"]}


def regions(row):
    return {region["name"]: region for region in row.details["regions"]}


def console(row):
    text = io.StringIO()
    ConsoleReporter(Output(text)).report_runs([row])
    return text.getvalue().splitlines()[4:]


@pytest.mark.parametrize("option", ["use_cuda_time", "use_kernel_time", "use_real_time"])
def test_a_kernel_counts_for_the_region_that_launched_it_and_its_ancestors(step, option):
    row = time_loop(step, lambda each: getattr(each, option)().iterations(6), kernels=True)
    matmul = "void matmul<float>(float*)"
    assert kernels(row.details) == {"f": (200, 0.5), matmul: (100, 0.25), "Memcpy DtoH": (100, 0.25)}
    assert {name: list(kernels(region)) for name, region in regions(row).items()} == {
        "step": ["f", matmul],
        "step/forward": [matmul],
        "step/backward": ["f"],
    }


def test_gpu_time_is_the_sum_and_gpu_wall_time_the_union(gpu):
    streams = [gpu.new_stream(), gpu.new_stream()]

    def work(state):
        with state.paused():
            gpu.launch(1e-3, name="paused")
        for stream in streams:
            gpu.launch(100e-6, stream)

    plain, row = time_loop(work), time_loop(work, kernels=True)
    assert (row.details["gpu_time"], row.details["gpu_wall_time"]) == approx((200, 100))
    assert (list(kernels(row.details)), row.real_time) == (["kernel"], approx(plain.real_time))


def test_a_loop_without_gpu_work_and_a_body_without_a_loop_have_no_kernels(gpu, clock, tmp_path):
    settings = {"kernels": True, "gpu_counters": ["dram_read_bytes"], "trace": tmp_path / "unused.json"}

    def no_loop(state):
        with state.region("a"):
            state.set_iteration_time(1)

    idle = time_loop(lambda state: clock.work(1e-6), **settings)
    manual = run_body(no_loop, lambda each: each.use_manual_time().iterations(1), **settings)[0]
    assert [(row.skip, row.counters, "kernels" in row.details) for row in (idle, manual)] == [
        (None, {}, False)
    ] * 2


def test_an_exception_in_a_traced_run_is_the_rows_error_and_releases_the_stream(gpu):
    def work(state):
        gpu.launch(10e-6)
        assert not (gpu["tracing"] and gpu["holds"]), "traced"

    row = time_loop(work, kernels=True)
    assert ("AssertionError: traced" in row.skip.message, row.real_time, gpu["holds"]) == (True, 0, 0)


def test_each_benchmark_thread_keeps_its_own_kernels(gpu):
    streams = [gpu.new_stream(), gpu.new_stream()]

    def body(state):
        gpu.use_device(0)
        name = f"thread{state.thread_index}"
        for _ in state:
            with state.region(name):
                gpu.launch(10e-6, streams[state.thread_index], name=name)

    row = run_body(body, lambda each: each.threads(2).iterations(5), kernels=True)[0]
    assert {name: kernels(each) for name, each in regions(row).items()} == {
        name: {name: (5, 1)} for name in ("thread0", "thread1")
    }


def test_work_of_an_unknown_launch_counts_for_the_benchmark_alone(gpu, step):
    gpu["wrong_correlation"] = 1
    row = time_loop(step, kernels=True)
    assert (row.details["gpu_time"], codes(row)) == (approx(400), ["unknown_launch"])
    assert not any("kernels" in region for region in row.details["regions"])


def test_without_cupti_the_headline_stands_and_a_note_says_why(gpu, step):
    gpu["subscribers"] = 1
    row = time_loop(step, kernels=True)
    assert (row.skip, codes(row), "kernels" in row.details) == (None, ["no_gpu_trace"], False)


def test_the_console_shows_the_tables(step):
    assert console(time_loop(step, lambda each: each.use_kernel_time().iterations(12), kernels=True)) == [
        "  Region (kernel time)  Count  Total    Mean     Max  Per iteration",
        "  step                     10   3 ms  300 us  300 us         300 us",
        "    forward                10   1 ms  100 us  100 us         100 us",
        "    backward               10   2 ms  200 us  200 us         200 us",
        "  Total                         3 ms                         300 us",
        "  Kernel                    Share  Count  Total    Mean     Max  Per iteration",
        "  All: GPU time 400 us, GPU wall time 400 us per iteration",
        "    f                       50.0%     10   2 ms  200 us  200 us         200 us",
        "    Memcpy DtoH             25.0%     10   1 ms  100 us  100 us         100 us",
        "    matmul<float>(float*)   25.0%     10   1 ms  100 us  100 us         100 us",
        "  step: GPU time 300 us, GPU wall time 300 us per iteration",
        "    f                       66.7%     10   2 ms  200 us  200 us         200 us",
        "    matmul<float>(float*)   33.3%     10   1 ms  100 us  100 us         100 us",
        "  step/forward: GPU time 100 us, GPU wall time 100 us per iteration",
        "    matmul<float>(float*)  100.0%     10   1 ms  100 us  100 us         100 us",
        "  step/backward: GPU time 200 us, GPU wall time 200 us per iteration",
        "    f                      100.0%     10   2 ms  200 us  200 us         200 us",
    ]


def test_malformed_tables_from_a_file_are_no_crash():
    assert "malformed (KeyError('count'))" in console(Row("a", details={"regions": [{"name": "b"}]}))[0]


def test_counters_are_attributed_to_the_benchmark_its_regions_and_its_kernels(step):
    row = time_loop(step, kernels=True, gpu_counters=["dram_read_bytes", "sm_activity", "l2_hit_rate"])
    backward = regions(row)["step/backward"]
    for entry, size in ((row.details, 4 * MIB), (backward, 3 * MIB), (backward["kernels"][0], 3 * MIB)):
        read = entry["gpu_counters"]["dram_read_bytes"]
        assert read["estimate"] == approx(size, rel=0.01)
        assert 0.97 * size < read["lower"] <= size <= read["upper"] + 1 < 1.03 * size
    expected = {"dram_read_bytes": 4 * MIB, "l2_hit_rate": 0.75, "sm_activity": 1}
    assert (row.counters, row.notes) == (approx(expected, rel=0.01), [])
    assert json.loads(json.dumps(row.details)) == row.details
    assert "l2_hit_rate 75.0% [75.0%, 75.0%]" in [" ".join(line.split()) for line in console(row)]


def test_a_kernel_shorter_than_a_sample_is_marked(gpu):
    row = time_loop(lambda state: gpu.launch(1e-6, bytes_read=1000), gpu_counters=["dram_read_bytes"])
    read = row.details["gpu_counters"]["dram_read_bytes"]
    assert (read["lower"], read["upper"], read["whole_samples"]) == (0, approx(1000), 0)
    assert console(row)[1].endswith("? [0, 1000]")


@pytest.mark.parametrize(
    ("names", "advice"),
    [
        (["sm__two_passes.sum"], "sm__two_passes.sum needs several passes"),
        (["no__such.sum"], "no__such.sum is no metric of Simulated GPU"),
        (["sm__a.sum", "sm__b.sum", "sm__c.sum"], "sm__c.sum does not fit in one pass"),
    ],
)
def test_a_counter_that_cannot_be_sampled_is_explained_and_spares_the_others(step, names, advice):
    row = time_loop(step, gpu_counters=["dram_read_bytes", *names])
    assert advice in row.notes[0].message
    assert set(row.counters) == {"dram_read_bytes", *names[:-1]}


@pytest.mark.parametrize(
    ("fault", "advice"),
    [
        ("counters_forbidden", "NVreg_Restrict"),
        ("counters_overflow", "lost samples"),
        ("counters_cut_short", "lost samples"),
    ],
)
def test_trouble_with_the_counters_gets_its_remedy_and_spares_the_kernels(gpu, step, fault, advice):
    gpu[fault] = 1
    row = time_loop(step, kernels=True, gpu_counters=["dram_read_bytes"])
    assert (codes(row), row.counters, len(row.details["kernels"])) == (["no_gpu_counter"], {}, 3)
    assert advice in row.notes[0].message


def test_counter_names():
    assert [gpu_counter(name).is_level for name in ("a__b.sum", "a__b.avg", "a__b.sum.per_second")] == [
        0,
        0,
        1,
    ]
    with pytest.raises(ValueError, match="no GPU counter 'dram'; use dram_read_bytes"):
        gpu_counter("dram")
    with pytest.raises(ValueError, match="cannot be added up"):
        gpu_counter("a__b.max")


@pytest.fixture
def poll_nvml(gpu, clock, monkeypatch):
    """A GPU that draws 300 W. The test polls it, in place of a thread that would need real time."""
    answers = {
        "GetTotalEnergyConsumption": lambda: 30_000 * int(clock.elapsed * 10),
        "GetClockInfo": lambda: 1980,
    }
    monkeypatch.setattr(nvml, "query", lambda device, name, *_: answers.get(name, lambda: None)())
    pollers = [lambda: None]
    monkeypatch.setattr(nvml_sampling.NvmlSampling, "_keep_polling", lambda self: None)
    start = nvml_sampling.NvmlSampling.start
    monkeypatch.setattr(
        nvml_sampling.NvmlSampling,
        "start",
        lambda self, *rest: (pollers.append(self.poll), start(self, *rest)),
    )
    return lambda: pollers[-1]()


def test_nvml_gives_energy_per_iteration_power_and_clocks(gpu, poll_nvml):
    def work(state):
        for name, seconds in (("short", 1e-3), ("long", 3e-3)):
            with state.region(name):
                gpu.launch(seconds)
                gpu.synchronize()
            poll_nvml()

    row = time_loop(work, lambda each: each.use_kernel_time(), gpu_counters=["energy", "power", "sm_clock"])
    assert row.counters == approx({"energy": 1.2, "power": 300, "sm_clock": 1980e6}, rel=0.01)
    energy = row.details["gpu_counters"]["energy"]
    assert 0.85 * 1.2 < energy["lower"] < 1.2 < energy["upper"] < 1.15 * 1.2
    assert regions(row)["long"]["gpu_counters"]["energy"]["estimate"] == approx(0.9, rel=0.01)


def test_what_nvml_does_not_report_has_no_value(gpu):
    row = time_loop(lambda state: gpu.launch(10e-3), gpu_counters=["energy"])
    assert (row.counters, row.notes[0].message) == ({}, "NVML does not report energy for Simulated GPU")


def traced(path, *rows):
    """The file's spans by track, and its counters, read while it is still open."""
    output = FileOutput(str(path))
    reporter = TraceReporter(output)
    reporter.report_context(Context({}, 10))
    assert json.loads(path.read_text())["traceEvents"] == []
    for row in rows:
        reporter.report_runs([pickle.loads(pickle.dumps(row))])
    events = json.loads(path.read_text())["traceEvents"]
    output.close()
    names = {
        (each["pid"], each["tid"]): each["args"]["name"] for each in events if each["name"] == "thread_name"
    }
    tracks = [
        (name, [each for each in events if each["ph"] == "X" and (each["pid"], each["tid"]) == key])
        for key, name in names.items()
    ]
    return tracks, [each for each in events if each["ph"] == "C"]


def test_the_trace_has_regions_kernels_by_stream_and_counters(step, tmp_path):
    settings = {"trace": tmp_path / "unused.json", "gpu_counters": ["dram_read_bytes"]}
    row = time_loop(step, lambda each: each.use_cuda_time().iterations(3), **settings)
    tracks, counters = traced(tmp_path / "trace.json", row)
    assert {name: [each["name"] for each in spans] for name, spans in tracks} == {
        "Thread 0, loop": ["timed"],
        "Thread 0, regions": ["step", "forward", "backward"],
        "GPU 0, stream 2": ["void matmul<float>(float*)", "f", "Memcpy DtoH"],
    }
    assert [each["dur"] for each in tracks[2][1]] == [100, 200, 100]
    assert max(each["args"]["value"] for each in counters) == approx(3 * MIB / 200e-6)
    assert "timeline" not in json.dumps(row.to_json())


def test_a_host_benchmark_is_traced_too(clock, tmp_path):
    def work(state):
        with state.region('"a"'):
            clock.work(5e-6)

    row = time_loop(work, lambda each: each.iterations(3), trace=tmp_path / "unused.json")
    tracks, _ = traced(tmp_path / "trace.json", row, row)
    assert len(tracks) == 4
    assert [(each["name"], each["ts"], each["dur"]) for each in tracks[1][1]] == [
        ('"a"', ts, 5) for ts in (0, 5, 10)
    ]


def test_kernels_that_overlap_on_one_stream_get_lanes_of_their_own(tmp_path):
    row = TracedRow("a", timeline=Timeline({"stream": [("x", 0, 10), ("y", 8, 20), ("z", 20, 30)]}))
    tracks, _ = traced(tmp_path / "trace.json", row)
    assert [[each["name"] for each in spans] for _, spans in tracks] == [["x", "z"], ["y"]]
