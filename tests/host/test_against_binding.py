"""Random suites give the same names, counts, JSON rows and console lines under the official binding."""

import importlib.util
import json
import random
import re
import subprocess
import sys
from pathlib import Path

import pytest
from host.tools import assert_same_row, strict_json

pytestmark = pytest.mark.skipif(
    not importlib.util.find_spec("google_benchmark"), reason="needs PyPI's google-benchmark"
)

FLAGS = [
    "--benchmark_counters_tabular",
    "--benchmark_color=true",
    "--benchmark_repetitions=3",
    "--benchmark_min_warmup_time=0.1",
    "--benchmark_display_aggregates_only",
    "--benchmark_report_aggregates_only=yes",
    "--benchmark_time_unit=us",
    "--benchmark_filter=-[[:digit:]]{3}/|^f3",
    "--benchmark_min_time=7x",
    "--benchmark_min_time=0.125s",
]
# Two cells of a number and a unit. The second is CPU time, which no script controls.
TIME_CELLS = re.compile(r"(\d (ns|us|ms|s|%|\(1\)|N|N\^\d|N?lgN) +)[-\d.e+]+ \2 ")
COEFFICIENT_UNIT = re.compile(r"\x1b\[0;36m +in \w+\x1b\[m| {5}in [num]s| {6}in s")


def run_both(seed, tmp_path, *flags):
    for library in ("lapmark", "google_benchmark"):
        out = tmp_path / f"{library}.json"
        command = [sys.executable, Path(__file__).with_name("random_suite.py"), library, str(seed), *flags]
        done = subprocess.run([*command, f"--benchmark_out={out}"], capture_output=True, text=True)
        assert "Traceback" not in done.stderr
        yield done.stdout.splitlines(), out


def comparable_row(row):
    return {
        key: 0.0 if key in ("cpu_time", "cpu_coefficient", "rms") else value for key, value in row.items()
    }


def comparable_line(line):
    line = COEFFICIENT_UNIT.sub("", line)
    return TIME_CELLS.sub(lambda cells: cells[1].rstrip() + " <cpu>", line)


@pytest.mark.parametrize("seed", range(24))
def test_random_suite_gives_the_same_report(seed, tmp_path):
    chance = random.Random(seed)
    flags = [flag for flag in FLAGS if chance.random() < 0.25] + ["--benchmark_dry_run"] * (seed % 12 == 11)
    (our_lines, our_file), (their_lines, their_file) = run_both(seed, tmp_path, *flags)
    ours, theirs = strict_json(our_file.read_text()), json.loads(their_file.read_text())

    assert [key for key in ours["context"] if key != "lapmark"] == list(theirs["context"])
    assert len(theirs["benchmarks"]) >= 5
    for our_row, their_row in zip(ours["benchmarks"], theirs["benchmarks"], strict=True):
        assert_same_row(comparable_row(our_row), comparable_row(their_row))
    assert list(map(comparable_line, our_lines)) == list(map(comparable_line, their_lines))


@pytest.mark.parametrize("seed", range(100, 104))
def test_random_suite_lists_the_same_names(seed, tmp_path):
    (ours, _), (theirs, _) = run_both(seed, tmp_path, "--benchmark_list_tests")
    assert len(theirs) >= 10
    assert ours == theirs
