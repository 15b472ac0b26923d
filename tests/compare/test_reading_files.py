import json
import math
import os

import pytest
from result_files import lapmark_command, rows, save, steady

import lapmark
from lapmark.results import reading
from lapmark.results.reading import ResultFileError, load


def test_our_own_file_round_trips(tmp_path, clock):
    @lapmark.register
    @lapmark.option.params(kind=["a/b"])
    @lapmark.option.range(8, 64)
    @lapmark.option.complexity(lapmark.oN)
    @lapmark.option.stop("samples", count=4)
    def sweep(state):
        for _ in state:
            clock.work(1e-3 * state.range(0))
        state.complexity_n = state.range(0)
        state.counters["undefined"] = math.nan
        state.set_label('"quoted"\n\u00e9')

    lapmark.register(lambda state: state.skip_with_message("not today"), name="skips")
    lapmark.register(lambda state: state.skip_with_error("broken"), name="fails")
    path = tmp_path / "run.json"
    ran = lapmark.run(out=str(path), repetitions=2, memory=True)
    loaded = load(path)
    assert loaded.to_json() == json.loads(path.read_text()) == ran.to_json()
    assert math.isnan(loaded[0].counters["undefined"])
    assert loaded["sweep_RMS"].big_o == "N"


def test_details_of_the_future_are_kept_whole(tmp_path):
    details = {"regions": [{"name": "a", "children": [{"share": None}]}], "novel": 1}
    assert load(save(tmp_path / "a.json", rows("a", 1, lapmark=details)))[0].details == details


def test_statistics_of_old_versions_are_known_by_their_suffix(tmp_path):
    names = ["f/8", "f/8", "f/8_mean", "f/8_stddev", "running_mean"]
    entries = [{"name": name, "iterations": 9, "real_time": 5, "cpu_time": 5} for name in names]
    entries += [{"name": "f_BigO", "real_coefficient": 2, "big_o": "N"}, {"name": "f_RMS", "rms": 0.1}]
    assert [(row.run_name, row.aggregate_name) for row in load(save(tmp_path / "a.json", entries))] == [
        *[("f/8", statistic) for statistic in ("", "", "mean", "stddev")],
        ("running_mean", ""),
        ("f", "BigO"),
        ("f", "RMS"),
    ]


def test_bare_nan_and_raw_control_characters_are_read(tmp_path):
    path = tmp_path / "a.json"
    path.write_text(
        '{"benchmarks": [{"name": "a", "real_time": 1, "x": NaN, "y": -Infinity, "label": "\x1b"}]}'
    )
    (row,) = load(path)
    assert (math.isnan(row.counters["x"]), row.counters["y"], row.label) == (True, -math.inf, "\x1b")


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: json.dumps(
            json.loads(text, parse_int=float), sort_keys=True, ensure_ascii=False
        ).encode(),
    ],
    ids=["bom", "powershell", "crlf", "reformatted"],
)
def test_a_resaved_file_compares_like_the_clean_one(tmp_path, capsys, resave):
    old, new = (
        save(tmp_path / "old.json", steady("\u00b5", 10)),
        save(tmp_path / "new.json", steady("\u00b5", 20)),
    )
    clean = lapmark_command(capsys, "compare", old, new)
    new.write_bytes(resave(new.read_text()))
    assert lapmark_command(capsys, "compare", old, new) == clean
    assert clean.code == 1


def one_row(**keys):
    return json.dumps({"benchmarks": [{"name": "a", "real_time": 1, **keys}]}).encode()


BAD_FILES = {
    "is empty": b" \r\n",
    "is truncated": b'{\n "benchmarks": [\n  {"name": "a',
    "is not JSON: it starts with 'name,iterations": b"name,iterations\na,1\n",
    "is not valid JSON at line 2": b'{"benchmarks": [\n<<<<<<< HEAD\n]}',
    "more text after its JSON": one_row() + one_row(),
    "it is binary": b"\x89PNG\r\n\x1a\n\xff\xfe",
    'no "benchmarks" list': b'{"results": []}',
    "not a result file": b"[1, 2]",
    'in row 1, there is no "real_time"': b'{"benchmarks": [{"name": "a", "stats": {}}]}',
    'there is no "name"': b'{"benchmarks": [3]}',
    "has no benchmarks": b'{"benchmarks": []}',
    '"real_time" should be a number': one_row(real_time="1,5"),
    "too large to convert": one_row(real_time=10**400),
    "thousands of digits": b"9" * 5000,
    '"time_unit" should be': one_row(time_unit="min"),
    '"samples" should be': one_row(lapmark={"samples": ["1"]}),
    "a code and a message": one_row(lapmark={"notes": ["x"]}),
    "format_version 99": b'{"context": {"lapmark": {"format_version": 99}}, "benchmarks": []}',
    "json_schema_version 2": b'{"context": {"json_schema_version": 2}, "benchmarks": []}',
    "nested more than 64": b"[" * 65 + b"]" * 65,
    "levels deep": b"[" * 1_000_000,
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, capsys, cause):
    bad = tmp_path / "bad.json"
    bad.write_bytes(BAD_FILES[cause])
    outcome = lapmark_command(capsys, "compare", save(tmp_path / "old.json", rows("a", 1)), bad)
    assert (outcome.code, outcome.out) == (2, "")
    assert cause in outcome.err
    assert "bad.json" in outcome.err


def test_a_file_cut_anywhere_is_called_truncated(tmp_path):
    whole = save(tmp_path / "a.json", rows("a", 1.5e-3, skipped=False)).read_bytes()
    for length in range(1, len(whole)):
        (tmp_path / "a.json").write_bytes(whole[:length])
        with pytest.raises(ResultFileError, match="is truncated"):
            load(tmp_path / "a.json")


def test_a_file_past_the_size_limit_is_refused_unread(tmp_path):
    path = save(tmp_path / "a.json", [])
    os.truncate(path, reading.MAX_BYTES + 1)
    with pytest.raises(ResultFileError, match="larger than the limit of 512 MiB"):
        load(path)


def test_a_missing_file_is_the_same_kind_of_error(tmp_path):
    with pytest.raises(ResultFileError, match=r"cannot read .*none\.json: No such file"):
        load(tmp_path / "none.json")
