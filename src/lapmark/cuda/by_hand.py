"""Spans that the user opens and closes: `EventTimer` and `StreamBlocker`."""

from __future__ import annotations

import math
import warnings
from typing import Self

from lapmark import _cuda
from lapmark._core import now
from lapmark.cuda.jax_watch import JaxSigns
from lapmark.cuda.method import Method
from lapmark.cuda.spans import Hold
from lapmark.cuda.stream_timer import ESCAPED, Reading, StreamTimer
from lapmark.cuda.streams import locate
from lapmark.definition.family import StreamLike, gpu_options
from lapmark.timing.job import Job


class _ByHand:
    """Inside a benchmark the method belongs to the instance, since each entry makes its timers anew."""

    def __init__(self, stream: StreamLike | int | None, block: bool, clock: str) -> None:
        self._options = gpu_options(stream=stream, block=block, clock=clock)
        self._job: Job | None = None
        self._method = Method(block, clock)

    def _join_current_job(self) -> bool:
        """Whether the job has changed. The object may be older than the benchmark that uses it."""
        job, (_, _, block, clock) = Job.current, self._options
        if job is self._job:
            return False
        self._job = job
        if job and not job.dry_run:
            self._method = job.once((Method, block, clock), lambda: Method(block, clock))
        else:
            self._method = Method(block and not job, clock)
        return True

    def _record(self, wall_seconds: float, stalled: bool) -> None:
        method = self._method
        waited = method.timeout if stalled else 0.0
        method.record(wall_seconds, stalled)
        if not stalled:
            method.host_seconds = max(wall_seconds, 0.9 * method.host_seconds)
        else:
            # The first stall may have compiled, which says little about the next span.
            method.host_seconds = min(wall_seconds - waited, 0.01 if method.stalls == 1 else math.inf)
            self._spoil("the host waited for the GPU or was slow, so this span includes host time")

    def _spoil(self, warning: str) -> None:
        if self._job:
            self._job.spoiled = True
        else:
            warnings.warn(warning, RuntimeWarning, stacklevel=4)

    def _pass_note_on(self) -> None:
        if self._job and self._method.note:
            self._job.note(self._method.note)


class EventTimer(_ByHand):
    """Times the GPU work queued in a `with` block, on any stream, without the host's gaps.

    The stream is held until the block ends, so its work runs back to back. If the block waits for
    the GPU, a running benchmark measures again; after three such stalls, nothing is held any more.
    """

    def __init__(
        self, stream: StreamLike | int | None = None, block: bool = True, clock: str = "auto"
    ) -> None:
        super().__init__(stream, block, clock)
        self._timer: StreamTimer | None = None
        self._jax = JaxSigns()
        self._reading: Reading | None = None
        self._is_finished = False

    def __enter__(self) -> Self:
        if self._timer and self._timer.is_open:
            raise RuntimeError("this EventTimer is running already; make another for a nested span")
        stream = self._options.stream
        place = locate(stream)
        if self._join_current_job() or self._timer is None or self._timer.place != place:
            self._jax = self._job.once(JaxSigns, JaxSigns) if self._job else self._jax
            self._timer = StreamTimer(place, self._method, self._jax if stream is None else None)
        self._reading, self._is_finished = None, False
        try:
            if not place.device.holds:
                # Earlier work on another stream would count as this span's.
                place.device.drain()
            self._timer.start(hold=True)
        except BaseException:
            self._timer.abandon()
            raise
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        timer = self._timer
        assert timer
        try:
            if error_type is None:
                timer.stop()
                self._is_finished = True
        finally:
            timer.abandon()
        if self._is_finished and timer.is_held:
            self._record(timer.wall_seconds, timer.stalled)
        self._pass_note_on()

    def _finished(self) -> StreamTimer:
        if not (self._timer and self._is_finished):
            raise RuntimeError("this EventTimer has no finished span; read it after its `with` block")
        return self._timer

    @property
    def elapsed(self) -> float:
        """The seconds of the last span. Waits for the GPU."""
        if self._reading is None:
            self._reading = reading = self._finished().read()
            if reading.escaped or not (reading.saw_work or _cuda.has_context_events()):
                self._method.use_host_clock(ESCAPED)
                self._spoil(ESCAPED)
            if self._job and self._jax.note:
                self._job.note(self._jax.note)
        return max(self._reading.seconds, 0.0)

    @property
    def blocked(self) -> bool:
        """Whether the stream was held for all of the last span."""
        timer = self._finished()
        return timer.is_held and not timer.stalled


class StreamBlocker(_ByHand):
    """Holds a stream for a `with` block, so that the work queued there then runs back to back."""

    def __init__(self, stream: StreamLike | int | None = None) -> None:
        super().__init__(stream, block=True, clock="events")
        self._hold: Hold | None = None
        # Whether the stream was held for all of the last block.
        self.blocked = False

    def __enter__(self) -> Self:
        if self._hold:
            raise RuntimeError("this StreamBlocker is holding its stream already")
        device, stream = locate(self._options.stream)
        self._join_current_job()
        self._method.fit_to(device)
        self.blocked = False
        if self._method.blocks:
            self._hold, self._started = Hold(device), now()
            try:
                self._hold.take(stream, self._method.timeout)
            except BaseException as error:
                self.__exit__(type(error))
                raise
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if hold := self._hold:
            hold.release()
            self._hold, self.blocked = None, not hold.stalled
            if error_type is None:
                self._record(now() - self._started, hold.stalled)
        self._pass_note_on()
