import os
import re
import shlex
import signal
import subprocess
import sys

import pytest
from result_files import lapmark_command

from lapmark.compare.command import Command, filter_for

AWKWARD = ["a<b, c>/[x]{2}", "a.b+(c)|d\\e^$*?", '$(exit 9); `it\'s` "x"', "[:alpha:]", "\u00b5"]

# Manual times, so that nothing depends on the machine's speed.
SUITE = """
import os
import {module} as benchmark

for name, seconds in [("changes", float(os.environ["SECONDS_EACH"])), *[(each, 0.02) for each in {names!r}]]:
    def body(state, seconds=seconds):
        while state:
            state.set_iteration_time(seconds)

    benchmark.register(benchmark.option.use_manual_time()(body), name=name)
benchmark.main()
"""


@pytest.fixture(params=["lapmark", "google_benchmark"])
def suite(request, tmp_path):
    pytest.importorskip(request.param)
    path = tmp_path / "a suite.py"
    path.write_text(SUITE.format(module=request.param, names=AWKWARD), encoding="utf-8")
    return lambda seconds: f"SECONDS_EACH={seconds} {shlex.join([sys.executable, str(path)])}"


def test_two_commands_are_compared(suite, capsys):
    outcome = lapmark_command(capsys, "ab", suite(0.02), suite(0.03), "--format=json")
    assert outcome.verdicts == {"changes/manual_time": "slower"} | {
        f"{each}/manual_time": "same" for each in AWKWARD
    }
    assert (outcome.code, outcome.entries[0]["change"]) == (1, pytest.approx(0.5))


def test_awkward_names_select_just_themselves(suite):
    names = {f"{name}/manual_time" for name in AWKWARD}
    assert {row.name for row in Command(suite(1), [], 60)(names)} == names


def test_runs_are_short_unless_the_command_says_otherwise(suite):
    short, own = (Command(suite(0.02) + flag, [], 60)(None)[0] for flag in ("", " --benchmark_min_time=7x"))
    assert (short.iterations, own.iterations) == (1, 7)


def test_a_slow_first_pass_is_not_what_gets_measured(script):
    command = script("""
        times = iter([5.0])

        @benchmark.register
        @benchmark.option.use_manual_time()
        def compiles(state):
            for _ in state:
                state.set_iteration_time(next(times, 0.001))

        benchmark.main()
    """)
    assert Command(shlex.join(command), [], 60)(None)[0].real_seconds == pytest.approx(0.001)


def test_a_filter_is_exact_or_is_not_given():
    assert not re.search(filter_for(["a/8"]), "a/80")
    assert filter_for([f"name{number}" for number in range(5000)]) is filter_for(["a\0"]) is None


def test_an_error_row_is_a_failed_benchmark_and_not_a_failed_command(script, capsys):
    source = "benchmark.register(lambda state: state.{}('why'), name='a')\nbenchmark.main()"
    old, new = (
        shlex.join(script(source.format(how), f"{how}.py"))
        for how in ("skip_with_message", "skip_with_error")
    )
    outcome = lapmark_command(capsys, "ab", old, new, "--format=json")
    assert (outcome.code, outcome.verdicts) == (1, {"a": "failed"})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            ["sh -c 'echo oh no; exit 7'"] * 2,
            "exited with 7 and wrote no --benchmark_out file. Its output ended:\n  oh no",
        ),
        (["sh -c 'sleep 60'"] * 2 + ["--timeout=50ms"], "raise --timeout"),
        (["python", "old.py", "python", "new.py"], "in quotes"),
        (["true", " "], "a command is empty"),
        (["true", "true", "--benchmark_out=x"], "sets --benchmark_out itself"),
        (["true", "true", "--max-time=soon"], "expected a time"),
    ],
)
def test_a_command_that_gives_no_results_is_bad_input(capsys, arguments, message):
    outcome = lapmark_command(capsys, "ab", *arguments)
    assert outcome.code == 2
    assert message in outcome.err


def heed_ctrl_c():
    """A test run that a shell started in the background inherits an ignored SIGINT."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@pytest.mark.timeout(30)
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_running_command_too(tmp_path, ending):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    command = f"sh -c 'echo up; sleep 40' > {shlex.quote(str(pipe))}"
    with (
        subprocess.Popen(
            [sys.executable, "-m", "lapmark", "ab", command, command], preexec_fn=heed_ctrl_c
        ) as gate,
        pipe.open() as held,
    ):
        assert held.readline() == "up\n"
        gate.send_signal(ending)
        # The pipe ends only once every process that holds it is gone.
        assert held.read() == ""
        assert gate.wait() == 128 + ending
