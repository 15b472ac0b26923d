import json
import subprocess

import pytest

SUITE = """
    @benchmark.register
    @benchmark.option.iterations(3)
    def step(state):
        for _ in state:
            with state.region("part"):
                pass

    benchmark.main()
"""


@pytest.mark.parametrize("isolation", ["none", "crash"])
def test_the_trace_has_every_repetition_even_if_the_reports_hide_them(script, tmp_path, isolation):
    flags = ["trace=trace.json", "repetitions=2", "report_aggregates_only", f"isolation={isolation}"]
    subprocess.run([*script(SUITE), *[f"--benchmark_{flag}" for flag in flags]], cwd=tmp_path, check=True)
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert [event["pid"] for event in events if event["name"] == "part"] == [1, 1, 1, 2, 2, 2]


@pytest.mark.parametrize("flag", ["trace=missing/trace.json", "trace=out.json", "gpu_counters=speed"])
def test_a_bad_value_leaves_the_output_untouched(script, tmp_path, flag):
    (tmp_path / "out.json").write_text("earlier")
    done = subprocess.run([*script(SUITE), "--benchmark_out=out.json", f"--benchmark_{flag}"], cwd=tmp_path)
    assert (done.returncode, (tmp_path / "out.json").read_text()) == (2, "earlier")
