"""Puts a sticky CUDA error on the row whose body caused it, and not on the next to touch the GPU."""

from __future__ import annotations

from lapmark import _cuda
from lapmark.results.rows import Note, Row, Skip

NOT_RUN = "not run: "
_CAUSE = "an earlier error ended CUDA for this process; use --benchmark_isolation=crash"


def _fatal_error() -> Exception | None:
    from lapmark.cuda.device import fatal_error

    return fatal_error()


class CudaWatch:
    def __init__(self) -> None:
        self.is_dead = _cuda.is_initialised() and _fatal_error() is not None

    def check(self, row: Row, has_gpu_timer: bool) -> None:
        """Call after each repetition. Waits for all work on the GPU."""
        if not _cuda.is_initialised():
            return
        failed = row.skip is not None and row.skip.is_error
        if self.is_dead:
            if failed and has_gpu_timer:
                row.fail(Skip(NOT_RUN + _CAUSE, is_error=False))
            elif failed:
                row.add_note(Note("cuda_ended", _CAUSE))
        elif error := _fatal_error():
            self.is_dead = True
            seen = row.skip.message if row.skip and failed else str(error)
            advice = "this ended CUDA for the process; find the kernel with compute-sanitizer"
            row.fail(Skip(f"{seen} ({advice})", is_error=True))
