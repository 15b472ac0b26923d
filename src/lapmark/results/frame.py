"""Rows as a pandas frame."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from lapmark.results.names import split_name
from lapmark.results.rows import Row


def _measurements(row: Row) -> dict[str, Any]:
    # A skipped row's zeros are not times, and would pull any mean over the column down.
    real, cpu = (math.nan, math.nan) if row.skip else (row.real_time, row.cpu_time)
    is_time = not (row.skip or row.is_ratio or row.big_o)
    return {
        "run_type": "aggregate" if row.aggregate_name else "iteration",
        "aggregate_name": row.aggregate_name or None,
        "repetition_index": None if row.aggregate_name else row.repetition_index,
        "threads": row.threads,
        "iterations": row.iterations,
        "real_time": real,
        "cpu_time": cpu,
        "time_unit": None if row.is_ratio else row.time_unit,
        "real_seconds": row.real_seconds if is_time else math.nan,
        "cpu_seconds": row.cpu_seconds if is_time else math.nan,
        "big_o": row.big_o or None,
        "label": row.label,
        "error_occurred": bool(row.skip and row.skip.is_error),
        "skip_message": row.skip.message if row.skip else None,
    }


def to_frame(rows: Sequence[Row]) -> Any:
    try:
        import pandas
    except ImportError as error:
        raise ImportError("to_pandas() needs pandas; install it with: pip install pandas") from error

    names = [split_name(row) for row in rows]
    columns: dict[str, Any] = {"name": [row.name for row in rows], "family": [name.family for name in names]}
    groups = {
        "": [_measurements(row) for row in rows],
        "param_": [name.parameters for name in names],
        "counter_": [row.counters | (row.memory or {}) for row in rows],
        "lapmark_": [{key: value for key, value in row.details.items() if key != "params"} for row in rows],
    }
    for prefix, records in groups.items():
        for key in dict.fromkeys(key for record in records for key in record):
            values = [record.get(key) for record in records]
            while key in columns:
                key = prefix + key
            # A nullable array keeps whole numbers whole where some rows lack the parameter.
            is_typed = prefix == "param_" or key == "repetition_index"
            columns[key] = pandas.array(values) if is_typed else values
    return pandas.DataFrame(columns)
