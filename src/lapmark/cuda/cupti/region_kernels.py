"""Times a program's regions by how long the GPU was busy with what they launched."""

from __future__ import annotations

import weakref

from lapmark._core import RegionTree
from lapmark.cuda.cupti.library import ProfilingError, attachment
from lapmark.cuda.cupti.tracer import Tracer
from lapmark.cuda.device import all_devices
from lapmark.results.regions import Tally, paths_of
from lapmark.results.slices import BusyTally, RegionLog

# Reading the records waits for the GPU, and not reading them takes memory.
_EDGES_BETWEEN_READS = 20_000


def _finish(tracer: Tracer) -> None:
    tracer.stop()
    attachment.detach()


class RegionKernels:
    def __init__(self, tree: RegionTree) -> None:
        all_devices()
        self._tree = tree
        self._tracer = Tracer(launches=True)
        self._finish = weakref.finalize(self, _finish, self._tracer)
        self._tally = BusyTally()
        self._edges = 0
        self._has_worked = False
        self._tracer.start()
        tree.take_log()

    def edge(self, node: int, name: str, begins: bool) -> None:
        self._edges += 1
        if self._edges >= _EDGES_BETWEEN_READS:
            self._read()

    def _read(self) -> None:
        self._edges = 0
        if self._finish.alive:
            slices, tree = self._tracer.take(), self._tree
            self._has_worked |= len(slices.start) > 0
            self._tally.add_log(RegionLog.from_bytes(0, paths_of(tree.nodes()), tree.take_log()), slices)

    def tally(self) -> Tally:
        self._read()
        if not self._has_worked:
            raise ProfilingError('no kernel, copy or memset has run on the GPU; use Regions("host")')
        return self._tally

    def reset(self) -> None:
        self._read()
        self._tally = BusyTally()

    def close(self) -> None:
        try:
            self._read()
        finally:
            self._finish()
