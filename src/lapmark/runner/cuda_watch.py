"""Puts a sticky CUDA error on the row whose body caused it, and not on the next to touch the GPU."""

from __future__ import annotations

import dataclasses

from lapmark import _cuda
from lapmark.results.rows import Note, Row, Skip

NOT_RUN = "not run: "
_CAUSE = "an earlier error ended CUDA for this process; use --benchmark_isolation=crash"


def fail(row: Row, skip: Skip) -> None:
    """Take every measurement out of `row`."""
    blank = Row(
        row.run_name, skip=skip, details={key: row.details[key] for key in {"params"} & set(row.details)}
    )
    kept = (
        "family_index",
        "per_family_instance_index",
        "repetitions",
        "repetition_index",
        "threads",
        "time_unit",
    )
    for field in dataclasses.fields(Row):
        if field.name not in kept:
            setattr(row, field.name, getattr(blank, field.name))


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
                fail(row, Skip(NOT_RUN + _CAUSE, is_error=False))
            elif failed:
                row.add_note(Note("cuda_ended", _CAUSE))
        elif error := _fatal_error():
            self.is_dead = True
            seen = row.skip.message if row.skip and failed else str(error)
            advice = "this ended CUDA for the process; find the kernel with compute-sanitizer"
            fail(row, Skip(f"{seen} ({advice})", is_error=True))
