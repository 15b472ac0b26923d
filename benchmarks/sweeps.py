"""What a long sweep costs: memory, the output file, isolation, stopping, and several simulated GPUs.

    python benchmarks/sweeps.py [memory] [file] [isolation] [signals] [devices]

Needs Linux, and for `devices` a C++ compiler. Times are the best of their rounds, or the median where it
says so.
"""

import json
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from parts import choose

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import simulator

SUITE = """
import os, sys
import lapmark

kind, count = sys.argv[1], int(sys.argv[2])
if kind == "gpu":
    import simulator
    gpu = simulator.Gpu()
    gpu.use_device(0)

def empty(state):
    for _ in state:
        pass

def work(state):
    for _ in state:
        sum(range(200))

def large(state):
    empty(state)
    state.set_label("x" * 10_000)

def endless(state):
    print("began", flush=True)
    empty(state)

def kernel(state):
    for _ in state:
        gpu.launch(0.02)

family = lapmark.BENCHMARK(kernel if kind == "gpu" else globals()[kind]).dense_range(1, count)
if kind == "gpu":
    family.use_cuda_time()
lapmark.main()
"""
ONCE = "min_time=1x"


class Sweep:
    def __init__(self, folder, rounds):
        self.folder, self.rounds = Path(folder), rounds
        self.out = self.folder / "out.json"
        (self.folder / "suite.py").write_text(SUITE)
        self.environment = os.environ | {"PYTHONPYCACHEPREFIX": folder}
        self.environment.pop("PYTHONDONTWRITEBYTECODE", None)
        self.run("empty", 1, ONCE, "isolation=crash")

    def start(self, kind, count, *flags, stdout=subprocess.DEVNULL):
        flags = [f"--benchmark_{flag}" for flag in (f"out={self.out}", *flags)]
        command = [sys.executable, self.folder / "suite.py", kind, str(count), *flags]
        return subprocess.Popen(command, env=self.environment, stdout=stdout, stderr=subprocess.DEVNULL)

    def run(self, *arguments):
        """The wall time, and the peak of resident bytes."""
        began = time.perf_counter()
        process = self.start(*arguments)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        if process.returncode:
            sys.exit(f"{process.args} failed")
        return time.perf_counter() - began, usage.ru_maxrss * 1024

    def best(self, *arguments):
        return min(self.run(*arguments)[0] for _ in range(self.rounds))


def line(figure, value, unit, limit=None):
    verdict = "" if limit is None else f"  limit {limit:.4g}: {'met' if value <= limit else 'MISSED'}"
    print(f"{figure:<64}{value:10.3f} {unit:<2}{verdict}", flush=True)


def memory(sweep):
    for isolation in ("none", "crash"):
        flags = (ONCE, f"isolation={isolation}")
        none, half, whole = (sweep.run("empty", n, *flags)[1] for n in (1, 50_000, 100_000))
        first, later = (half - none) / 50_000, (whole - half) / 50_000
        line(f"peak memory per instance, {isolation}, first 50,000", first, "B")
        line(f"peak memory per instance, {isolation}, next 50,000", later, "B", 1.25 * first)
    line("one of those rows in the file", sweep.out.stat().st_size / 100_000, "B")


def file(sweep):
    for kind, count in (("empty", 40_000), ("large", 8_000)):
        none, few, many = (sweep.best(kind, n, ONCE) for n in (1, count // 4, count))
        first, later = (few - none) / (count // 4), (many - few) / (count - count // 4)
        line(f"time per {kind} row, first quarter of {count:,}", 1e6 * first, "us")
        line(f"time per {kind} row, the rest", 1e6 * later, "us", 1.5e6 * first)


def isolation(sweep):
    def per_instance(mode, count):
        return (sweep.best("empty", count + 1, ONCE, mode) - sweep.best("empty", 1, ONCE, mode)) / count

    plain = per_instance("isolation=none", 5000)
    line("crash adds per instance", 1e3 * (per_instance("isolation=crash", 5000) - plain), "ms", 1)
    line("each adds per instance", 1e3 * (per_instance("isolation=each", 10) - plain), "ms")
    times = {"none": [], "crash": [], "none again": []}
    for _ in range(3 * sweep.rounds):
        for mode, medians in times.items():
            sweep.run("work", 20, "min_time=0.005s", f"isolation={mode.split()[0]}")
            rows = json.loads(sweep.out.read_text())["benchmarks"]
            medians.append(statistics.median(row["real_time"] for row in rows))
    for mode in ("crash", "none again"):
        shift = statistics.median(times[mode]) / statistics.median(times["none"]) - 1
        line(f"measured time, {mode} against none, median", 100 * shift, "%")


def signals(sweep):
    for mode in ("none", "crash"):
        waits = []
        for number in (signal.SIGINT, signal.SIGTERM) * sweep.rounds:
            flags = ("min_time=1000000000000x", f"isolation={mode}")
            with sweep.start("endless", 1, *flags, stdout=subprocess.PIPE) as process:
                process.stdout.readline()
                began = time.perf_counter()
                process.send_signal(number)
                process.wait()
            waits.append(time.perf_counter() - began)
        line(f"from a signal to the end, {mode}, longest", max(waits), "s", 2)


def devices(sweep):
    driver = simulator.build(sweep.folder / "driver")
    added = simulator.environment(driver, SIMULATED_DEVICES="4")
    sweep.environment |= {
        name: added[name] for name in ("LD_LIBRARY_PATH", "PYTHONPATH", "SIMULATED_DEVICES")
    }
    one, four = (sweep.run("gpu", 48, "min_time=10x", *flags)[0] for flags in ([], ["devices=all"]))
    line("48 equal cases on one simulated GPU", one, "s")
    line("the same on four", four, "s", one / 3)


def main():
    parts, rounds = choose((memory, file, isolation, signals, devices), __doc__, default_rounds=3)
    # A shell starts its background jobs with Ctrl-C ignored, which the suites would inherit.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with tempfile.TemporaryDirectory() as folder:
        sweep = Sweep(folder, rounds)
        for part in parts:
            part(sweep)


if __name__ == "__main__":
    main()
