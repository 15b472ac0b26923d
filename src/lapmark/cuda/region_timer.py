"""The timer of the extra run that measures regions under CUDA time."""

from __future__ import annotations

from lapmark._core import RegionTree
from lapmark.cuda.stream_timer import Reading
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
        tree.clock = self._cut

    def _cut(self) -> int:
        if self._timer and self._timer.is_open and not self._is_warming:
            self._end_piece()
            # The cache is flushed for a span, not for each of its pieces.
            was_cold, self.is_cold = self.is_cold, False
            super().open()
            self.is_cold = was_cold
        return self._nanoseconds

    def _end_piece(self) -> None:
        whole, self._reading = self._reading, Reading()
        super().close()
        piece, self._reading = self._reading, whole
        whole.add(piece)
        self._nanoseconds += round(max(piece.seconds, 0.0) * 1e9) if piece.saw_work else 0

    def open(self) -> None:
        if not self._is_warming:
            self._tree.open()
        super().open()

    def close(self) -> None:
        self._end_piece()
        self._tree.close()

    def read(self, lap: Lap) -> None:
        super().read(lap)
        if not lap.valid:
            self._tree.reset()

    @property
    def is_held(self) -> bool:
        return self._method.blocks
