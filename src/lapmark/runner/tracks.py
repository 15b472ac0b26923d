"""Turns what an extra run recorded into the timeline of its row, if that has one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from lapmark.results.attribution import Series
from lapmark.results.gpu_counters import GpuCounter
from lapmark.results.regions import paths_of
from lapmark.results.rows import Row
from lapmark.results.slices import RegionLog, Slices
from lapmark.results.timeline import TracedRow
from lapmark.timing.regions import Forest


def start_logs(forest: Forest) -> Forest:
    for tree in forest.trees:
        tree.take_log()
    return forest


def logs_of(forest: Forest) -> list[RegionLog]:
    return [
        RegionLog.from_bytes(thread, paths_of(tree.nodes()), tree.take_log())
        for thread, tree in zip(forest.thread_ids, forest.trees, strict=True)
    ]


def add_spans(row: Row, track: str, log: RegionLog) -> None:
    starts, ends = log.spans()
    if isinstance(row, TracedRow) and len(starts):
        spans = zip(starts.tolist(), ends.tolist(), strict=True)
        row.timeline.tracks[track] = [("timed", start, end) for start, end in spans]


def add_regions(row: Row, logs: Sequence[RegionLog]) -> None:
    if not isinstance(row, TracedRow):
        return
    for index, log in enumerate(logs):
        add_spans(row, f"Thread {index}, loop", log)
        if visits := _visits(log):
            row.timeline.tracks[f"Thread {index}, regions"] = visits


def _visits(log: RegionLog) -> list[tuple[str, int, int]]:
    """Those that overlap the measured part of the loop."""
    visits = []
    stack: list[tuple[int, int]] = [(0, 0)]
    for time, node in zip(log.time.tolist(), log.node.tolist(), strict=True):
        if len(stack) > 1 and node == stack[-2][0]:
            left, start = stack.pop()
            visits.append((log.paths[left].rpartition("/")[2], start, time))
        elif node != stack[-1][0]:
            stack.append((node, time))
    starts, ends = log.spans()
    return [visit for visit in visits if len(starts) and visit[2] > starts[0] and visit[1] < ends[-1]]


def add_slices(row: Row, slices: Slices) -> None:
    if not isinstance(row, TracedRow):
        return
    columns = (slices.device, slices.stream, slices.start, slices.end, slices.name)
    for device, stream, start, end, name in sorted(zip(*[each.tolist() for each in columns], strict=True)):
        track = row.timeline.tracks.setdefault(f"GPU {device}, stream {stream}", [])
        track.append((slices.names[name], start, end))


def add_counters(row: Row, series: Mapping[GpuCounter, Series]) -> None:
    """An amount is drawn as a rate, since its samples differ in length."""
    if not isinstance(row, TracedRow):
        return
    for counter, (start, end, values, is_level) in series.items():
        if len(start):
            name = counter.name if is_level else f"{counter.name} per second"
            heights = values if is_level else values / (end - start) * 1e9
            points = zip(start.tolist(), heights.tolist(), strict=True)
            row.timeline.counters[name] = [*points, (int(end[-1]), 0.0)]
