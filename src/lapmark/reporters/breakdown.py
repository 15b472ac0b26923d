"""The tables under a row: its regions, its kernels and its GPU counters."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

from lapmark.reporters.text import printable, with_prefix
from lapmark.results.gpu_counters import gpu_counter
from lapmark.results.units import PER_SECOND, format_seconds

_MOST_KERNELS = 10
_WIDEST_NAME = 70
_DOUBT = "?"
_TIMES = {"total": "Total", "mean": "Mean", "max": "Max", "per_iteration": "Per iteration"}

Entry = Mapping[str, Any]


def breakdown_lines(details: Entry, unit: str) -> list[str]:
    """For a row's `lapmark` key, whose times are in `unit`. It may come from any file."""
    try:
        return _lines(details, unit)
    except (AttributeError, LookupError, TypeError, ValueError, OverflowError) as error:
        return [f"cannot show this row's regions, kernels or GPU counters, which are malformed ({error!r})"]


def _lines(details: Entry, unit: str) -> list[str]:
    regions = details.get("regions", ())
    lines = region_lines(regions, unit, details.get("region_clock", "host")) if regions else []
    if counters := details.get("gpu_counters"):
        cells = [[name, _estimate(name, each)] for name, each in counters.items()]
        lines += _table(["GPU counter", "Estimate [bounds]"], cells)
    if "kernels" in details:
        lines += _kernel_lines([{**details, "name": ""}, *regions], unit)
    if counters and any(f"{_DOUBT} [" in line for line in lines):
        lines.append(f"{_DOUBT} marks work too short to have a sample to itself")
    return lines


def region_lines(regions: Sequence[Entry], unit: str, clock: str) -> list[str]:
    counters = _counter_names(regions)
    cells = [
        ["  " * each["name"].count("/") + each["name"].rpartition("/")[2], *_cells(each, unit, counters)]
        for each in regions
    ]
    outermost = [each for each in regions if "/" not in each["name"]]
    total, per_iteration = (sum(each[key] for each in outermost) for key in ("total", "per_iteration"))
    cells.append(["Total", "", _time(total, unit), "", "", _time(per_iteration, unit), *[""] * len(counters)])
    return _table([f"Region ({clock} time)", "Count", *_TIMES.values(), *counters], cells)


def _kernel_lines(parts: Sequence[Entry], unit: str) -> list[str]:
    parts = [part for part in parts if "kernels" in part]
    counters = _counter_names([kernel for part in parts for kernel in part["kernels"]])
    cells = []
    for part in parts:
        times = (
            f"GPU time {_time(part['gpu_time'], unit)}, GPU wall time {_time(part['gpu_wall_time'], unit)}"
        )
        cells.append([f"{part['name'] or 'All'}: {times} per iteration"])
        for kernel in part["kernels"][:_MOST_KERNELS]:
            name = "  " + _shortened(kernel["name"])
            cells.append([name, f"{kernel['share']:.1%}", *_cells(kernel, unit, counters)])
        if rest := part["kernels"][_MOST_KERNELS:]:
            share = sum(kernel["share"] for kernel in rest)
            cells.append([f"  and {len(rest)} more ({share:.1%}), which the JSON format lists"])
    return _table(["Kernel", "Share", "Count", *_TIMES.values(), *counters], cells)


def _shortened(name: str) -> str:
    """A C++ name without what tells kernels apart least: its return type, parameters and namespaces."""
    name = name.removeprefix("void ").replace("(anonymous namespace)::", "")
    if len(name) > _WIDEST_NAME:
        name = re.sub(r"\b\w+::", "", name)
    return name if len(name) <= _WIDEST_NAME else name[: _WIDEST_NAME - 3] + "..."


def _counter_names(entries: Sequence[Entry]) -> list[str]:
    return list(dict.fromkeys(name for entry in entries for name in entry.get("gpu_counters", ())))


def _cells(entry: Entry, unit: str, counters: Sequence[str]) -> list[str]:
    known = entry.get("gpu_counters", {})
    estimates = [_estimate(name, known[name]) if name in known else "" for name in counters]
    return [str(entry["count"]), *[_time(entry[key], unit) for key in _TIMES], *estimates]


def _time(value: float, unit: str) -> str:
    return format_seconds(value / PER_SECOND[unit])


def _estimate(name: str, entry: Entry) -> str:
    counter = gpu_counter(name)

    def text(value: float) -> str:
        if counter.is_ratio:
            return f"{value:.1%}"
        return re.sub(r"^[\d.]+", _four_digits, with_prefix(value, counter.base)) + counter.unit

    doubt = "" if entry["whole_samples"] else _DOUBT
    return f"{text(entry['estimate'])}{doubt} [{text(entry['lower'])}, {text(entry['upper'])}]"


def _four_digits(number: re.Match[str]) -> str:
    return f"{float(number[0]):.4g}"


def _table(header: list[str], cells: list[list[str]]) -> list[str]:
    """The first column on the left, the others on the right. A line with one cell spans them all."""
    lines = [[printable(cell) for cell in line] for line in [header, *cells]]
    widths = [
        max(map(len, column)) for column in zip(*[line for line in lines if len(line) > 1], strict=True)
    ]
    return [
        "  ".join([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])]).rstrip()
        for line in lines
    ]
