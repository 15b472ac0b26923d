import json
import subprocess
import sys

import pytest
from timed import time_loop

pytestmark = [pytest.mark.gpu, pytest.mark.filterwarnings("default")]


def test_two_ranks_that_share_a_gpu_finish_with_cuda_time(script, tmp_path):
    pytest.importorskip("torch")
    _, path = script("""
        import torch

        @benchmark.register
        @benchmark.option.distributed()
        @benchmark.option.use_cuda_time()
        def add(state):
            values = torch.ones(1 << (24 + 2 * state.rank), device="cuda")
            for _ in state:
                values += 1
            state.counters["passes"] = state.iterations

        benchmark.main()
    """)
    launcher = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--master-addr=127.0.0.1",
        "--nproc-per-node=2",
    ]
    subprocess.run([*launcher, path, f"--benchmark_out={tmp_path / 'out.json'}"], check=True)
    [row] = json.loads((tmp_path / "out.json").read_text())["benchmarks"]
    assert row["passes"] == 2 * row["iterations"]
    assert 10_000 < min(row["lapmark"]["ranks"]) <= max(row["lapmark"]["ranks"]) <= row["real_time"] * 1.001


def test_a_pinned_benchmark_runs_with_every_framework_on_its_device():
    cupy, torch = pytest.importorskip("cupy"), pytest.importorskip("torch")
    last = torch.cuda.device_count() - 1
    row = time_loop(
        lambda state: state.set_label(
            f"{cupy.ones(8).device.id} {torch.ones(8, device='cuda').device.index}"
        ),
        lambda each: each.use_cuda_time().device(last),
    )
    assert (row.label, row.details["device_index"], torch.cuda.current_device()) == (
        f"{last} {last}",
        last,
        0,
    )
