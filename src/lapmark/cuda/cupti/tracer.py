"""Records the kernels, copies and memsets of the whole process."""

from __future__ import annotations

import contextlib

import numpy as np

from lapmark import _cuda, _cupti
from lapmark.cuda.cupti.library import ProfilingError, attachment, explained
from lapmark.cuda.device import active_devices
from lapmark.results.intervals import Integers
from lapmark.results.slices import Slices

# One waits for the host, and a body may use it by hand. The other does nothing.
_NO_WORK = ("lapmark_block", "lapmark_empty")


def wait_for_gpus() -> None:
    """Not by polling an event, since each poll would leave a record."""
    for device in active_devices():
        device.context.synchronize()


class Tracer:
    """Call `start`, then `take` as often as needed, and `stop` on every path."""

    def __init__(self, *, launches: bool) -> None:
        """With `launches`, the calls that launch the work are traced too, which slows the host."""
        self._kinds = _cupti.WORK_KINDS + (_cupti.CALL_KINDS if launches else ())
        self._is_on = False
        self._names: list[str] = []

    def start(self) -> None:
        attachment.claim()
        self._is_on = True
        with explained():
            for kind in self._kinds:
                _cupti.enable(kind)

    def stop(self) -> None:
        if not self._is_on:
            return
        self._is_on = False
        try:
            # CUPTI must be left with nothing in flight. An error on its way up says more than these could.
            with contextlib.suppress(_cuda.DriverError):
                wait_for_gpus()
        finally:
            attachment.release()
            with contextlib.suppress(_cupti.CuptiError):
                for kind in self._kinds:
                    _cupti.disable(kind)
                _cupti.take_records()

    def discard(self) -> None:
        self._records()

    def take(self) -> Slices:
        """Waits for the GPU, and returns all its work since the last call."""
        work, calls, lost = self._records()
        if lost:
            raise ProfilingError(
                f"CUPTI lost {lost} record(s) of GPU work; free some host and GPU memory, "
                "and stop any thread that goes on launching work outside the loop"
            )
        start, end, device, stream, correlation, name = np.frombuffer(work, np.int64).reshape(-1, 6).T
        for number in range(len(self._names), int(name.max(initial=-1)) + 1):
            self._names.append(_cupti.slice_name(number).decode(errors="replace"))
        slices = Slices(start, end, device, stream, name, *_launches(correlation, calls), self._names)
        for ours in _NO_WORK:
            if ours in self._names:
                slices = slices.where(slices.name != self._names.index(ours))
        return slices

    def _records(self) -> tuple[bytes, bytes, int]:
        wait_for_gpus()
        with explained():
            return _cupti.take_records()


def _launches(correlation: Integers, calls: bytes) -> tuple[Integers, Integers]:
    """The time and the thread of the call with each correlation id, or -1."""
    if not calls:
        return np.full(len(correlation), -1), np.full(len(correlation), -1)
    start, thread, ids = np.frombuffer(calls, np.int64).reshape(-1, 3).T
    order = np.argsort(ids, kind="stable")
    call = order[np.minimum(np.searchsorted(ids[order], correlation), len(ids) - 1)]
    is_found = ids[call] == correlation
    return np.where(is_found, start[call], -1), np.where(is_found, thread[call], -1)
