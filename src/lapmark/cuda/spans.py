"""One span of GPU work, as the driver sees it. No decisions are made here."""

from __future__ import annotations

from lapmark import _cuda
from lapmark._core import now
from lapmark.cuda.device import Device


class Hold:
    """Keeps a stream from running what is queued on it, until `release` or the timeout."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._ticket = 0
        # Whether the kernel gave up before its release, so that the GPU may have waited for the host.
        self.stalled = False

    def take(self, stream: int, timeout: float) -> None:
        device = self._device
        self._ticket = device.blocker.new_ticket()
        device.holds += 1
        device.blocker.hold(self._ticket, stream, min(timeout, device.longest_hold))

    def release(self) -> None:
        """Safe to call at any time, and more than once."""
        self.stalled = False
        if self._ticket:
            blocker = self._device.blocker
            self.stalled = blocker.timed_out(self._ticket)
            blocker.release(self._ticket)
            self._device.holds -= 1
            self._ticket = 0


class EventSpan:
    """Two events on one stream. If the driver can, every other stream is made to run between them.

    That costs nothing while the other streams are idle, so it is always done.
    """

    def __init__(self, device: Device) -> None:
        self.start_event, self.stop_event = _cuda.Event(device.context), _cuda.Event(device.context)
        self._join = _cuda.Event(device.context, timed=False) if _cuda.has_context_events() else None

    def start(self, stream: int) -> None:
        self.start_event.record(stream)
        if self._join:
            self.start_event.precede_all_streams()

    def fence(self, stream: int) -> None:
        """The span's work from now on waits for all its work so far."""
        if self._join:
            self._join.record_all_streams()
            self._join.precede_all_streams()
        else:
            self.stop_event.record(stream)  # On the legacy stream, that separates the blocking ones' work.

    def stop(self, stream: int) -> None:
        if self._join:
            self._join.record_all_streams()
            self._join.precede(stream)
        self.stop_event.record(stream)

    def seconds(self) -> float:
        self.stop_event.wait()
        return self.stop_event.seconds_since(self.start_event)


class HostSpan:
    """The monotonic clock around a synchronisation."""

    def __init__(self, devices: tuple[Device, ...]) -> None:
        self._devices = devices

    def start(self) -> None:
        self._synchronize()
        self._started = now()

    def stop(self) -> float:
        self._synchronize()
        return now() - self._started

    def _synchronize(self) -> None:
        for device in self._devices:
            device.context.synchronize()
