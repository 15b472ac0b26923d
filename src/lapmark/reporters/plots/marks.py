"""What is drawn for one instance: a value and the band around it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from lapmark.results.instances import InstanceRows, by_instance
from lapmark.results.names import split_name
from lapmark.results.rows import Row
from lapmark.results.statistics import mean
from lapmark.results.table import Results
from lapmark.results.units import PER_SECOND


class Mark(NamedTuple):
    # The label of the file.
    source: str
    name: str
    row: Row
    # The name up to its first slash.
    family: str
    parameters: dict[str, Any]
    value: float
    low: float
    high: float
    # What `low` and `high` are; empty if they equal `value`.
    band: str


def _parameters(row: Row) -> tuple[str, dict[str, Any]]:
    """All that can tell instances of a family apart. Keys that start with a slash are not shown."""
    parts = split_name(row)
    family, _, tag = parts.family.partition("/")
    parameters = {"/tag": tag, **parts.parameters}
    if any(option.startswith("threads:") for option in parts.options):
        parameters["/threads" if "threads" in parameters else "threads"] = row.threads
    parameters["/options"] = "/".join(each for each in parts.options if not each.startswith("threads:"))
    return family, parameters


def _mark(source: str, instance: InstanceRows, quantity: str) -> Mark | None:
    row, readings = instance.measured, instance.readings(quantity)
    if not row or not readings or not all(map(math.isfinite, readings.values)):
        return None
    value = low = high = mean(readings.values)
    band = ""
    quartiles: list[Any] = [row.details.get("q1"), row.details.get("q3")]
    if len(readings.values) > 1:
        low, high, band = min(readings.values), max(readings.values), "the range of the repetitions"
    elif readings.stddev:
        low, high, band = value - readings.stddev, value + readings.stddev, "one standard deviation"
    elif all(isinstance(each, float | int) and each > 0 for each in quartiles):
        q1, q3 = (each / PER_SECOND[row.time_unit] for each in quartiles)
        if quantity == "real_time":
            low, high, band = q1, q3, "the quartiles of the samples"
        elif quantity in ("bytes_per_second", "items_per_second"):
            work = value * row.real_seconds
            low, high, band = work / q3, work / q1, "the quartiles of the samples"
    family, parameters = _parameters(row)
    parameters["/copy"] = instance.name.removeprefix(row.run_name).strip()
    return Mark(source, instance.name, row, family, parameters, value, low, high, band)


def marks_of(files: Mapping[str, Results], quantity: str) -> list[Mark]:
    """A mark for each instance that has a finite value of `quantity`."""
    return [
        mark
        for source, results in files.items()
        for instance in by_instance(results)
        if (mark := _mark(source, instance, quantity))
    ]


def peak_bandwidth(results: Results, row: Row) -> tuple[str, float] | None:
    """The name and the peak bytes per second of the GPU that `row` ran on."""
    for gpu in (results.context.get("lapmark") or {}).get("gpus") or ():
        peak = gpu.get("peak_bytes_per_second")
        if gpu.get("name") == row.details.get("device") and isinstance(peak, float | int) and peak > 0:
            return str(gpu.get("name")), float(peak)
    return None
