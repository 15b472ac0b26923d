"""Measures the regression gate on this machine.

python benchmarks/gate.py ab       false alarms, detection and time to decide of `lapmark ab`
python benchmarks/gate.py files    the same for `lapmark compare` on separate runs
python benchmarks/gate.py large    the time to compare two files of 100,000 rows
"""

import argparse
import collections
import contextlib
import json
import random
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

LAPMARK = [sys.executable, "-m", "lapmark"]
BENCHMARKS = 10

# Each iteration repeats one piece of work 20 times, or 22 times where it is slowed: 10 % more.
SUITE = """
import os
import {module} as benchmark

numbers = [(n * 7919) % 1009 for n in range(1000)]
words = [str(n) for n in numbers]
WORK = [
    lambda: sum(numbers),
    lambda: sorted(numbers),
    lambda: "".join(words),
    lambda: [n * n for n in numbers],
    lambda: dict.fromkeys(words),
    lambda: max(numbers),
    lambda: set(numbers),
    lambda: list(map(float, words)),
    lambda: numbers.count(7),
    lambda: repr(numbers),
]

for index, work in enumerate(WORK):
    def body(state, work=work, turns=range(22 if index < int(os.environ["SLOWED"]) else 20)):
        while state:
            for _ in turns:
                work()

    benchmark.register(body, name=f"work{{index}}")

benchmark.main()
"""

# Busy and idle by turns, for random spells, as another job on a shared machine is.
NEIGHBOUR = """
import random, time
while True:
    end = time.monotonic() + random.expovariate(2)
    while time.monotonic() < end:
        bytes(1 << 22).count(1)
    time.sleep(random.expovariate(2))
"""


@contextlib.contextmanager
def neighbours(count):
    processes = [subprocess.Popen([sys.executable, "-c", NEIGHBOUR]) for _ in range(count)]
    try:
        yield
    finally:
        for process in processes:
            process.kill()
            process.wait()


def timed(command):
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode == 2:
        sys.exit(done.stderr)
    return done.stdout, time.perf_counter() - start


def by_ab(old, new, folder):
    return timed([*LAPMARK, "ab", old, new, "--format=json"])


def by_files(old, new, folder):
    start, paths = time.perf_counter(), [folder / "old.json", folder / "new.json"]
    for command, path in zip((old, new), paths, strict=True):
        flags = ["--benchmark_repetitions=5", "--benchmark_min_time=0.05s", f"--benchmark_out={path}"]
        timed(["sh", "-c", f"{command} {shlex.join(flags)}"])
    return timed([*LAPMARK, "compare", *paths, "--format=json"])[0], time.perf_counter() - start


def error_rates(gate, folder, options):
    script = folder / "suite.py"
    script.write_text(SUITE.format(module=options.module))
    command = shlex.join([sys.executable, str(script)])
    for slowed, trials in ((0, options.trials), (BENCHMARKS, options.slowed_trials)):
        verdicts, seconds = collections.Counter(), []
        for _ in range(trials):
            output, elapsed = gate(f"SLOWED=0 {command}", f"SLOWED={slowed} {command}", folder)
            verdicts.update(entry["verdict"] for entry in json.loads(output)["benchmarks"])
            seconds.append(elapsed)
        if trials:
            print(f"{'10 % slower' if slowed else 'identical'}: {dict(verdicts)}")
            print(f"  seconds for {BENCHMARKS} benchmarks, start-up included: median", end=" ")
            print(f"{statistics.median(seconds):.0f}, longest {max(seconds):.0f}", flush=True)


def large_files(folder):
    noise = random.Random(0)
    for repetitions in (1, 2, 5):
        paths = [folder / "old.json", folder / "new.json"]
        for path in paths:
            rows = [
                {
                    "name": f"family/{at // repetitions}",
                    "family_index": 0,
                    "per_family_instance_index": at // repetitions,
                    "run_name": f"family/{at // repetitions}",
                    "run_type": "iteration",
                    "repetitions": repetitions,
                    "repetition_index": at % repetitions,
                    "threads": 1,
                    "iterations": 1000,
                    "real_time": noise.gauss(100, 1),
                    "cpu_time": noise.gauss(100, 1),
                    "time_unit": "ns",
                    "items_per_second": noise.gauss(1e7, 1e5),
                }
                for at in range(100_000)
            ]
            path.write_text(json.dumps({"context": {}, "benchmarks": rows}, indent=2))
        for format in ("console", "markdown", "json"):
            _, seconds = timed([*LAPMARK, "compare", *paths, f"--format={format}"])
            print(f"100,000 rows a file, {repetitions} to a benchmark, {format}: {seconds:.1f} s", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=("ab", "files", "large"))
    parser.add_argument("--trials", type=int, default=10, help="comparisons of identical code")
    parser.add_argument("--slowed-trials", type=int, default=3, help="comparisons with a 10 %% slowdown")
    parser.add_argument("--neighbours", type=int, default=0, help="busy processes to add as noise")
    parser.add_argument("--module", choices=("lapmark", "google_benchmark"), default="lapmark")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, neighbours(options.neighbours):
        if options.what == "large":
            large_files(Path(folder))
        else:
            error_rates(by_ab if options.what == "ab" else by_files, Path(folder), options)


if __name__ == "__main__":
    main()
