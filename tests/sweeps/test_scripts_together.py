"""Several scripts under `lapmark run`, and what is made of a run that did not finish."""

import subprocess
import sys

LOOP = """
@benchmark.register
@benchmark.option.iterations(1)
def {name}(state):
    for _ in state:
        {work}
"""


def loop(name, work="pass"):
    return LOOP.format(name=name, work=work)


def lapmark(folder, *arguments):
    return subprocess.run(
        [sys.executable, "-m", "lapmark", *arguments], cwd=folder, capture_output=True, text=True
    )


def test_a_script_never_gets_another_folders_module(script, tmp_path):
    for name in "xy":
        (tmp_path / name).mkdir()
        (tmp_path / name / "helper.py").touch()
        script("import helper" + loop(name), f"{name}/bench_it.py")
    done = lapmark(tmp_path, "run", "x", "y")
    assert done.returncode == 2 and "are one module to Python" in done.stderr


def test_code_after_main_does_not_run_between_workers(script, tmp_path):
    for name in "ab":
        script(loop(name) + "benchmark.main()\nprint('cleaning up')", f"bench_{name}.py")
    done = lapmark(tmp_path, "run", ".", "--benchmark_isolation=each")
    assert done.returncode == 0 and "cleaning up" not in done.stdout


def test_flags_that_a_script_passes_are_not_dropped_in_silence(script, tmp_path):
    script(loop("a") + "benchmark.main(['bench', '--benchmark_repetitions=2'])")
    assert "ignores the flags" in lapmark(tmp_path, "run", ".").stderr


def test_a_crashed_run_does_not_pass_the_gate(script, tmp_path):
    command = script(
        "import os, sys" + loop("a") + loop("z", "'crash' in sys.argv and os._exit(9)") + "benchmark.main()"
    )
    for name in ("old", "crash"):
        subprocess.run([*command, name, f"--benchmark_out={name}.json"], cwd=tmp_path)
    done = lapmark(tmp_path, "compare", "old.json", "crash.json")
    assert done.returncode == 2 and "1 of its 2 instances" in done.stderr


def test_resuming_does_not_erase_a_trace(script, tmp_path):
    script(loop("a"))
    flags = ("run", ".", "--benchmark_out=out.json", "--benchmark_trace=trace.json", "--benchmark_resume")
    assert lapmark(tmp_path, *flags).returncode == 0
    trace = (tmp_path / "trace.json").read_text()
    assert (lapmark(tmp_path, *flags).returncode, (tmp_path / "trace.json").read_text()) == (2, trace)


def test_the_console_shows_memory(script, tmp_path):
    script(loop("a", "bytearray(2_000_000)"))
    assert "max_bytes_used=2." in lapmark(tmp_path, "run", ".", "--benchmark_memory").stdout
