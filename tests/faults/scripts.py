"""Real scripts in real processes: a good benchmark, a fault, and another good one."""

import os
import subprocess
import sys
import time
from pathlib import Path
from textwrap import dedent

import pytest
from host.tools import strict_json

LAPMARK = [sys.executable, "-m", "lapmark"]
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc, or relies on Linux's signals")

_START = """\
import ctypes, gc, os, signal, sys, time
import lapmark as benchmark
from lapmark import BENCHMARK, option, register

def good(state):
    for _ in state:
        pass

def mark(name):
    with open(name, "a") as file:
        file.write(f"{os.getpid()}\\n")

"""


class Suite:
    """A script in a folder of its own, which is also where it runs."""

    def __init__(self, folder, source, environment=None):
        self.folder, self.out, self.environment = folder, folder / "out.json", environment
        self.path = folder / "bench_suite.py"
        self.path.write_text(_START + dedent(source), encoding="utf-8")

    def command(self, *flags, host=False):
        """Each flag is given without `--benchmark_`. With `host`, under `lapmark run`."""
        flags = [f"--benchmark_{flag}" for flag in ("out=out.json", "min_time=3x", *flags)]
        return [*([*LAPMARK, "run"] if host else [sys.executable]), self.path.name, *flags]

    def start(self, *flags, host=False, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8", **options}
        return subprocess.Popen(
            self.command(*flags, host=host), cwd=self.folder, env=self.environment, **options
        )

    def run(self, *flags, code=0, **options):
        with self.start(*flags, **options) as process:
            try:
                self.stdout, self.stderr = process.communicate(timeout=120)
            finally:
                process.kill()
        assert process.returncode == code, self.stderr
        return self.rows() if self.out.exists() else None

    def document(self):
        return strict_json(self.out.read_text(encoding="utf-8"))

    def rows(self):
        return self.document()["benchmarks"]

    def marks(self, name):
        """The process of each call of `mark(name)`."""
        path = self.folder / name
        return [int(line) for line in path.read_text().split()] if path.exists() else []


def three(folder, fault, environment=None, options=""):
    before, after = (f"BENCHMARK(good, {name!r}){options}\n" for name in ("before", "after"))
    return Suite(folder, f"{before}{dedent(fault)}\n{after}benchmark.main()\n", environment)


def between(rows):
    """The fault's rows, given that both good ones were measured."""
    first, *faulty, last = rows
    assert (stem(first), stem(last)) == ("before", "after")
    assert not {"error_occurred", "skipped"} & {*first, *last}
    return faulty


def stem(row):
    return row["name"].partition("/")[0]


def note_codes(row):
    return [note["code"] for note in row.get("lapmark", {}).get("notes", ())]


def wait_until(condition, step=0.005):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(step)


def is_running(pid):
    """An orphan that nobody has reaped does not count."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] not in "ZX"
    except OSError:
        return False


def leftovers(folder):
    return [name for name in os.listdir(folder) if name.startswith(".")]
