import json
import sys

import pytest
from markdown_it import MarkdownIt
from result_files import failed, lapmark_command, rows, save, steady

import lapmark
from lapmark.results.reading import load

HOSTILE = "<img src=x> | `a` **b** [c](d) @e \\"


@pytest.fixture
def results(tmp_path):
    details = {"params": {"dtype": "a/n:1", "scale": 0.5, "exact": True, "name": "x"}, "noise": 0.01}
    entries = [
        *rows(
            "add/8/rows:4/dtype:a/n:1/scale:0.5/exact:True/name:x/cuda_time", 2, unit="us", lapmark=details
        ),
        *rows(HOSTILE, 1500, hits=3),
        *failed("broken"),
    ]
    return load(save(tmp_path / "a.json", entries))


@pytest.mark.parametrize("format", ["console", "markdown", "csv", "json"])
def test_show_draws_what_the_run_drew(tmp_path, capsys, clock, format):
    @lapmark.register
    def work(state):
        for _ in state:
            clock.work(0.25)
        state.bytes_processed = 4096
        state.set_label("a label")

    path = tmp_path / "run.json"
    lapmark.main(
        ["run", f"--benchmark_out={path}", f"--benchmark_format={format}", "--benchmark_repetitions=2"]
    )
    drawn = capsys.readouterr().out
    assert lapmark_command(capsys, "show", path, f"--format={format}")[:2] == (0, drawn)
    assert "work_mean" in drawn


def test_show_takes_a_context_of_any_shape(tmp_path, capsys):
    outcome = lapmark_command(capsys, "show", save(tmp_path / "a.json", rows("a", 12), num_cpus="many"))
    assert (outcome.code, outcome.err) == (0, "num_cpus: many\n")
    assert "12.0 ns" in outcome.out


def test_show_can_hide_repetitions(tmp_path, capsys):
    mean = {**rows("a", 1)[0], "name": "a_mean", "run_type": "aggregate", "aggregate_name": "mean"}
    path = save(tmp_path / "a.json", [*steady("a", 1), mean, *rows("b", 1)])
    shown = json.loads(lapmark_command(capsys, "show", path, "--aggregates-only", "--format=json").out)
    assert [row["name"] for row in shown["benchmarks"]] == ["a_mean", "b"]


@pytest.mark.parametrize("text", [HOSTILE, "**b** [c](d) &amp; \\"])
@pytest.mark.parametrize("command", ["show", "compare"])
def test_users_text_stays_text_in_markdown(tmp_path, capsys, command, text):
    path = save(tmp_path / "a.json", rows(text, 1, label=text, **{text: 1}))
    written = lapmark_command(
        capsys, command, *[path] * (2 if command == "compare" else 1), "--format=markdown"
    )
    page = MarkdownIt().enable("table").render(written.out)
    assert f"<code>{text.replace('&', '&amp;').replace('<', '&lt;').replace('>', '&gt;')}</code></td>" in page
    assert not any(tag in page for tag in ("<img", "<strong", "<a "))


def test_results_are_a_sequence_that_also_knows_names(results):
    assert [row.name for row in results[1:]] == [HOSTILE, "broken"]
    assert (len(results), results["broken"], "broken" in results) == (3, results[-1], True)
    with pytest.raises(KeyError, match="no row is named 'nothing'"):
        results["nothing"]


def test_a_name_with_repetitions_is_not_taken_for_one_row(tmp_path):
    with pytest.raises(KeyError, match="5 rows are named 'a'; take 'a_mean'"):
        load(save(tmp_path / "a.json", steady("a", 1)))["a"]


def test_results_print_as_a_table(results):
    assert repr(results[2:]) == "Benchmark  Notes\nbroken     ERROR: out of memory\n1 row"
    assert "1.5 us" in repr(results)
    assert repr(results[:0]) == "0 rows"


def test_a_notebook_gets_an_escaped_table_of_bounded_length(results):
    page = lapmark.Results({}, results.rows * 100)._repr_html_()
    assert ("<img" in page, "&lt;img" in page, page.count("<tr>")) == (False, True, 61)
    assert "300 rows, of which the first 60 are shown" in page


def test_a_frame_has_typed_parameters_and_no_time_for_a_failure(results):
    frame = results.to_pandas()
    columns = ["arg0", "rows", "dtype", "scale", "exact", "param_name"]
    assert frame.loc[0, ["family", *columns]].tolist() == ["add", 8, 4, "a/n:1", 0.5, True, "x"]
    assert list(map(str, frame[columns].dtypes)) == [
        "Int64",
        "Int64",
        "string",
        "Float64",
        "boolean",
        "string",
    ]
    assert frame["real_seconds"].mean() == pytest.approx(1.75e-6)
    assert (frame["hits"][1], frame["noise"][0]) == (3, 0.01)


def test_a_frame_without_pandas_says_what_to_install(results, monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(ImportError, match="pip install pandas"):
        results.to_pandas()


def test_a_statistic_that_was_not_finite_can_be_shown(tmp_path, capsys):
    path = save(tmp_path / "a.json", rows("a", 1, lapmark={"statistics": {"skew": None}}))
    assert "skew=nan" in lapmark_command(capsys, "show", path).out
    assert load(path).to_json()["benchmarks"][0]["lapmark"] == {"statistics": {"skew": None}}
