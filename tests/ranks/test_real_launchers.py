"""Real torchrun and mpirun jobs on loopback. Times are manual, so that every number is known."""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest
from pytest import approx

ALL_REDUCE = {
    "torchrun": """
        import atexit, torch, torch.distributed as dist
        dist.init_process_group("gloo")
        atexit.register(dist.destroy_process_group)
        def all_reduce(value):
            tensor = torch.tensor([value])
            dist.all_reduce(tensor)
            return tensor.item()
    """,
    "mpirun": """
        from mpi4py import MPI
        all_reduce = MPI.COMM_WORLD.allreduce
    """,
}

COMMON = """
    import os, time

    def slow_rank(state):
        for _ in state:
            if state.rank == 1:
                time.sleep(0.002)
            all_reduce(1)
            state.set_iteration_time(0.003 if state.rank == 1 else 0.001)
        assert all_reduce(state.iterations) == state.iterations * state.world_size
        state.counters["rank"] = benchmark.Counter(state.rank, benchmark.Counter.kAvgThreads)
        state.items_processed = state.iterations

    def shared(body, name=None):
        return benchmark.BENCHMARK(body, name).distributed().use_manual_time().unit("ms")

    shared(slow_rank, "first").min_time(0.03)
"""


LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo", "OMPI_MCA_oob_tcp_if_include": "lo", "OMPI_MCA_btl": "self,vader"}


def launcher_command(launcher, ranks):
    if launcher == "mpirun":
        return ["mpirun", "--oversubscribe", "--allow-run-as-root", "-n", str(ranks), sys.executable]
    any_port = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    return [sys.executable, "-m", "torch.distributed.run", *any_port, f"--nproc-per-node={ranks}"]


@pytest.fixture(params=["torchrun", "mpirun"])
def launch(request, script, tmp_path):
    launcher = request.param
    needed = "torch" if launcher == "torchrun" else "mpi4py"
    if not importlib.util.find_spec(needed) or (launcher == "mpirun" and not shutil.which("mpirun")):
        pytest.skip(f"{launcher} or {needed} is not installed")

    def run(ranks, source, *flags):
        _, path = script(
            dedent(ALL_REDUCE[launcher]) + dedent(COMMON) + dedent(source) + "benchmark.main()\n"
        )
        out = tmp_path / "out.json"
        environment = {**LOOPBACK, **os.environ}
        finished = subprocess.run(
            [*launcher_command(launcher, ranks), path, f"--benchmark_out={out}", *flags],
            env=environment,
            capture_output=True,
            text=True,
            timeout=120,
        )
        print(finished.stdout, finished.stderr, file=sys.stderr)
        rows = json.loads(out.read_text())["benchmarks"]
        return finished, {row["name"].split("/")[0]: row for row in rows}

    return run


@pytest.mark.parametrize("ranks", [2, 4])
def test_all_ranks_agree_on_counts_and_the_time_is_the_slowest(launch, ranks):
    finished, rows = launch(
        ranks,
        """
        shared(slow_rank, "sampled").stop("precision")

        @benchmark.register
        @benchmark.option.iterations(1)
        def alone(state):
            print("alone", state.rank, state.world_size)
            for _ in state:
                pass

        @benchmark.register
        @benchmark.option.distributed()
        @benchmark.option.stop("samples", count=5)
        def on_the_real_clock(state):
            for _ in state:
                time.sleep(0.002 * state.rank)
        """,
        "--benchmark_enable_random_interleaving",
    )
    assert finished.returncode == 0
    assert finished.stdout.count("Benchmark ") == finished.stdout.count("alone 0 1") == 1
    for row in rows["first"], rows["sampled"]:
        assert row["real_time"] == approx(3) and row["lapmark"]["ranks"] == approx([1, 3, 1, 1][:ranks])
        assert (row["rank"], row["items_per_second"]) == approx(((ranks - 1) / 2, ranks / 0.003))
    assert rows["on_the_real_clock"]["real_time"] >= 2e6 * (ranks - 1)


def test_a_rank_that_fails_outside_a_collective_gives_a_row_and_the_suite_goes_on(launch):
    finished, rows = launch(
        2,
        """
        def in_loop(state):
            for _ in state:
                state.set_iteration_time(1e-3)
                assert state.rank == 0 or state.iterations < 5, "mid-loop"

        def skips(state):
            if state.rank:
                return state.skip_with_message("no data")
            for _ in state:
                state.set_iteration_time(1)

        shared(in_loop).stop("precision")
        shared(skips)
        shared(slow_rank, "in_setup").setup(lambda state: 1 / (1 - state.rank))
        if os.environ.get("RANK", os.environ.get("OMPI_COMM_WORLD_RANK")) == "0":
            shared(slow_rank, "only_on_rank_0")
        shared(slow_rank, "last").iterations(2)
        """,
    )
    assert finished.returncode != 0
    assert rows["in_loop"]["error_message"] == "rank 1: AssertionError: mid-loop"
    assert rows["skips"]["skip_message"] == "rank 1: no data"
    assert rows["in_setup"]["error_message"].startswith("rank 1: ZeroDivisionError")
    assert "no such benchmark" in rows["only_on_rank_0"]["error_message"]
    assert rows["last"]["real_time"] == approx(3)


@pytest.mark.parametrize("fault", ["1 / 0", "os.kill(os.getpid(), 9)"])
def test_a_rank_lost_while_the_others_are_in_a_collective_ends_the_job_with_a_valid_file(launch, fault):
    source = f"""
        def breaks(state):
            for _ in state:
                if state.rank == 1:
                    {fault}
                state.set_iteration_time(all_reduce(1))

        shared(breaks)
    """
    finished, rows = launch(2, source, "--benchmark_timeout=3s")
    assert finished.returncode != 0 and rows["first"]["real_time"] == approx(3)
    assert rows.get("breaks", {"error_occurred": True})["error_occurred"]


def test_the_example_runs():
    if not importlib.util.find_spec("torch"):
        pytest.skip("torch is not installed")
    example = Path(__file__).parents[2] / "examples" / "distributed" / "all_reduce.py"
    flags = ["--benchmark_min_time=3x", "--benchmark_format=json"]
    environment = {**LOOPBACK, **os.environ, "CUDA_VISIBLE_DEVICES": ""}
    printed = subprocess.check_output([*launcher_command("torchrun", 2), example, *flags], env=environment)
    assert [len(row["lapmark"]["ranks"]) for row in json.loads(printed)["benchmarks"]] == [2, 2, 2]
