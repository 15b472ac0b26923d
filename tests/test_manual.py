"""Every Python snippet of the manual runs, and every link in it leads somewhere."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

# Writes the `run.json` that snippets read.
SWEEP = """
import lapmark

@lapmark.register(name="add")
@lapmark.option.params(dtype=["int8", "int16"], n=[1024, 2048])
def sweep(state):
    for _ in state:
        pass

lapmark.run(min_time="1x", repetitions=2, out="run.json")
lapmark.clear_registered_benchmarks()
benchmark = lapmark
"""


def snippets():
    for page in PAGES:
        for number, source in enumerate(
            re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
        ):
            needs_gpu = re.search(r"import cupy|\"cuda\"|\.cuda\(", source)
            yield pytest.param(
                source, id=f"{page.name}-{number}", marks=[pytest.mark.gpu] if needs_gpu else []
            )


@pytest.mark.parametrize("source", list(snippets()))
def test_snippet_runs(source, tmp_path):
    ending = '\nbenchmark.register(sweep)\nbenchmark.main(["snippet", "--benchmark_min_time=2x"])\n'
    (tmp_path / "snippet.py").write_text(SWEEP + source + ending, "utf-8")
    assert subprocess.run([sys.executable, "snippet.py"], cwd=tmp_path).returncode == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
