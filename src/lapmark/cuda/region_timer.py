"""The timer of the extra run that measures regions under CUDA time."""

from __future__ import annotations

from lapmark._core import RegionTree
from lapmark.cuda.timer import CudaTimer
from lapmark.definition.family import GpuOptions
from lapmark.timing.timers import Lap


class RegionTimer(CudaTimer):
    """Cuts the span at every edge of a region, and gives `tree` the sum of the pieces as its clock.

    So each piece is held, covers all streams and is net of its events, as a whole span would be,
    and no number of regions can overfill the launch queue.
    """

    def __init__(self, options: GpuOptions, tree: RegionTree) -> None:
        super().__init__(options)
        self._tree = tree
        self._nanoseconds = 0
        self._is_measuring = False
        tree.clock = self._cut

    def _cut(self) -> int:
        if self._is_measuring:
            self._end_piece()
            # The cache is flushed for a span, not for each of its pieces.
            self._open_span(flush=False)
        return self._nanoseconds

    def _end_piece(self) -> None:
        super().close()
        piece = self._read_span(self._batch)
        self._nanoseconds += round(max(piece.seconds, 0.0) * 1e9) if piece.saw_work else 0

    def open(self) -> None:
        is_measured = not self._batch.step.warming
        if is_measured:
            self._tree.open()
        super().open()
        self._is_measuring = is_measured

    def close(self) -> None:
        self._is_measuring = False
        self._end_piece()
        self._tree.close()

    def end(self) -> None:
        self._is_measuring = False
        super().end()

    def read(self, lap: Lap) -> None:
        super().read(lap)
        if not lap.valid:
            self._tree.reset()

    @property
    def is_held(self) -> bool:
        return self._method.blocks
