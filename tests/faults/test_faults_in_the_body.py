import csv
import io

import pytest
from faults.scripts import between, note_codes, three
from host.tools import strict_json

LOOP = "for _ in state: pass"
MANUAL = ".use_manual_time()"


def fault(*lines, options=""):
    return "def fault(state):\n" + "".join(f"    {line}\n" for line in lines) + f"BENCHMARK(fault){options}\n"


ERRORS = {
    "exception": (fault("for _ in state: 1 / 0"), "ZeroDivisionError"),
    "exit": (fault("sys.exit(0)"), "SystemExit"),
    "memory": (fault("raise MemoryError"), "MemoryError"),
    "syntax": (fault("eval('1 +')"), "SyntaxError"),
    "range": (fault("state.range(3)", options=".arg(1)"), "range(3)"),
    "setup": (fault(LOOP, options=".setup(lambda state: sys.exit(0))"), "SystemExit"),
    "thread": (fault("for _ in state: 1 / (state.thread_index - 2)", options=".threads(4)"), "ZeroDivision"),
    "fixture": (
        "class fault(benchmark.Fixture):\n    def set_up(self, state): 1 / 0\n"
        "    def body(self, state): good(state)\nbenchmark.BENCHMARK_F(fault, 'body')",
        "ZeroDivisionError",
    ),
    "no loop": (fault("pass"), "no loop"),
    "break": (fault("for _ in state: break"), "left its loop"),
    "return on the last pass": (fault("for _ in state: return", options=".iterations(1)"), "left its loop"),
    "second loop": (fault(LOOP, LOOP), "second"),
    "truth test": (fault("for _ in state: bool(state)"), "if state"),
    "pause twice": (fault("for _ in state: state.pause_timing(); state.pause_timing()"), "pause"),
    "resume alone": (fault("for _ in state: state.resume_timing()"), "resume"),
    "pause outside": (fault("state.pause_timing()", LOOP), "loop"),
    "ends paused": (fault("for _ in state: state.pause_timing()", options=".iterations(1)"), "paused"),
    "manual time unset": (fault(LOOP, options=MANUAL), "set_iteration_time"),
    **{
        f"manual time {text}": (
            fault(f"for _ in state: state.set_iteration_time(float('{text}'))", options=MANUAL),
            text,
        )
        for text in ("nan", "inf", "-1")
    },
    "counter of text": (fault(LOOP, "state.counters['k'] = 'many'"), "must be a number"),
    **{
        f"counter {key}": (fault(LOOP, f"state.counters['{key}'] = 1"), "cannot be named")
        for key in ("real_time", "name", "lapmark")
    },
}


@pytest.mark.parametrize("case", ERRORS)
def test_a_mistake_is_an_error_row_with_a_traceback(case, tmp_path):
    source, message = ERRORS[case]
    suite = three(tmp_path, source)
    (row,) = between(suite.run(code=1))
    assert message in row["error_message"] and row["real_time"] == 0
    assert f"{row['name']} failed:\nTraceback" in suite.stderr


@pytest.mark.parametrize("isolation", ["none", "crash"])
def test_a_failing_statistic_is_an_error_row(isolation, tmp_path):
    suite = three(
        tmp_path, fault(LOOP, options=".repetitions(2).compute_statistics('s', lambda _: sys.exit(0))")
    )
    rows = between(suite.run(f"isolation={isolation}", code=1))
    assert [row.get("error_occurred") for row in rows] == [None] * 6 + [True]


@pytest.mark.parametrize("lines", [("SKIP", LOOP), ("for _ in state: SKIP",), (LOOP, "SKIP")])
@pytest.mark.parametrize(
    ("kind", "key", "code"), [("error", "error_message", 1), ("message", "skip_message", 0)]
)
def test_a_skip_anywhere(lines, kind, key, code, tmp_path):
    source = fault(*lines).replace("SKIP", f"state.skip_with_{kind}('why')")
    assert between(three(tmp_path, source).run(code=code))[0][key] == "why"


def test_statistics_leave_out_a_failed_repetition(tmp_path):
    lines = ("t = next(times)", "state.set_iteration_time(t) if t else state.skip_with_error('once')")
    source = "times = iter([1, 0, 3])\n" + fault(
        *lines, options=f"{MANUAL}.iterations(1).repetitions(3).unit('s')"
    )
    _, failed, _, mean, *_ = between(three(tmp_path, source).run(code=1))
    assert (failed["error_message"], mean["iterations"], mean["real_time"]) == ("once", 2, 2)


@pytest.mark.parametrize(
    ("line", "options"),
    [
        ("state.set_iteration_time(0)", MANUAL),
        ("state.set_iteration_time(1e-15)", MANUAL),
        ("state.pause_timing(); time.sleep(0.001); state.resume_timing()", ""),
    ],
)
def test_a_goal_out_of_reach_ends_with_a_note(line, options, tmp_path):
    suite = three(
        tmp_path, fault(f"for _ in state: {line}", options=f"{options}.min_time(50).max_time(0.05)")
    )
    (row,) = between(suite.run("min_time=0.001s"))
    assert row["iterations"] and "max_time" in note_codes(row)


def test_manual_time_without_its_option_is_noted(tmp_path):
    (row,) = between(three(tmp_path, fault("for _ in state: state.set_iteration_time(1)")).run())
    assert note_codes(row) == ["manual_time_ignored"]


def test_an_old_state_cannot_change_a_row(tmp_path):
    source = "kept = []\nBENCHMARK(lambda state: (kept.append(state), good(state)), 'keeps')\n"
    keeps, row = between(three(tmp_path, source + fault("kept[0].set_label('late')")).run(code=1))
    assert "label" not in keeps and row["error_message"].startswith("RuntimeError")


def test_legal_counters_and_those_that_json_lacks(tmp_path):
    update = "state.counters.update(items_per_second=1, bytes_per_second=2, n=float('nan'), i=1e999)"
    (row,) = between(three(tmp_path, fault("for _ in state: state.counters['k'] += 1", update)).run())
    assert [row[key] for key in ("k", "n", "i", "items_per_second", "bytes_per_second")] == [
        3,
        None,
        None,
        1,
        2,
    ]


@pytest.mark.parametrize("isolation", ["none", "crash"])
@pytest.mark.parametrize("format", ["json", "csv"])
def test_prints_stay_out_of_a_report_for_programs(format, isolation, tmp_path):
    prints = (
        "print('python')",
        "os.write(1, b'system')",
        "ctypes.CDLL(None).printf(b'stdio')",
        "os.system('echo child')",
    )
    suite = three(tmp_path, fault(LOOP, *prints))
    suite.run(f"format={format}", f"isolation={isolation}")
    rows = (
        strict_json(suite.stdout)["benchmarks"]
        if format == "json"
        else csv.DictReader(io.StringIO(suite.stdout))
    )
    assert [row["name"] for row in rows] == ["before", "fault", "after"]
    assert all(word in suite.stderr for word in ("python", "system", "stdio", "child"))


def test_the_collector_is_restored(tmp_path):
    source = "usual = gc.get_threshold()\n" + fault(LOOP, "gc.disable()", "gc.set_threshold(1)")
    source += (
        "BENCHMARK(lambda s: (good(s), s.set_label(str(gc.isenabled() and gc.get_threshold() == usual))))"
    )
    assert between(three(tmp_path, source).run())[1]["label"] == "True"


@pytest.mark.parametrize(
    "ageing", ["pass", "gc.collect(0)", "gc.collect()", "junk = [[] for _ in range(10**5)]"]
)
@pytest.mark.parametrize(("ending", "code"), [("pass", 0), ("1 / 0", 1)])
def test_arrays_in_cycles_are_freed_before_the_next_instance(ageing, ending, code, tmp_path):
    source = "import weakref\nclass Array: pass\nalive = weakref.WeakSet()\n"
    making = (
        "alive.update([local := Array(), shared := state.once(Array)])",
        "local.me, shared.me = local, shared",
    )
    source += fault(*making, ageing, LOOP, ending)
    source += "BENCHMARK(lambda state: (state.set_label(f'{len(alive)} alive'), good(state)))"
    assert between(three(tmp_path, source).run(code=code))[1]["label"] == "0 alive"


@pytest.mark.parametrize("isolation", ["none", "crash"])
def test_any_text_comes_through(isolation, tmp_path):
    text = '=é漢, "q" \\ [red]\n\x1b[2J\t'
    source = fault(
        LOOP, f"state.set_label({text!r})", f"state.counters[{text!r}] = 1", options=f".name({text!r})"
    )
    suite = three(tmp_path, source)
    (row,) = between(suite.run(f"isolation={isolation}", "format=csv"))
    assert (row["name"], row["label"], row[text]) == (text, text, 1)
    cells = list(csv.DictReader(io.StringIO(suite.stdout)))[1]
    assert (cells["name"], cells["label"], cells[f"'{text}"]) == (f"'{text}", f"'{text}", "1")
    for format in ("console", "markdown"):
        suite.run(f"format={format}")
        assert "\x1b" not in suite.stdout and "[red]\\n" in suite.stdout
