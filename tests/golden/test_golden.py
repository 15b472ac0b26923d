"""The JSON files here are what Google Benchmark v1.9.5 did with the programs that they describe."""

import json
import statistics
from pathlib import Path

import pytest
from golden_program import Program
from host.tools import assert_same_row, strict_json

import lapmark

CASES = sorted(Path(__file__).parent.glob("*.json"))
HOST_TIMES = ("cpu_time", "cpu_coefficient", "rms", "lapmark")

# Where we differ on purpose: each of these turns a case into what we expect.
OUR_VALUES = {}


def ours(change):
    OUR_VALUES[change.__name__] = change


def set_column(rows, key, values):
    for row, value in zip(rows, values, strict=True):
        row[key] = value


def built_in_statistics(values):
    mean, stddev = statistics.mean(values), statistics.stdev(values)
    return [mean, statistics.median(values), stddev, stddev / mean]


@ours
def batch_varying_repetitions(rows, trace):
    set_column(rows[2:], "real_time", [1.0, 1.0, 0.0, 0.0])


@ours
def complexity_threads(rows, trace):
    rows[2]["real_coefficient"] = 0.25


@ours
def counters_non_finite(rows, trace):
    rows[0].update(dict.fromkeys(["inf", "inverted_zero", "minus_inf", "nan"]))


@ours
def memory_manager(rows, trace):
    # Thread 1 takes part in the extra runs, so it now sees the same `call` as thread 0.
    trace["1"] = ["body:100", "body:16"] * 2
    set_column(rows, "real_time", [0.25, 1.5, *built_in_statistics([0.25, 1.5])])
    set_column(rows, "c", [0.0, 4.0, *built_in_statistics([0.0, 4.0])])
    set_column(rows[:2], "allocs_per_iter", [40 / 32] * 2)


@ours
def profiler_manager(rows, trace):
    trace["0"][3:8] = ["setup", "memory_start", "body:16", "memory_stop", "teardown"]


@ours
def search_warmup_needs_min_time(rows, trace):
    trace["0"][:0] = ["body:1", "body:11"]


@ours
def stats_skipped_repetition(rows, trace):
    for row in rows[4:]:
        row.update(iterations=3, label="ok")


@ours
def stats_user_sees_totals(rows, trace):
    set_column(rows[4:], "real_time", [0.25, 3000.0, 1000 * (0.25**2 + 0.5**2 + 1.5**2)])


def test_every_trap_has_our_value():
    traps = {path.stem for path in CASES if "trap" in json.loads(path.read_text())}
    assert set(OUR_VALUES) == traps - {"complexity_unit"} | {"counters_non_finite"}


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_golden_case(path, tmp_path):
    case = json.loads(path.read_text())
    if change := OUR_VALUES.get(path.stem):
        change(case["rows"], case["trace"])
    program, out = Program(case), tmp_path / "out.json"
    lapmark.initialize(["golden", *case["flags"], f"--benchmark_out={out}"])
    lapmark.run_benchmarks()

    rows = strict_json(out.read_text())["benchmarks"]
    assert [row["name"] for row in rows] == [row["name"] for row in case["rows"]]
    for row, expected in zip(rows, case["rows"], strict=True):
        left_out = HOST_TIMES if "/manual_time" in row["name"] else (*HOST_TIMES, "real_time")
        row = {key: value for key, value in row.items() if key not in left_out}
        if expected.get("error_message") == "*" and row.get("error_message"):
            row["error_message"] = "*"
        assert_same_row(row, expected)
    assert program.trace == case["trace"]
