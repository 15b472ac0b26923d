"""`Regions`: named regions inside any program."""

from __future__ import annotations

from contextlib import AbstractContextManager
from typing import Protocol, Self

from lapmark import _cuda
from lapmark._core import RegionTree
from lapmark.definition import checks
from lapmark.definition.family import StreamLike, gpu_options
from lapmark.reporters.breakdown import region_lines
from lapmark.results.regions import RegionTime, Tally, paths_of
from lapmark.timing.nvtx import with_ranges
from lapmark.timing.regions import times_of

_LATE_GPU = 'note: CUDA started after the first region, so these times are the host\'s; use Regions("cuda")'


class _GpuClock(Protocol):
    def edge(self, node: int, name: str, begins: bool) -> None: ...
    def tally(self) -> Tally: ...
    def reset(self) -> None: ...
    def close(self) -> None: ...


class Regions:
    """Times named, nested parts of a program, on one thread. Print it for a table.

    `timer` is "host", "cuda" (the time on the GPU's streams, or only on `stream`), "kernel" (the time
    the GPU was busy), or "auto": "cuda" if CUDA has started when the first region begins, else "host".
    """

    def __init__(self, timer: str = "auto", *, stream: StreamLike | int | None = None) -> None:
        self.timer = checks.choice("timer", timer, "auto", "host", "cuda", "kernel")
        if stream is not None and timer in ("host", "kernel"):
            raise ValueError(f'the timer {timer!r} takes no stream; use Regions("cuda", stream=...)')
        self.iterations = 0
        self._stream = gpu_options(stream=stream).stream
        self._was_auto = timer == "auto"
        self._tree = RegionTree()
        self._tree.open()
        self._gpu: _GpuClock | None = None
        self._is_started = self._is_closed = False

    def region(self, name: str, /) -> AbstractContextManager[None]:
        """A context manager that times its block."""
        if self._is_closed:
            raise RuntimeError(f"the region {name!r} began after close(); make a new Regions")
        if not self._is_started:
            self._start()
        return self._tree.region(name)

    def _start(self) -> None:
        if self.timer == "auto":
            self.timer = "cuda" if self._stream is not None or _cuda.is_initialised() else "host"
        if self.timer == "cuda":
            from lapmark.cuda.region_events import RegionEvents

            self._gpu = RegionEvents(self._tree, self._stream)
        elif self.timer == "kernel":
            from lapmark.cuda.cupti.region_kernels import RegionKernels

            self._gpu = RegionKernels(self._tree)
        self._tree.listener = with_ranges(self._gpu.edge if self._gpu else None)
        self._is_started = True

    def next_iteration(self) -> None:
        """Count one iteration. Call it once in each, at its start or at its end."""
        self.iterations += 1

    def reset(self) -> None:
        """Forget all times and iterations so far, such as those of a warm-up."""
        if self._gpu:
            self._gpu.reset()
        self._tree.reset()
        self.iterations = 0

    def times(self) -> list[RegionTime]:
        """The finished visits, in seconds; each region comes before those inside it. Waits for the GPU."""
        iterations = max(self.iterations, 1)
        if self._gpu:
            return self._gpu.tally().times(paths_of(self._tree.nodes()), iterations, 1.0)
        return times_of([self._tree], iterations, 1.0)

    def close(self) -> None:
        """Stop measuring, and let go of CUPTI. The times can still be read."""
        self._is_closed, self._tree.listener = True, None
        if self._gpu:
            self._gpu.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __str__(self) -> str:
        lines = region_lines([each._asdict() for each in self.times()], "s", self.timer)
        is_late = self._was_auto and self.timer == "host" and _cuda.is_initialised()
        return "\n".join([*lines, _LATE_GPU] if is_late else lines)
