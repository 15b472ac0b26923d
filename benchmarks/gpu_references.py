"""The references, and NVBench, each taken in a process of its own: tracing slows later launches."""

import contextlib
import csv
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

_NCU_CALLS = 5


def _child(*arguments, launcher=()):
    command = [*launcher, sys.executable, "-W", "ignore", __file__, *arguments]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True).stdout


def _last_line_as_json(text):
    with contextlib.suppress(IndexError, ValueError):
        return json.loads(text.splitlines()[-1])
    return {}


def cupti(names):
    """Seconds per call during which the GPU was busy, and the number of kernels and copies in a call."""
    return _last_line_as_json(_child("cupti", *names))


def nvbench(criterion, names):
    """Its batch and cold means and the wall time of both, in seconds."""
    return _last_line_as_json(_child("nvbench", criterion, *names))


def nsight_compute(names):
    """Each workload's one kernel, in seconds, with all caches flushed."""
    if not shutil.which("ncu"):
        return {}
    options = "--cache-control all --clock-control none --profile-from-start off --print-units base --csv"
    text = _child("ncu", *names, launcher=["ncu", *options.split(), "--metrics", "gpu__time_duration.sum"])
    rows = csv.DictReader(line for line in text.splitlines() if line.startswith('"'))
    seconds = [float(row["Metric Value"].replace(",", "")) / 1e9 for row in rows]
    if len(seconds) != _NCU_CALLS * len(names):
        return {}
    return {name: statistics.median(seconds[i * _NCU_CALLS :][:_NCU_CALLS]) for i, name in enumerate(names)}


def _take_cupti(*names):
    import torch
    from workloads import ready

    results = {}
    for name in names:
        call = ready(name)
        count = {"spin50ms": 2, "launches5000": 1, "two_modes": 2000}.get(name, 40)
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
            for _ in range(count):
                call()
                torch.cuda.synchronize()
        events = [each for each in profile.events() if each.device_type == torch.autograd.DeviceType.CUDA]
        busy = covered = 0
        for start, end in sorted((each.time_range.start, each.time_range.end) for each in events):
            busy += max(0, end - max(start, covered))
            covered = max(covered, end)
        results[name] = {"seconds": busy / count / 1e6, "launches": len(events) / count}
    print(json.dumps(results))


def _take_ncu(*names):
    import torch
    from workloads import ready

    for call in [ready(name) for name in names]:
        with torch.cuda.profiler.profile():
            for _ in range(_NCU_CALLS):
                call()
            torch.cuda.synchronize()


def _take_nvbench(criterion, *names):
    import cupy as cp
    import torch
    from cuda import bench
    from workloads import ready

    results = {name: {} for name in names}

    def register(name):
        def run(state):
            stream = state.get_stream().addressof()
            with torch.cuda.stream(torch.cuda.ExternalStream(stream)), cp.cuda.ExternalStream(stream):
                call = ready(name)
                started = time.perf_counter()
                state.exec(lambda launch: call())
                results[name]["wall"] = time.perf_counter() - started

        bench.register(run).set_name(name).set_stopping_criterion(criterion)

    for name in names:
        register(name)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "nvbench.json")
        bench.run_all_benchmarks(["nvbench", "--quiet", "--timeout", "3", "--json", str(path)])
        report = json.loads(path.read_text())
    tags = {"nv/batch/time/gpu/mean": "warm", "nv/cold/time/gpu/mean": "cold"}
    for benchmark in report["benchmarks"]:
        for summary in benchmark["states"][0]["summaries"] or ():
            if summary["tag"] in tags:
                results[benchmark["name"]][tags[summary["tag"]]] = float(summary["data"][0]["value"])
    print("\n" + json.dumps(results))


if __name__ == "__main__":
    {"cupti": _take_cupti, "ncu": _take_ncu, "nvbench": _take_nvbench}[sys.argv[1]](*sys.argv[2:])
