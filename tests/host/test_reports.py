import csv
import io
import json
import math
import sys
import textwrap
from pathlib import Path

import pytest
from host.tools import call, main, manual, strict_json

import lapmark
from lapmark import BENCHMARK
from lapmark.reporters.json_reporter import row_text
from lapmark.reporters.preamble import preamble
from lapmark.reporters.text import time_cell, with_prefix

AWKWARD = 'é漢, "q" \\ [red]\n\x1b[2J\t'
COMPARE = Path("/usr/share/benchmark/compare.py")


@pytest.fixture(params=["stdout", "file"])
def report(request, tmp_path, capsys):
    def make(format, *flags):
        out = tmp_path / "report"
        main(
            f"--benchmark_format={format}",
            f"--benchmark_out_format={format}",
            f"--benchmark_out={out}",
            *flags,
        )
        return out.read_bytes().decode() if request.param == "file" else capsys.readouterr().out

    return make


def table(text):
    return list(csv.DictReader(io.StringIO(text, newline=""), strict=True))


def register_text(text):
    def body(state):
        for _ in state:
            state.counters[text] = 2
        state.set_label(text)

    BENCHMARK(body, text)
    BENCHMARK(lambda state: state.skip_with_message(text), "skipped")


def test_json_is_strict_and_keeps_any_text(report):
    register_text(AWKWARD)
    manual(nan=math.nan, inf=-math.inf).params(p=[AWKWARD]).compute_statistics("odd", lambda _: math.nan)
    lapmark.add_custom_context(AWKWARD, AWKWARD)
    document = strict_json(report("json", "--benchmark_min_time=1x", "--benchmark_repetitions=2"))
    first, *rest, last = document["benchmarks"]
    assert (
        document["context"][AWKWARD] == first["name"] == first["label"] == rest[5]["skip_message"] == AWKWARD
    )
    assert (first[AWKWARD], last["nan"], last["inf"], last["real_time"]) == (2, None, None, None)
    assert last["lapmark"] == {"params": {"p": AWKWARD}}


@pytest.mark.parametrize(
    ("format", "read"), [("json", lambda text: strict_json(text)["benchmarks"]), ("csv", table)]
)
def test_the_file_is_complete_after_every_instance(format, read, tmp_path):
    out, counts = tmp_path / "out", []
    for name in "abc":
        benchmark = manual(name=name, **{name: 1}).iterations(1)
        benchmark.setup(lambda state: counts.append(len(read(out.read_text()))))
    assert main(f"--benchmark_out={out}", f"--benchmark_out_format={format}") == 0
    assert counts == [0, 1, 2]


@pytest.mark.parametrize("seconds", [0.0, 1e-7, 1 / 3, 1e22])
def test_a_plain_row_is_written_as_any_other(seconds):
    row = lapmark.Row(AWKWARD, 1, 2, 3, 4, 5, 6, seconds, 2 * seconds, "us")
    assert row_text(row) == textwrap.indent(json.dumps(row.to_json(), indent=2), "    ")


def test_csv_has_every_counter_and_no_preamble(report):
    manual(name="a", items_per_second=3).unit("ms")
    BENCHMARK(lambda state: state.skip_with_error("no"), "b")
    manual(name="c", late=1234567).unit("ms")
    rows = table(report("csv"))
    assert ",".join(rows[0]) == (
        "name,iterations,real_time,cpu_time,time_unit,bytes_per_second,items_per_second,label,"
        "error_occurred,error_message,late"
    )
    assert [",".join((row | {"cpu_time": ""}).values()) for row in rows] == [
        "a/manual_time,3,250,,ms,,3,,,,",
        "b,,,,,,,,true,no,",
        "c/manual_time,3,250,,ms,,,,,,1.23457e+06",
    ]


def test_csv_ratios_are_not_divided_by_the_unit(report):
    def body(state):
        for _ in state:
            state.set_iteration_time(2 * state.range(0) - 1)

    BENCHMARK(body).use_manual_time().arg(1).arg(2).complexity(lapmark.o1)
    cells = [(row["iterations"], row["real_time"], row["time_unit"]) for row in table(report("csv"))]
    assert cells[2:] == [("", "2e+09", "(1)"), ("", "0.5", "")]


@pytest.mark.parametrize(("text", "cell"), [(AWKWARD, AWKWARD), *[(f"{c}A1", f"'{c}A1") for c in "=+-@"]])
def test_csv_text_stays_text(report, text, cell):
    register_text(text)
    first, second = table(report("csv", "--benchmark_dry_run"))
    assert (first["name"], first["label"], first[cell], second["error_message"]) == (cell, cell, "2", cell)


def test_console_text_cannot_move_the_cursor_or_break_a_line(report):
    register_text(AWKWARD)
    lines = report("console", "--benchmark_dry_run").splitlines()
    assert [line.count(r'é漢, "q" \ [red]\n\x1b[2J\t') for line in lines[-2:]] == [3, 1]


def test_a_console_that_lacks_a_character_shows_its_code(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding="ascii"))
    manual(name="é")
    assert main() == 0
    assert rb"\xe9/manual_time" in sys.stdout.buffer.getvalue()


def test_the_console_names_the_unit_of_a_coefficient(report, clock):
    manual().arg(1).arg(2).unit("s").complexity(lapmark.o1)
    fit = report("console", "--benchmark_time_unit=ms").splitlines()[-2]
    assert fit.split() == ["f/manual_time_BigO", "250.00", "(1)", "0.00", "(1)", "in", "ms"]


def test_a_note_is_shown_once_per_instance(report):
    manual(0.0).arg(1).arg(2).repetitions(3).max_time(1e-9)
    assert report("console").count("  note: stopped early") == 2


@pytest.mark.parametrize(
    ("environment", "flag", "is_coloured"),
    [
        ({}, "auto", True),
        ({"NO_COLOR": "1"}, "auto", False),
        ({"TERM": "dumb"}, "auto", False),
        ({"NO_COLOR": "1"}, "yes", True),
    ],
)
def test_colour_on_a_terminal(environment, flag, is_coloured, monkeypatch, capsys):
    for variable, value in ({"TERM": "xterm", "NO_COLOR": ""} | environment).items():
        monkeypatch.setenv(variable, value)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    manual()
    main(f"--benchmark_color={flag}")
    assert ("\x1b[0;32mf/manual_time" in capsys.readouterr().out) == is_coloured


def test_number_formats():
    values = [0, 0.5, 0.009, 999.5, 1234567, -2500, 1e40]
    assert " ".join(map(with_prefix, values)) == "0 0.5 9m 0.9995k 1.23457M -2.5k 1e+40"
    assert [with_prefix(value, 1024) for value in (1000, 4096, 0.001)] == ["1000", "4Ki", "1.024m"]
    cells = [time_cell(value) for value in (0.5, 5, 50, 500.6, 1e10)]
    assert cells == ["     0.500", "      5.00", "      50.0", "       501", "1.0000e+10"]


def test_warnings_about_the_machine_name_their_remedy():
    manual()
    text = preamble(
        lapmark.run().context | {"cpu_scaling_enabled": True, "aslr_enabled": True, "key": "value"}
    )
    assert all(part in text for part in ("--governor performance", "setarch -R", "\nkey: value\n"))


class Recorder(lapmark.Reporter):
    def __init__(self, agrees=True):
        self.calls, self.agrees = [], agrees

    def report_context(self, context):
        self.calls.append("context")
        return self.agrees

    def report_runs_config(self, *config):
        self.calls.append(config)

    def report_runs(self, rows):
        self.calls.append(len(rows))

    def finalize(self):
        self.calls.append("finalize")


def test_custom_reporters_are_told_everything_in_order(tmp_path, capsys):
    display, file, out = Recorder(), Recorder(), tmp_path / "out.json"
    manual().repetitions(2).display_aggregates_only()
    lapmark.initialize(["bench", f"--benchmark_out={out}"])
    assert lapmark.run_benchmarks(display, file) == 1
    assert display.calls == ["context", (0.5, False, 3), 4, "finalize"]
    assert file.calls == ["context", (0.5, False, 3), 2, 4, "finalize"]
    assert (capsys.readouterr().out, len(strict_json(out.read_text())["benchmarks"])) == ("", 6)


def test_a_reporter_can_cancel_the_run():
    display = Recorder(agrees=False)
    manual()
    lapmark.run_benchmarks(display)
    assert display.calls == ["context", "finalize"]


@pytest.mark.skipif(not COMPARE.exists(), reason="needs compare.py, from Debian's libbenchmark-tools")
def test_upstreams_compare_reads_our_files(tmp_path):
    pytest.importorskip("scipy")
    old, new, dump = (tmp_path / f"{name}.json" for name in ("old", "new", "dump"))
    for out, seconds in ((old, 0.25), (new, 0.5)):
        lapmark.clear_registered_benchmarks()
        manual(seconds, hits=1).params(n=[1, 2]).complexity(lapmark.o1)
        manual(seconds, "sampled").stop("samples", count=5)
        assert main(f"--benchmark_out={out}", "--benchmark_repetitions=3") == 0
    call([sys.executable, COMPARE, "-d", dump, "benchmarks", old, new])
    changes = {each["name"]: each["measurements"][0]["time"] for each in strict_json(dump.read_text())}
    for name in ("f/n:1/manual_time", "f/n:2/manual_time_mean", "sampled/manual_time", "OVERALL_GEOMEAN"):
        assert changes[name] == pytest.approx(1)
