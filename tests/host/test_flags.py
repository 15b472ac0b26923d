import dataclasses

import pytest
from host.tools import empty, main, manual, names, only_row, strict_json

import lapmark
from lapmark import BENCHMARK
from lapmark.runner import flags
from lapmark.runner.settings import Settings


def parsed(*arguments, **environment):
    return flags.parse(arguments, environment)[0]


def test_every_setting_has_a_flag_in_the_help(capsys):
    assert main("--help") == 0
    listed = [
        line.split()[0].partition("=")[0] for line in capsys.readouterr().out.splitlines() if "  --" in line
    ]
    assert sorted(listed) == sorted(flags.spelling(field.name) for field in dataclasses.fields(Settings))


@pytest.mark.parametrize("text", ["false", "NO", "Off", "0", "f", "N", "-"])
def test_false_words(text):
    assert parsed(f"--benchmark_dry_run={text}").dry_run is False


@pytest.mark.parametrize("ending", ["", "=", "=1", "=00", "=yes", "=anything"])
def test_all_else_is_true(ending):
    assert parsed(f"--benchmark_dry_run{ending}").dry_run is True


@pytest.mark.parametrize(
    ("text", "value"), [("2s", 2.0), ("100ms", 0.1), ("1e-3s", 0.001), ("7x", 7), ("", 0.0)]
)
def test_min_time(text, value):
    assert repr(parsed(f"--benchmark_min_time={text}").min_time) == repr(value)


def test_a_time_without_a_unit_is_seconds_with_a_warning(capsys):
    assert parsed("--benchmark_min_time=2").min_time == 2
    assert "has no unit" in capsys.readouterr().err


def test_the_last_flag_beats_earlier_ones_and_the_environment():
    environment = {"BENCHMARK_REPETITIONS": "9", "BENCHMARK_FILTER": "a", "V": "2"}
    settings = parsed("--benchmark_repetitions=2", "--benchmark_repetitions=3", **environment)
    assert (settings.repetitions, settings.filter, settings.v) == (3, "a", 2)


def test_a_bad_variable_is_reported_and_ignored(capsys):
    assert parsed(BENCHMARK_REPETITIONS="many").repetitions == 1
    assert "ignoring BENCHMARK_REPETITIONS" in capsys.readouterr().err


BAD_FLAGS = [
    *["min_time=abc", "min_time=0x", "min_time=1e3x", "min_time=-1s", "min_time=1e999s", "max_time=0"],
    *["repetitions=0", "repetitions=-1", "repetitions", "format=JSON", "time_unit=h", "color=", "stop=never"],
    *["context=a", "context=date=today", "perf_counters=joules", "filter=(", "filter=nothing", "filter=-"],
    "fliter=f",
]


@pytest.mark.parametrize("flag", BAD_FLAGS)
def test_a_bad_flag_runs_nothing_and_spares_the_file(flag, tmp_path, capsys):
    out = tmp_path / "out.json"
    out.write_text("precious")
    manual()
    assert main(f"--benchmark_out={out}", f"--benchmark_{flag}") == 2
    captured = capsys.readouterr()
    assert (captured.out, captured.err[:7], out.read_text()) == ("", "error: ", "precious")


def test_a_misspelt_flag_gets_a_suggestion(capsys):
    assert main("--benchmark-min-time=1s") == 2
    assert "did you mean --benchmark_min_time?" in capsys.readouterr().err


def test_a_missing_output_folder_is_found_before_anything_runs(tmp_path, capsys):
    manual()
    assert main(f"--benchmark_out={tmp_path}/missing/out.json") == 2
    assert capsys.readouterr().out == ""


def test_other_programs_arguments_pass_through(capsys):
    others = lapmark.initialize(["bench", "--size=3", "--benchmark_filter=f", "data", "--v=loud"])
    assert (others, lapmark.get_benchmark_filter()) == (["bench", "--size=3", "data", "--v=loud"], "f")
    assert lapmark.report_unrecognized_arguments(others)
    assert not lapmark.report_unrecognized_arguments(["bench"])
    assert capsys.readouterr().err.count("unrecognized") == 3


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [("all", "call f/1 f/20"), ("-all", "f/1 f/20"), ("[[:digit:]]{2}", "f/20"), (r"\d$", "f/1 f/20")],
)
def test_filter(pattern, expected):
    BENCHMARK(empty, "call")
    BENCHMARK(empty, "DISABLED_f/30")
    BENCHMARK(empty, "f").arg(1).arg(20)
    assert names(filter=pattern) == expected.split()


@pytest.mark.parametrize(("skip", "code"), [("skip_with_error", 1), ("skip_with_message", 0)])
def test_only_an_error_row_fails_the_command(skip, code):
    BENCHMARK(lambda state: getattr(state, skip)("why"))
    assert main() == code


def test_a_custom_main_can_run_twice(monkeypatch, capsys):
    monkeypatch.setenv("BENCHMARK_FORMAT", "json")
    manual(name="a").arg(1).arg(2)
    manual(name="b")
    lapmark.set_benchmark_filter("a/[12]")
    lapmark.initialize(["bench"])
    for arguments, count in (({}, 2), ({"filter": "^b"}, 1)):
        assert lapmark.run_benchmarks(**arguments) == count
        assert len(strict_json(capsys.readouterr().out)["benchmarks"]) == count


def test_the_first_value_of_a_context_key_wins(monkeypatch, capsys):
    monkeypatch.setenv("BENCHMARK_CONTEXT", "z=environment")
    manual()
    lapmark.add_custom_context("early", "code")
    lapmark.initialize(
        ["bench", "--benchmark_context=z=flag,early=flag,late=flag", "--benchmark_format=json"]
    )
    lapmark.add_custom_context("late", "code")
    lapmark.run_benchmarks()
    captured = capsys.readouterr()
    custom = list(strict_json(captured.out)["context"].items())[-4:-1]
    assert custom == [("early", "code"), ("late", "flag"), ("z", "environment")]
    assert "'late' is set already" in captured.err


def test_the_unit_comes_from_option_flag_or_default():
    benchmark = manual()
    lapmark.set_default_time_unit(lapmark.kMillisecond)
    assert (only_row().real_time, lapmark.get_default_time_unit()) == (250, lapmark.kMillisecond)
    assert only_row(time_unit=lapmark.kSecond).real_time == 0.25
    benchmark.unit(lapmark.kMicrosecond)
    assert only_row(time_unit="s").real_time == 250_000


@pytest.mark.parametrize(("level", "lines"), [(1, 0), (2, 2), (3, 3)])
def test_verbosity_logs_each_run_and_next_count(level, lines, capsys):
    manual()
    main(f"--v={level}")
    assert lapmark.get_benchmark_verbosity() == level
    assert capsys.readouterr().err.count("f/manual_time: ") == lines
