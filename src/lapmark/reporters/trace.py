"""The Chrome trace of `--benchmark_trace`: a process for each repetition, a thread for each track."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from typing import Any

from lapmark.reporters.base import Context, Reporter
from lapmark.reporters.output import Output
from lapmark.results.rows import Row
from lapmark.results.timeline import TracedRow

_ENDING = "\n]}\n"


class TraceReporter(Reporter):
    def __init__(self, output: Output) -> None:
        self._output = output
        self._processes = 0

    def report_context(self, context: Context) -> bool:
        self._output.write('{"displayTimeUnit": "ns", "traceEvents": [', _ENDING)
        return True

    def report_runs(self, rows: Sequence[Row]) -> None:
        for row in rows:
            if isinstance(row, TracedRow) and row.timeline.tracks:
                separator = ",\n" if self._processes else "\n"
                self._processes += 1
                events = (json.dumps({**event, "pid": self._processes}) for event in _events(row))
                self._output.write(separator + ",\n".join(events), _ENDING)


def _events(row: TracedRow) -> Iterator[dict[str, Any]]:
    """Each repetition starts at zero, so that they line up. The format's times are microseconds."""
    tracks, counters = row.timeline.tracks, row.timeline.counters
    times = [start for spans in tracks.values() for _, start, _ in spans]
    origin = min(times + [points[0][0] for points in counters.values()])
    title = f"{row.name}, repetition {row.repetition_index}" if row.repetitions > 1 else row.name
    yield {"ph": "M", "name": "process_name", "args": {"name": title}}
    thread = 0
    for track, spans in tracks.items():
        for lane in _lanes(spans):
            thread += 1
            yield {"ph": "M", "name": "thread_name", "tid": thread, "args": {"name": track}}
            for name, start, end in lane:
                yield {
                    "ph": "X",
                    "name": name,
                    "tid": thread,
                    "ts": (start - origin) / 1e3,
                    "dur": (end - start) / 1e3,
                }
    for name, points in counters.items():
        for time, value in points:
            yield {"ph": "C", "name": name, "ts": (time - origin) / 1e3, "args": {"value": value}}


def _lanes(spans: list[tuple[str, int, int]]) -> list[list[tuple[str, int, int]]]:
    """A viewer drops spans of one thread that overlap without nesting, as a stream's kernels can."""
    lanes: list[list[tuple[str, int, int]]] = []
    open_ends: list[list[int]] = []
    for span in sorted(spans, key=lambda span: (span[1], -span[2])):
        for ends in open_ends:
            while ends and ends[-1] <= span[1]:
                ends.pop()
        index = next((i for i, ends in enumerate(open_ends) if not ends or span[2] <= ends[-1]), len(lanes))
        if index == len(lanes):
            lanes.append([])
            open_ends.append([])
        lanes[index].append(span)
        open_ends[index].append(span[2])
    return lanes
