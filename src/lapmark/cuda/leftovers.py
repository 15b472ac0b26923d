"""Catches the classic mistake: timing a GPU's work with the host's clock, without waiting for it."""

from __future__ import annotations

import contextlib
import sys

from lapmark import _cuda
from lapmark._core import now
from lapmark.cuda.device import active_devices
from lapmark.results.rows import Note
from lapmark.timing.job import Job
from lapmark.timing.probes import Probe

_LEFT_BUSY = Note(
    "gpu_left_busy", "the GPU was still busy after the loop, so this times launches; use_cuda_time()"
)
# A wait shorter than this, or than this share of the loop, changes nothing.
_IDLE_SECONDS, _NEGLIGIBLE = 50e-6, 0.01


def _drain() -> None:
    for device in active_devices():
        if not device.holds:  # The body may hold a stream around its whole loop.
            device.drain()


class Leftovers(Probe):
    """Waits for the GPU before and after a host-timed loop, so that no run pays for another's work."""

    def begin(self) -> None:
        # A dead CUDA is no reason to fail a benchmark that may not need it.
        self._is_alive = False
        with contextlib.suppress(_cuda.DriverError):
            _drain()
            self._is_alive = True
        self._began = now()

    def end(self) -> None:
        if not self._is_alive or sys.exception():
            return
        ended, job = now(), Job.current
        _drain()
        if job and job.instance.family.clock != "manual_time":
            job.notes.pop(_LEFT_BUSY.code, None)  # Only the last run is reported.
            if now() - ended > max(_IDLE_SECONDS, _NEGLIGIBLE * (ended - self._began)):
                job.note(_LEFT_BUSY)
