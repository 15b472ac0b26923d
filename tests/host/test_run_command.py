"""`lapmark run`, and scripts as real suites write them."""

import importlib.metadata
import re
import sys
from pathlib import Path

import pytest
from host.tools import call, strict_json

import lapmark
from lapmark.definition.benchmark import OPTION_NAMES
from lapmark.runner.flags import FLAGS, spelling

ROOT = Path(__file__).parents[2]
RUN = [sys.executable, "-m", "lapmark", "run"]
QUICK_JSON = ["--benchmark_dry_run", "--benchmark_format=json"]
LOOP = "def loop(state):\n    while state:\n        pass\n"

WITH_ABSL = """
from absl import app, flags
size = flags.DEFINE_integer("{name}", 1, "The argument.")
app.call_after_init(lambda: benchmark.BENCHMARK(loop, "{name}").arg(size.value))
if __name__ == "__main__":
    benchmark.main()
"""


def names_run(command, *flags, code=0):
    return [
        row["name"] for row in strict_json(call(command, *flags, *QUICK_JSON, code=code).stdout)["benchmarks"]
    ]


def test_a_folder_runs_as_one_suite_however_its_scripts_end(script, tmp_path):
    endings = {
        "bench_a.py": "",
        "bench_b.py": "if __name__ == '__main__':\n    raise SystemExit(benchmark.main())",
        "c_benchmark.py": "import sys\nbenchmark.initialize(sys.argv)\nbenchmark.run_benchmarks()",
        "helper.py": "",
    }
    for name, ending in endings.items():
        script(f"{LOOP}benchmark.register(loop, name={name!r})\n{ending}", name)
    assert names_run(RUN, tmp_path, tmp_path / "bench_a.py") == list(endings)[:3]


def test_a_script_for_the_official_binding_runs_unchanged(tmp_path):
    (tmp_path / "neighbour.py").write_text(LOOP)
    (tmp_path / "suite.py").write_text(
        "import google_benchmark\nfrom google_benchmark import Counter, option\nfrom neighbour import loop\n"
        "google_benchmark.register(option.threads(2)(loop))\ngoogle_benchmark.main()\n"
    )
    assert names_run(RUN, tmp_path / "suite.py") == ["loop/threads:2"]
    assert not [file for file in importlib.metadata.files("lapmark") if "google_benchmark" in file.parts[0]]


def test_what_a_script_holds_open_around_main_is_open_while_it_runs(script):
    source = """
        with open(__file__) as file:
            benchmark.register(lambda state: [file.read() for _ in state], name="read")
            benchmark.main()
    """
    assert names_run(RUN, script(source)[1]) == ["read"]


def test_an_error_row_fails_the_command(script):
    assert names_run(RUN, script("benchmark.register(lambda state: 1 / 0, name='f')")[1], code=1) == ["f"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "needs a file"),
        (["missing.py"], "no file or folder"),
        (["."], "has no file named"),
        (["x.py"], "is registered"),
    ],
)
def test_nothing_to_run_is_a_usage_error(arguments, message, script, tmp_path):
    script("benchmark.main()", "x.py")
    assert message in call(RUN, *arguments, code=2, cwd=tmp_path).stderr


def test_absl_flags_and_late_registration(script):
    pytest.importorskip("absl")
    command = script(LOOP + WITH_ABSL.format(name="size"))
    assert names_run(command, "--size=8", "--foreign") == ["size/8"]
    assert "--size=big" in call(command, "--size=big", code=2).stderr


def test_absl_flags_reach_every_script_of_a_folder(script, tmp_path):
    pytest.importorskip("absl")
    for name in ("rows", "width"):
        script(LOOP + WITH_ABSL.format(name=name), f"bench_{name}.py")
    assert names_run(RUN, tmp_path, "--rows=2", "--width=3") == ["rows/2", "width/3"]


def test_main_inside_absls_own_run(script):
    pytest.importorskip("absl")
    source = "from absl import app\nimport sys\nbenchmark.register(loop)\n"
    source += "app.run(lambda argv: benchmark.run_benchmarks() and 0, benchmark.initialize(sys.argv))"
    assert names_run(script(LOOP + source)) == ["loop"]


@pytest.mark.parametrize("name", ["containers", "complexity", "threads", "custom_main"])
def test_example_runs(name):
    done = call([sys.executable, ROOT / "examples" / f"{name}.py"], "--benchmark_min_time=2x")
    assert done.stdout and "ERROR" not in done.stdout


def test_the_reference_covers_every_option_flag_and_state_member():
    words = set(re.findall(r"[\w-]+", (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")))
    members = [name for name in dir(lapmark.State) if not name.startswith("_")]
    assert {*OPTION_NAMES, *map(spelling, FLAGS), *members} - words == set()
