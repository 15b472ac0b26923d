"""Times spans of GPU work by the current method, net of the method's own cost."""

from __future__ import annotations

import contextlib
import sys
from dataclasses import dataclass

from lapmark import _cuda
from lapmark._core import now
from lapmark.cuda import calibration
from lapmark.cuda.device import active_devices
from lapmark.cuda.jax_watch import JaxSigns
from lapmark.cuda.method import Method
from lapmark.cuda.spans import EventSpan, Hold, HostSpan
from lapmark.cuda.streams import Place

# A synchronisation that takes longer than this had work to wait for.
_IDLE_SYNCHRONISATION = 20e-6
# Waiting for idle streams takes less than this, even while the host is still queueing the wait.
_JOIN = 15e-6

ESCAPED = "work ran on another stream, and this driver (before CUDA 12.5) cannot time across streams"


@dataclass(slots=True)
class Reading:
    """Of one span, or the sum of several."""

    seconds: float = 0.0
    # False only if the stream was held and nothing ran.
    saw_work: bool = False
    stalled: bool = False
    escaped: bool = False
    saw_jax: bool = False

    def add(self, other: Reading) -> None:
        self.seconds += other.seconds
        self.saw_work |= other.saw_work
        self.stalled |= other.stalled
        self.escaped |= other.escaped
        self.saw_jax |= other.saw_jax


class StreamTimer:
    """Call `start`, `stop` and `read` in turn, and `abandon` on any other way out."""

    def __init__(self, place: Place, method: Method, jax: JaxSigns | None = None) -> None:
        """With `jax`, the body may be using JAX."""
        self.place = place
        self._method = method
        self._span = EventSpan(place.device)
        self._hold = Hold(place.device)
        self._host_span: HostSpan | None = None
        self._host_seconds: float | None = None
        self._own_end: _cuda.Event | None = None
        self.is_open = False
        method.fit_to(place.device)
        self._jax = jax.watch(place) if jax and method.blocks else None

    def start(self, *, hold: bool, flush: bool = False) -> None:
        device, stream = self.place
        self.is_held = hold and self._method.blocks
        self._on_host = self._method.uses_host_clock
        self._cost = self._calibrated_cost()
        if flush:
            device.flusher.flush(stream)
        self.is_open = True
        self._started = now()
        if self._on_host:
            self._host_span = HostSpan(self._devices)
            self._host_span.start()
            return
        # Inside another hold the stream is as good as held, and a second kernel would be on its clock.
        if self.is_held and not device.holds:
            self._hold.take(stream, self._method.timeout)
        self._span.start(stream)
        if self._jax and self.is_held:
            self._jax.start()

    def _calibrated_cost(self) -> float:
        device = self.place.device
        if self._on_host:
            self._devices = tuple(dict.fromkeys([device, *active_devices()]))
            return calibration.host_span_cost(self._devices)
        if not self.is_held:
            return calibration.open_span_cost(device)
        cost, self._floor, _ = calibration.held_spans(device)
        return cost

    def fence(self) -> None:
        self._span.fence(self.place.stream)

    def stop(self, *, marks_own_end: bool = False) -> None:
        """The mark is for `outlasted_own_stream`. It is on the span's clock."""
        self._host_seconds = self._own_end = None
        if self._host_span and self._on_host:
            self._host_seconds = self._host_span.stop()
        else:
            if self._jax and self.is_held:
                self._jax.stop()
            if marks_own_end:
                self._own_end = _cuda.Event(self.place.device.context)
                self._own_end.record(self.place.stream)
            self._span.stop(self.place.stream)
        self._hold.release()
        self.is_open = False
        self.stalled = self._hold.stalled
        self.wall_seconds = now() - self._started
        if not (self._on_host or _cuda.has_context_events() or self.place.device.holds):
            self._look_for_escaped_work()

    def _look_for_escaped_work(self) -> None:
        self._span.stop_event.wait()
        stream_done = now()
        self.place.device.context.synchronize()
        if now() - stream_done > _IDLE_SYNCHRONISATION:
            self._host_seconds = now() - self._started

    def read(self) -> Reading:
        """Waits for the GPU. The seconds of an empty span may be a little below zero."""
        if self._host_seconds is not None:
            return Reading(self._host_seconds - self._cost, True, self.stalled, escaped=not self._on_host)
        seconds, saw_jax = self._span.seconds() - self._cost, False
        if self._jax and self.is_held and not self.stalled:
            seconds, saw_jax = self._jax.choose(seconds, self._span.start_event, self._cost)
        return Reading(seconds, not self.is_held or seconds > self._floor / 2, self.stalled, saw_jax=saw_jax)

    def outlasted_own_stream(self) -> bool:
        """Whether other streams still had work when this one's was done. Call it after `read`."""
        return self._own_end is not None and self._span.stop_event.seconds_since(self._own_end) > _JOIN

    def abandon(self) -> None:
        """Let the stream go at once, and leave nothing running that a later span would be charged for."""
        self._hold.release()
        was_open, self.is_open = self.is_open, False
        if was_open and not self.place.device.holds and not isinstance(sys.exception(), KeyboardInterrupt):
            # The exception that is on its way up says more than this one could.
            with contextlib.suppress(_cuda.DriverError):
                self.place.device.drain()
