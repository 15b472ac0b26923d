import os
import subprocess
import sys

import pytest
from faults.scripts import Suite, between, is_running, linux_only, stem, three, wait_until

import lapmark

pytestmark = linux_only

MARKING = "mark('imported')\nBENCHMARK(lambda state: (mark('ran'), good(state)), 'f').dense_range(1, 3)\n"


@pytest.mark.parametrize("host", [False, True])
@pytest.mark.parametrize(("isolation", "workers"), [("crash", 1), ("each", 3)])
def test_who_imports_and_who_measures(isolation, workers, host, tmp_path):
    suite = Suite(tmp_path, MARKING + "benchmark.main()")
    suite.run(f"isolation={isolation}", "repetitions=2", "enable_random_interleaving", host=host)
    assert (len(suite.marks("ran")), len(set(suite.marks("ran")))) == (6, workers)
    assert len(suite.marks("imported")) == workers + (not host)
    assert "Traceback" not in suite.stderr


@pytest.mark.parametrize("host", [False, True])
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("ctypes.string_at(0)", "SIGSEGV"),
        ("os._exit(0)", "exited with code 0"),
        ("os.kill(os.getpid(), 9)", "SIGKILL"),
    ],
)
def test_a_crash_costs_one_row_and_one_worker(line, message, host, tmp_path):
    suite = three(tmp_path, f"mark('imported')\nBENCHMARK(lambda state: {line}, 'fault').params(n=[1])")
    (row,) = between(suite.run(*[] if host else ["isolation=crash"], code=1, host=host))
    assert message in row["error_message"] and row["lapmark"]["params"] == {"n": 1}
    assert len(suite.marks("imported")) == 2 + (not host)


def test_a_crash_is_seen_although_a_forked_child_holds_the_connection(tmp_path):
    source = "def fault(state):\n    if not os.fork():\n        os.close(1); os.close(2)\n"
    source += "        while not os.path.exists('done'): time.sleep(0.05)\n    os._exit(3)\nBENCHMARK(fault)"
    try:
        assert "code 3" in between(three(tmp_path, source).run(code=1, host=True))[0]["error_message"]
    finally:
        (tmp_path / "done").touch()


def test_a_crash_keeps_earlier_repetitions_and_restarts_interleaved_instances(tmp_path):
    source = """
        def fault(state):
            mark("fault")
            if len(open("fault").readlines()) == 3:
                os._exit(1)
            good(state)
        BENCHMARK(fault)
        BENCHMARK(good).dense_range(1, 9)
    """
    rows = Suite(tmp_path, source).run("repetitions=4", "enable_random_interleaving", code=1, host=True)
    assert [row.get("error_occurred") for row in rows if stem(row) == "fault"] == [None, None, True]
    for n in range(1, 10):
        assert [row.get("repetition_index") for row in rows if row["run_name"] == f"good/{n}"] == [
            0,
            1,
            2,
            3,
        ] + [None] * 4


@pytest.mark.parametrize(
    "line",
    ["while True: pass", "ctypes.PyDLL(None).sleep(999)", "os.system('echo $$ > child; exec sleep 999')"],
)
def test_a_stuck_body_times_out(line, tmp_path):
    suite = three(tmp_path, f"def fault(state):\n    {line}\nBENCHMARK(fault)")
    assert "timed out after 2 s" in between(suite.run("timeout=2s", code=1))[0]["error_message"]
    wait_until(lambda: not any(map(is_running, suite.marks("child"))))


def test_the_timeout_spans_repetitions_and_leaves_out_imports(tmp_path):
    source = (
        "time.sleep(2.5)\nBENCHMARK(good)\nBENCHMARK(lambda s: (time.sleep(0.5), good(s))).repetitions(99)"
    )
    first, *slow = Suite(tmp_path, source).run("timeout=2s", code=1, host=True)
    assert first["iterations"] == 3 and len(slow) <= 4 and "timed out" in slow[-1]["error_message"]


def test_workers_give_the_report_of_one_process(tmp_path):
    source = """
        import enum
        class Kind(enum.StrEnum):
            fast = "fast"
        def timed(state):
            for _ in state:
                state.set_iteration_time(state.range(0) ** 2 + 1)
            state.complexity_n = state.range(0)
            state.set_label(Kind.fast)
            state.counters[Kind.fast] = float(os.environ["FROM_PARENT"]) + os.path.exists("bench_suite.py")
        family = BENCHMARK(timed).use_manual_time().range(1, 64).params(kind=[Kind.fast], type=[Kind])
        family.repetitions(2).compute_statistics("top", lambda values: max(values))
        family.complexity(lambda n: n**1.5)
        benchmark.add_custom_context("from", "script")
        benchmark.set_default_time_unit("ms")
    """
    suite = Suite(tmp_path, source, {**os.environ, "FROM_PARENT": "4"})
    reports = []
    for isolation in ("none", "crash", "each"):
        rows = suite.run(f"isolation={isolation}", host=True)
        reports.append([{key: row[key] for key in row if "cpu" not in key and key != "rms"} for row in rows])
        assert suite.document()["context"]["from"] == "script"
    assert reports[0] == reports[1] == reports[2]
    assert (reports[0][0]["fast"], reports[0][-2]["big_o"], reports[0][-2]["time_unit"]) == (5, "f(N)", "ms")


def test_a_script_may_change_its_folder(tmp_path):
    (tmp_path / "data").mkdir()
    suite = three(tmp_path, "os.chdir('data')")
    suite.out = tmp_path / "data" / "out.json"
    assert between(suite.run("isolation=each")) == []


def test_workers_may_differ_in_order_but_not_in_benchmarks(tmp_path):
    source = """
        mark("imported")
        names = {1: "abc", 2: "cba", 3: "abd"}[len(open("imported").readlines())]
        for name in names:
            BENCHMARK(lambda state, name=name: (good(state), state.set_label(name)), name)
    """
    suite = Suite(tmp_path, source)
    rows = suite.run("isolation=each", code=1, host=True)
    assert [(row["label"], row["family_index"]) for row in rows] == [("a", 0), ("b", 1)]
    assert "benchmarks differ: the first had 1 named 'c'" in suite.stderr


@pytest.mark.parametrize("flags", [{"isolation": "crash"}, {"timeout": 1}, {"devices": "all"}])
def test_run_refuses_workers(flags):
    with pytest.raises(ValueError, match=r"needs worker processes, which run\(\) cannot start"):
        lapmark.run(**flags)


def test_a_notebook_refuses_workers(tmp_path):
    pytest.importorskip("IPython")
    cell = "import lapmark; lapmark.main(['cell', '--benchmark_isolation=crash'])"
    command = [sys.executable, "-m", "IPython", f"--ipython-dir={tmp_path}", "-c", cell]
    assert (
        "a notebook or a prompt cannot start"
        in subprocess.run(command, capture_output=True, text=True).stderr
    )


def test_the_ranks_of_a_job_cannot_be_workers(tmp_path):
    suite = three(tmp_path, "BENCHMARK(good).distributed()", {**os.environ, "PMI_SIZE": "2"})
    for host in (False, True):
        suite.run("isolation=crash", code=2, host=host)
        assert "ranks of a distributed job" in suite.stderr
