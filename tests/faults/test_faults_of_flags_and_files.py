import os
import resource
import subprocess

import pytest
from faults.scripts import Suite, between, leftovers, linux_only, three
from host.tools import strict_json

MANY = "BENCHMARK(good).dense_range(1, 98)"


@pytest.mark.parametrize("host", [False, True])
@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("isolaton=crash", "did you mean --benchmark_isolation"),
        ("shard=2/2", "I from 0"),
        ("devices=first", "such as 0,1"),
        ("filter=(", "regular expression"),
        ("filter=nothing", "no benchmark matches"),
        ("timeout=1s isolation=none", "needs worker processes"),
        ("resume out_format=csv", "needs the JSON file"),
        ("resume", "cannot resume"),
        ("out=missing/out.json", "cannot write to missing/out.json"),
        ("out=.", "cannot write to ."),
    ],
)
def test_a_bad_flag_runs_nothing_and_spares_the_file(flags, message, host, tmp_path):
    suite = three(tmp_path, "BENCHMARK(lambda state: mark('ran'))")
    suite.out.write_text('{"benchmarks": ["precious"]}')
    assert suite.run(*flags.split(), code=2, host=host) == ["precious"]
    assert message in suite.stderr and not suite.marks("ran") and not leftovers(tmp_path)


@pytest.mark.parametrize("limit", [5000, 8192, 12_345])
def test_a_disk_that_fills_in_mid_write_leaves_a_valid_file(limit, tmp_path):
    suite = three(tmp_path, MANY)
    rows = suite.run(code=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    assert limit - 500 < suite.out.stat().st_size <= limit
    assert [row["name"] for row in rows[1:]] == [f"good/{n}" for n in range(1, len(rows))]
    assert (
        "writing to out.json failed" in suite.stderr and "after" in suite.stdout and not leftovers(tmp_path)
    )


@linux_only
def test_a_file_on_a_full_device_leaves_the_display(tmp_path):
    suite = three(tmp_path, "")
    suite.run("out=/dev/full", code=1)
    assert "No space left" in suite.stderr and "after" in suite.stdout


@linux_only
@pytest.mark.parametrize("format", ["console", "json", "csv"])
def test_a_display_on_a_full_device_leaves_the_file(format, tmp_path):
    suite = three(tmp_path, "")
    with open("/dev/full", "w") as full:
        assert between(suite.run(f"format={format}", code=1, stdout=full)) == []
    assert suite.stderr.endswith("standard output failed: No space left on device\n")


@pytest.mark.parametrize("flag", ["format=console", "format=json", "isolation=crash"])
@pytest.mark.parametrize("streams", [["stdout"], ["stdout", "stderr"]])
def test_a_closed_pipe_is_quiet_and_the_file_is_completed(flag, streams, tmp_path):
    suite = three(tmp_path, "BENCHMARK(lambda state: (print('chatter'), good(state)))")
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as pipe:
        (row,) = between(suite.run(flag, **dict.fromkeys(streams, pipe)))
    assert row["iterations"] == 3 and "Broken" not in (suite.stderr or "")


@pytest.mark.parametrize("isolation", ["none", "crash"])
def test_running_twice_in_a_process(isolation, tmp_path):
    source = """
        benchmark.initialize(sys.argv)
        for name in ("first", "second"):
            benchmark.clear_registered_benchmarks()
            BENCHMARK(lambda state: (mark(name), good(state)), name)
            assert benchmark.run_benchmarks() == 1
    """
    suite = Suite(tmp_path, source)
    assert [row["name"] for row in suite.run(f"isolation={isolation}")] == ["second"]
    assert len(suite.marks("first")) == len(suite.marks("second")) == 1


def test_links_and_the_mode_of_the_file_are_kept(tmp_path):
    suite, target, twin = three(tmp_path, MANY), tmp_path / "target", tmp_path / "twin"
    target.write_text("old" * 100_000)
    target.chmod(0o640)
    twin.hardlink_to(target)
    suite.out.symlink_to(target)
    assert len(suite.run()) == 100
    assert suite.out.is_symlink() and target.samefile(twin) and target.stat().st_mode & 0o777 == 0o640
    assert not leftovers(tmp_path)


@pytest.mark.parametrize("into_file", [False, True])
def test_the_file_may_be_a_stream(into_file, tmp_path):
    suite = three(tmp_path, MANY)
    with suite.out.open("w") as file:
        command = suite.command("out=/dev/stderr", "format=json")
        done = subprocess.run(
            command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=file if into_file else subprocess.PIPE
        )
    assert len(suite.rows() if into_file else strict_json(done.stderr)["benchmarks"]) == 100
