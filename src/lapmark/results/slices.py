"""Slices of GPU work, and the regions that launched them. Times are nanoseconds on the host's clock."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from lapmark.results.intervals import Integers, union_lengths
from lapmark.results.regions import Tally, lineage

# In place of a region: the work was launched during set-up, warm-up or a pause.
UNTIMED = -1


class Slices(NamedTuple):
    """Kernels, copies and memsets."""

    start: Integers
    end: Integers
    device: Integers
    stream: Integers
    # An index into `names`.
    name: Integers
    # When the call that launched it began, and the low 32 bits of its thread's id. -1 if unknown.
    launched: Integers
    thread: Integers
    names: Sequence[str]

    def where(self, wanted: np.ndarray) -> Slices:
        start, end, device, stream, name, launched, thread = (np.asarray(each)[wanted] for each in self[:-1])
        return Slices(start, end, device, stream, name, launched, thread, self.names)


class RegionLog(NamedTuple):
    """From each `time` on, one thread was in the region `paths[node]`, with its clocks running or not."""

    thread: int
    paths: Sequence[str]
    time: Integers
    node: Integers
    is_timed: Integers

    @staticmethod
    def from_bytes(thread: int, paths: Sequence[str], data: bytes) -> RegionLog:
        return RegionLog(thread, paths, *np.frombuffer(data, np.int64).reshape(-1, 3).T)

    def entry_at(self, times: Integers) -> Integers:
        return np.maximum(np.searchsorted(self.time, times, "right") - 1, 0)

    def spans(self) -> tuple[Integers, Integers]:
        """The starts and ends of the stretches for which the clocks ran."""
        changes = np.diff(self.is_timed, prepend=0)
        ends = self.time[changes < 0]
        return self.time[changes > 0][: len(ends)], ends


def levels(paths: Sequence[str]) -> Iterator[Integers]:
    """For each depth, the index of every path's ancestor at that depth: itself, or -1 if it is shallower."""
    index = {path: number for number, path in enumerate(paths)}
    lineages = [[index[each] for each in lineage(path)] for path in paths]
    for depth in range(max(map(len, lineages))):
        yield np.array([line[depth] if depth < len(line) else -1 for line in lineages])


def launching_regions(slices: Slices, logs: Sequence[RegionLog]) -> tuple[list[str], Integers]:
    """All paths, the empty one first, and the index of the innermost region that launched each slice.

    A launch by a thread without a log, such as one of autograd's, belongs to the region that the
    benchmark's thread was in. If there are several of those, it counts for the benchmark alone.
    """
    paths = list(dict.fromkeys(path for log in logs for path in log.paths))
    index = {path: number for number, path in enumerate(paths)}
    region = np.full(len(slices.start), UNTIMED)
    is_known = slices.launched >= 0
    is_stray = ~np.isin(slices.thread, [log.thread & 0xFFFFFFFF for log in logs])
    for log in logs:
        entry = log.entry_at(np.where(is_known, slices.launched, slices.start))
        is_timed = log.is_timed[entry] > 0
        is_own = is_known & (len(logs) == 1 or slices.thread == log.thread & 0xFFFFFFFF)
        region[is_timed & is_stray] = 0
        numbers = np.array([index[path] for path in log.paths])
        region[is_timed & is_own] = numbers[log.node[entry[is_timed & is_own]]]
    return paths, region


class BusyTally(Tally):
    """Tallies visits by how long the GPU was busy with what each launched. A log may come in parts."""

    def __init__(self) -> None:
        super().__init__()
        # The nanoseconds so far of the visits that the last part left open.
        self._unfinished: dict[str, float] = {}

    def add_log(self, log: RegionLog, slices: Slices) -> None:
        slices = slices.where(slices.launched >= 0)
        entry = log.entry_at(slices.launched)
        slices, entry = slices.where(log.is_timed[entry] > 0), entry[log.is_timed[entry] > 0]
        for ancestors in levels(log.paths):
            node = ancestors[log.node]
            begins = np.diff(node, prepend=-2) != 0
            visit, visited = np.cumsum(begins) - 1, node[begins]
            busy = union_lengths(slices.start, slices.end, visit[entry], len(visited))
            counts = (np.bincount(visit, log.is_timed) > 0) & (visited >= 0)
            if visited[0] >= 0:
                busy[0] += self._unfinished.pop(log.paths[visited[0]], 0.0)
            if visited[-1] >= 0:
                self._unfinished[log.paths[visited[-1]]], counts[-1] = busy[-1], False
            for each in np.unique(visited[counts]):
                times = busy[counts & (visited == each)]
                self.add(log.paths[each], len(times), float(times.sum()), float(times.max()))
