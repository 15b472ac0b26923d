"""Finds work on GPUs other than the timed one. A tensor is computed on its own device, current or not."""

from __future__ import annotations

from lapmark.cuda.device import Device, active_devices
from lapmark.cuda.method import Method
from lapmark.cuda.stream_timer import StreamTimer
from lapmark.cuda.streams import LEGACY_STREAM, Place


class Scouts:
    """A held span on every other device that the process uses, around the spans of one batch."""

    def __init__(self, timed: Device, method: Method) -> None:
        others = [device for device in active_devices() if device is not timed]
        self._timers = [
            StreamTimer(Place(device, LEGACY_STREAM), method, may_be_jax=False) for device in others
        ]
        self.busy: set[Device] = set()

    def start(self) -> None:
        for timer in self._timers:
            timer.place.device.drain()
            timer.start(hold=True)

    def stop(self) -> None:
        for timer in self._timers:
            timer.stop()

    def read(self) -> None:
        self.busy |= {timer.place.device for timer in self._timers if timer.read().saw_work and timer.is_held}

    def abandon(self) -> None:
        for timer in self._timers:
            timer.abandon()
