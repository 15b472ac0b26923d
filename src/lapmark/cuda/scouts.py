"""Finds work on GPUs other than the timed one. A tensor is computed on its own device, current or not."""

from __future__ import annotations

from lapmark.cuda.device import Device, active_devices
from lapmark.cuda.method import Method
from lapmark.cuda.stream_timer import StreamTimer
from lapmark.cuda.streams import LEGACY_STREAM, Place


class Scouts:
    """A held span on every other device that the process uses, around the spans of one batch."""

    def __init__(self, method: Method) -> None:
        self._method = method
        self._timers: list[StreamTimer] = []
        self._busy: set[Device] = set()
        self.are_done = False

    def send(self, timed: Device, *, may_roam: bool) -> None:
        """For the next batch. `may_roam` is false if the user has named a stream, and so the device."""
        method, others = self._method, [device for device in active_devices() if device is not timed]
        self._timers, self._busy = [], set()
        if method.blocks:
            self._timers = [StreamTimer(Place(device, LEGACY_STREAM), method) for device in others]
            return
        self.are_done = True
        if others and may_roam and not method.uses_host_clock:
            method.use_host_clock("the stream is not held, so it is unknown which GPUs the body uses")

    def start(self) -> None:
        for timer in self._timers:
            timer.place.device.drain()
            timer.start(hold=True)

    def stop(self) -> None:
        for timer in self._timers:
            timer.stop()

    def read(self) -> None:
        self._busy.update(each.place.device for each in self._timers if each.read().saw_work and each.is_held)

    def report(self) -> set[Device]:
        """The devices that had work. Call it after a batch that did not stall; it ends the search."""
        self._timers, self.are_done = [], True
        return self._busy

    def abandon(self) -> None:
        for timer in self._timers:
            timer.abandon()
        self._timers = []
