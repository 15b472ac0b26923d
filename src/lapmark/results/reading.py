"""Reads a result file: ours, or the JSON of any version of Google Benchmark."""

from __future__ import annotations

import json
import math
import os
from typing import Any

from lapmark.results.rows import FORMAT_VERSION, MEMORY_KEYS, ROW_KEYS, Row, Skip
from lapmark.results.table import Results
from lapmark.results.units import PER_SECOND

MAX_BYTES = 512 * 2**20
MAX_DEPTH = 64

_TOO_DEEP = f"is nested more than {MAX_DEPTH} levels deep, which is the limit"
_HOW_TO_WRITE = "write one with --benchmark_out=FILE"
_KINDS = {str: "text", int: "a whole number", dict: "an object", list: "a list", bool: "true or false"}
# A file does not say which counters are rates, but these two always are.
_STYLES = {"bytes_per_second": ("/s", 1024), "items_per_second": ("/s", 1000)}
_OLD_STATISTICS = ("mean", "median", "stddev", "cv")


class ResultFileError(ValueError):
    """A result file that cannot be read. The message names the file and the cause."""


def load(path: str | os.PathLike[str]) -> Results:
    """The results in a JSON file. A number that is `null` there is NaN here."""
    try:
        return _results(_parse(_read(path)))
    except OSError as error:
        raise ResultFileError(f"cannot read {os.fspath(path)}: {error.strerror}") from None
    except ResultFileError as error:
        raise ResultFileError(f"{os.fspath(path)} {error}") from None


def _read(path: str | os.PathLike[str]) -> bytes:
    with open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        # A pipe has no size to ask for.
        if size <= MAX_BYTES and len(data := file.read(size or MAX_BYTES + 1)) <= MAX_BYTES:
            return data
    raise ResultFileError(
        f"is larger than the limit of {MAX_BYTES // 2**20} MiB; split the run with --benchmark_filter"
    )


def _parse(data: bytes) -> Any:
    try:
        # Not strict, since Google Benchmark leaves control characters in labels unescaped.
        document = json.loads(data, strict=False)
    except json.JSONDecodeError as error:
        raise ResultFileError(_diagnose(error)) from None
    except UnicodeDecodeError as error:
        raise ResultFileError(
            f"is not {error.encoding} text at byte {error.start} ({error.reason}): "
            "it is binary, truncated or in another encoding"
        ) from None
    except RecursionError:
        raise ResultFileError(_TOO_DEEP) from None
    except ValueError:
        raise ResultFileError("holds a number with thousands of digits, which no result has") from None
    level = [document] if isinstance(document, dict | list) else []
    for _ in range(MAX_DEPTH):
        level = [
            item
            for container in level
            for item in (container.values() if type(container) is dict else container)
            if type(item) is dict or type(item) is list
        ]
    if level:
        raise ResultFileError(_TOO_DEEP)
    return document


def _diagnose(error: json.JSONDecodeError) -> str:
    text = error.doc.strip()
    if not text:
        return "is empty; check that the run selected a benchmark and finished"
    if not text.startswith(("{", "[")):
        return f"is not JSON: it starts with {text[:30]!r}; {_HOW_TO_WRITE}"
    if error.msg == "Extra data":
        return f"has more text after its JSON, from line {error.lineno}; {_HOW_TO_WRITE}"
    if "\n" not in error.doc[error.pos :].strip() and text.count("{") > text.count("}"):
        return f"is truncated: its JSON breaks off at line {error.lineno}; run the benchmarks again"
    return f"is not valid JSON at line {error.lineno}, column {error.colno}: {error.msg}"


def _results(document: Any) -> Results:
    entries = document.get("benchmarks") if isinstance(document, dict) else None
    if not isinstance(entries, list):
        raise ResultFileError(f'is JSON, but not a result file: it has no "benchmarks" list; {_HOW_TO_WRITE}')
    rows: list[Row] = []
    place = "its context"
    try:
        context = _field(document, "context", dict, {})
        _check_versions(context)
        place = ""
        for entry in entries:
            rows.append(_row(entry, rows[-1] if rows else None))
    except (TypeError, OverflowError) as error:
        place = place or f"row {len(rows) + 1}"
        raise ResultFileError(f"is not in Google Benchmark's format: in {place}, {error}") from None
    _mark_old_statistics([row for row, entry in zip(rows, entries, strict=True) if "run_type" not in entry])
    return Results(context, rows)


def _check_versions(context: dict[str, Any]) -> None:
    own = _field(context, "lapmark", dict, {})
    for holder, key, newest in ((context, "json_schema_version", 1), (own, "format_version", FORMAT_VERSION)):
        if (version := _field(holder, key, int, newest)) > newest:
            raise ResultFileError(
                f"has {key} {version}, and this lapmark reads up to {newest}; upgrade lapmark"
            )
    if not all(isinstance(gpu, dict) for gpu in _field(own, "gpus", list, [])):
        raise TypeError('"gpus" should be a list of objects')


def _field(entry: dict[str, Any], key: str, kind: type, default: Any) -> Any:
    value = entry.get(key)
    if type(value) is kind:
        return value
    if value is None:
        return default
    # Tools that reformat JSON may write 3 as 3.0.
    if kind is int and type(value) is float and value.is_integer():
        return int(value)
    raise TypeError(f'"{key}" should be {_KINDS[kind]}, not {value!r:.40}')


def _number(key: str, value: Any) -> float:
    if type(value) is float or type(value) is int:
        return float(value)
    if value is None:
        return math.nan
    raise TypeError(f'"{key}" should be a number, not {value!r:.40}')


def _row(entry: Any, previous: Row | None) -> Row:
    if type(entry) is not dict or type(name := entry.get("name")) is not str:
        raise TypeError('there is no "name"')
    row = Row(
        name,
        _field(entry, "family_index", int, 0),
        _field(entry, "per_family_instance_index", int, 0),
        _field(entry, "repetitions", int, 1),
        _field(entry, "repetition_index", int, 0),
        _field(entry, "threads", int, 1),
        _field(entry, "iterations", int, 0),
        _number("real_time", entry.get("real_time")),
        _number("cpu_time", entry.get("cpu_time")),
        _field(entry, "time_unit", str, "ns"),
        _field(entry, "label", str, ""),
    )
    if row.time_unit not in PER_SECOND:
        raise TypeError(f'"time_unit" should be ns, us, ms or s, not {row.time_unit!r:.40}')
    if _field(entry, "error_occurred", bool, False):
        row.skip = Skip(_field(entry, "error_message", str, ""), is_error=True)
    elif _field(entry, "skipped", bool, False):
        row.skip = Skip(_field(entry, "skip_message", str, ""), is_error=False)
    if "big_o" in entry or "rms" in entry:
        _read_fit(entry, row, previous)
    elif "real_time" not in entry and not row.skip:
        raise TypeError('there is no "real_time"')
    elif entry.get("run_type") == "aggregate":
        _set_statistic(row, _field(entry, "aggregate_name", str, name.rpartition("_")[2]))
        row.aggregate_unit = _field(entry, "aggregate_unit", str, row.aggregate_unit)
    if not ROW_KEYS.issuperset(entry):
        row.counters = {
            key: _number(key, value)
            for key, value in entry.items()
            if key not in ROW_KEYS and (value is None or type(value) in (float, int))
        }
        row.counter_styles = {key: style for key, style in _STYLES.items() if key in row.counters}
    if not entry.keys().isdisjoint(MEMORY_KEYS):
        row.memory = {
            key: value if type(value := entry[key]) is int else _number(key, value)
            for key in MEMORY_KEYS
            if key in entry
        }
    if "lapmark" in entry:
        row.details = _checked_details(_field(entry, "lapmark", dict, {}))
    return row


def _set_statistic(row: Row, statistic: str) -> None:
    row.run_name, row.aggregate_name = row.run_name.removesuffix(f"_{statistic}"), statistic
    if statistic in ("cv", "RMS"):
        row.aggregate_unit = "percentage"


def _read_fit(entry: dict[str, Any], row: Row, previous: Row | None) -> None:
    if "rms" in entry:
        _set_statistic(row, "RMS")
        # The file has the error of the CPU fit only, and names the curve on the row before.
        row.cpu_time = _number("rms", entry["rms"])
        row.big_o = (previous and previous.big_o) or "f(N)"
    else:
        _set_statistic(row, "BigO")
        row.real_time = _number("real_coefficient", entry.get("real_coefficient"))
        row.cpu_time = _number("cpu_coefficient", entry.get("cpu_coefficient"))
        row.big_o = _field(entry, "big_o", str, "") or "f(N)"
        if not row.big_o.isprintable():
            raise TypeError(f'"big_o" should name a curve, not {row.big_o!r:.40}')


def _checked_details(details: dict[str, Any]) -> dict[str, Any]:
    """`details` with every key, once the parts that reporters read have the right shape."""
    for key, kind in (("params", dict), ("statistics", dict), ("samples", list), ("notes", list)):
        if key in details and type(details[key]) is not kind:
            raise TypeError(f'"{key}" should be {_KINDS[kind]}')
    for key in details.keys() & {"noise", "peak_bandwidth_share"}:
        details[key] = _number(key, details[key])
    for key, value in details.get("statistics", {}).items():
        details["statistics"][key] = _number("statistics", value)
    if not {float, int, type(None)}.issuperset(map(type, details.get("samples", ()))):
        raise TypeError('"samples" should be a list of numbers')
    for note in details.get("notes", ()):
        if type(note) is not dict or not all(type(note.get(key)) is str for key in ("code", "message")):
            raise TypeError('each of the "notes" should have a code and a message')
    return details


def _mark_old_statistics(rows: list[Row]) -> None:
    """Before `run_type`, only a suffix marked a statistic. A lone `running_mean` is a benchmark."""
    names = {row.name for row in rows}
    for row in rows:
        stem, _, suffix = row.name.rpartition("_")
        if suffix in _OLD_STATISTICS and f"{stem}_mean" in names and f"{stem}_stddev" in names:
            _set_statistic(row, suffix)
