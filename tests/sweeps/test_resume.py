import json
import random
import signal
import subprocess
import time

import pytest
from faults.scripts import Suite, leftovers, linux_only, three, wait_until
from sweeps.fitted import INSTANCES, SOURCE, known

pytestmark = linux_only


@pytest.fixture
def suite(tmp_path):
    return Suite(tmp_path, SOURCE)


def killed_at(suite, call, *flags):
    """The rows of a run that is killed in this call of a body."""
    (suite.folder / "ran").write_text("")
    (suite.folder / "budget").write_text(str(call))
    rows = suite.run(*flags, code=-signal.SIGKILL)
    (suite.folder / "budget").unlink()
    (suite.folder / "ran").write_text("")
    return rows


@pytest.mark.parametrize("call", [1, 3, 6, 9])
@pytest.mark.parametrize("isolation", ["none", "crash"])
def test_resuming_runs_only_the_rest_and_gives_the_uninterrupted_file(call, isolation, suite):
    whole = suite.run()
    assert not any("lapmark" in row for row in whole)
    killed_at(suite, call)
    assert known(suite.run("resume", f"isolation={isolation}")) == known(whole)
    assert len(suite.marks("ran")) == INSTANCES - call + 1


@pytest.mark.parametrize("flags", [[], ["report_aggregates_only"], ["enable_random_interleaving"]])
def test_an_interrupted_resume_loses_nothing(flags, suite):
    whole = suite.run("repetitions=2", *[flag for flag in flags if "random" not in flag])
    first = killed_at(suite, 12, "repetitions=2", *flags)
    second = killed_at(suite, 3, "repetitions=2", "resume", *flags)
    assert all(row in second for row in first)
    assert known(suite.run("repetitions=2", "resume", *flags)) == known(whole)


def test_a_finished_file_stays_as_it_is(suite):
    whole = suite.run("resume")
    assert suite.run("resume") == whole and len(suite.marks("ran")) == INSTANCES


def test_failed_instances_run_again_and_their_fits_are_redone(suite):
    whole = suite.run()
    (failure := suite.folder / "fail2").touch()
    suite.run(code=1)
    failure.unlink()
    assert known(suite.run("resume")) == known(whole) and len(suite.marks("ran")) == 2 * INSTANCES + 1


def test_the_selection_may_grow_but_not_shrink(suite):
    whole = suite.run()
    suite.run("filter=twin|own")
    assert known(suite.run("resume")) == known(whole) and len(suite.marks("ran")) == 2 * INSTANCES
    assert known(suite.run("resume", "filter=own", code=2)) == known(whole)
    assert "select all that the file holds" in suite.stderr


@pytest.mark.parametrize("flag", ["min_time=4x", "repetitions=2", "cache=cold", "dry_run", "shard=0/2"])
def test_other_measuring_flags_are_refused(flag, suite):
    whole = suite.run()
    assert suite.run("resume", flag, code=2) == whole
    assert flag.partition("=")[0] in suite.stderr


def test_another_gpu_is_refused(tmp_path, libcuda):
    import simulator

    suite = three(tmp_path, "BENCHMARK(good).use_cuda_time()", simulator.environment(libcuda))
    suite.run()
    suite.run("resume")
    suite.out.write_text(suite.out.read_text().replace("Simulated GPU", "Older GPU"))
    suite.run("resume", code=2)
    assert "Older GPU (100 SMs) against Simulated GPU" in suite.stderr


def test_two_hundred_kills_tear_no_file_and_lose_no_row(tmp_path):
    # Rows from a few hundred bytes to many pages. A life waits for its kill after forty, however fast it is.
    source = """
        budget = iter(range(40))
        def body(state):
            if os.path.exists("mortal") and next(budget, None) is None:
                time.sleep(999)
            good(state)
            state.set_label("x" * (state.range(0) % 7 == 0) * (state.range(0) * 997 % 30_000))
            mark("ran")
        BENCHMARK(body).dense_range(1, 400)
        benchmark.main()
    """
    generator = random.Random(6)
    for sweep in range(20):
        (folder := tmp_path / str(sweep)).mkdir()
        suite, rows = Suite(folder, source), []
        (folder / "mortal").touch()
        for life in range(10):
            (folder / "ran").write_text("")
            with suite.start("resume", stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
                try:
                    if life % 5 == 4:
                        time.sleep(generator.uniform(0, 0.1))  # While it starts, and takes over the file.
                    else:
                        wait_until((folder / "ran").read_text, step=0.0002)
                        time.sleep(generator.uniform(0, 0.004))
                finally:
                    process.kill()
            earlier, rows = rows, json.loads(suite.out.read_bytes())["benchmarks"]
            assert rows[: len(earlier)] == earlier and len(rows) - len(earlier) >= len(suite.marks("ran")) - 1
        (folder / "mortal").unlink()
        assert [row["name"] for row in suite.run("resume")] == [f"body/{n}" for n in range(1, 401)]
        assert not leftovers(folder)
