"""lapmark beside the official binding (PyPI's google-benchmark), on the CPU.

    python benchmarks/cpu.py [calls] [scale] [precision]

Both libraries run the suites of `cpu_suites.py` in fresh processes, in turns, so that they meet the
same noise. A figure is the best of its rounds, or their median where it says so.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from parts import choose

SUITES = Path(__file__).with_name("cpu_suites.py")
LIBRARIES = ("lapmark", "google_benchmark")
CALLS_PER_PASS = 20


class Bench:
    def __init__(self, folder, rounds):
        self.rounds = rounds
        self._out = Path(folder, "out.json")
        # Both sides import from cached bytecode, as an installed package does.
        self._environment = os.environ | {"PYTHONPYCACHEPREFIX": folder}
        self._environment.pop("PYTHONDONTWRITEBYTECODE", None)
        for library in LIBRARIES:
            self.run(library, "family:1", "--benchmark_min_time=1x")

    def run(self, library, suite, *flags):
        """The whole process's wall time."""
        command = [sys.executable, SUITES, library, suite, f"--benchmark_out={self._out}", *flags]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
        start = time.perf_counter()
        done = subprocess.run(command, env=self._environment, text=True, check=False, **quiet)
        seconds = time.perf_counter() - start
        if done.returncode:
            sys.exit(f"{suite} failed under {library}:\n{done.stderr}")
        return seconds

    def rows(self):
        return json.loads(self._out.read_text())["benchmarks"]

    def best(self, suite, *flags):
        times = [[self.run(library, suite, *flags) for library in LIBRARIES] for _ in range(self.rounds)]
        return map(min, zip(*times, strict=True))


def line(figure, ours, peer, unit, limit):
    verdict = "" if limit is None else f"{limit:7.2f}  {'met' if ours <= limit * peer else 'MISSED'}"
    print(f"{figure:<54}{ours:10.3f} {unit:<2}{peer:10.3f} {unit:<2}{ours / peer:7.2f}{verdict}", flush=True)


def calls(bench):
    rounds = {library: [] for library in LIBRARIES}
    for _ in range(bench.rounds):
        for library in LIBRARIES:
            flags = ("--benchmark_min_time=0.005s", "--benchmark_repetitions=8")
            bench.run(library, f"calls:{CALLS_PER_PASS}", *flags)
            rounds[library] += bench.rows()

    def best(library, name, key="real_time", repetitions=range(8)):
        named = [row for row in rounds[library] if row["name"].partition("/")[0] == name]
        return min(row[key] for row in named if row.get("repetition_index") in repetitions)

    repeat = best("lapmark", "itertools_repeat")
    line("empty for loop (peer: itertools.repeat)", best("lapmark", "for_loop"), repeat, "ns", 1.2)
    line("empty while loop", *[best(each, "while_loop") for each in LIBRARIES], "ns", 1 / 3)
    for title, key, limit in (("real", "real_time", 1 / 5), ("CPU", "cpu_time", 1 / 2)):
        leaks = [best(each, "pause", key) - best(each, "while_loop", key) for each in LIBRARIES]
        line(f"pause and resume, {title} time leaked", *leaks, "ns", limit)
    for name, limit in (("set_iteration_time", 1 / 2), ("range", 1 / 2), ("counter_store", 1 / 10)):
        # Python 3.11 specialises a `while` loop only from the eighth call of its function.
        for remark, repetitions in (("", range(8)), (", first repetition", [0])):
            passes = [
                best(each, name, repetitions=repetitions) - best(each, "while_loop") for each in LIBRARIES
            ]
            line(name + remark, *[each / CALLS_PER_PASS for each in passes], "ns", limit)


def scale(bench):
    listing, once = "--benchmark_list_tests", "--benchmark_min_time=1x"
    line("start-up: run 1 instance", *bench.best("family:1", once), "s", None)
    line("list 100,000 instances of one family", *bench.best("family:100000", listing), "s", 2)
    line("run 10,000 of one family at 1x, console and JSON file", *bench.best("family:10000", once), "s", 2)
    as_json = bench.best("family:10000", once, "--benchmark_format=json", "--benchmark_out=")
    line("run 10,000 of one family at 1x, JSON on stdout", *as_json, "s", 2)
    for verb, flag, count in (("run", once, 10_000), ("list", listing, 100_000)):
        none, half, whole = [
            min(bench.run("lapmark", f"functions:{size}", flag) for _ in range(3))
            for size in (1, count // 2, count)
        ]
        # Linear growth doubles the time, and quadratic growth quadruples it.
        line(f"{verb} {count:,} functions (peer: half as many)", whole - none, half - none, "s", 2.5)
    separate = [bench.run(library, "functions:10000", once) for library in LIBRARIES]
    line("run 10,000 functions at 1x, one round", *separate, "s", None)


def precision(bench):
    walls, times = {each: [] for each in LIBRARIES}, {each: [] for each in LIBRARIES}
    for _ in range(min(3, bench.rounds)):
        for library, flags in zip(LIBRARIES, (["--benchmark_stop=precision"], []), strict=True):
            walls[library].append(bench.run(library, "mixed", *flags))
            times[library].append({row["name"]: row["real_time"] for row in bench.rows()})
    medians = [statistics.median(walls[each]) for each in LIBRARIES]
    line("a dozen mixed bodies, stop=precision, median", *medians, "s", 1 / 5)
    gaps = []
    for name in times["lapmark"][0]:
        ours, peer = [statistics.median(run[name] for run in times[each]) / 1e3 for each in LIBRARIES]
        line(f"  {name}", ours, peer, "us", None)
        gaps.append(abs(ours / peer - 1))
    print(f"  the times differ by {statistics.median(gaps):.1%} at the median, and {max(gaps):.1%} at most")
    for library, runs in times.items():
        spreads = [max(run[name] for run in runs) / min(run[name] for run in runs) - 1 for name in runs[0]]
        print(f"  {library}'s own rounds differ by {statistics.median(spreads):.1%} at the median")


def main():
    parts, rounds = choose((calls, scale, precision), __doc__, default_rounds=7)
    print(f"{'':<54}{'lapmark':>13}{'peer':>13}{'ratio':>7}{'limit':>7}")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(folder, rounds)
        for part in parts:
            part(bench)


if __name__ == "__main__":
    main()
