"""The timer of `use_cuda_time`."""

from __future__ import annotations

from lapmark import _core, _cuda
from lapmark.cuda import calibration
from lapmark.cuda.batching import Batching
from lapmark.cuda.common_release import CommonRelease
from lapmark.cuda.device import Device
from lapmark.cuda.gpu_timer import GpuTimer
from lapmark.cuda.jax_watch import JaxSigns
from lapmark.cuda.method import Method
from lapmark.cuda.overlap import OverlapCheck
from lapmark.cuda.scouts import Scouts
from lapmark.cuda.stream_timer import ESCAPED, Reading, StreamTimer
from lapmark.cuda.streams import LEGACY_STREAM, Place, locate
from lapmark.definition.family import GpuOptions
from lapmark.results.rows import Note, Row
from lapmark.results.units import format_seconds
from lapmark.timing.timers import Lap, Step

# A span should last this many steps of the GPU's timer, so that one step is half a percent of it.
_STEPS_PER_SPAN = 200
# Seconds of a span whose ends are less sharp: with a coarse timer or JAX, and among ranks.
_BLUNT_SPAN, _RANKS_SPAN = 50e-6, 5e-3
# Seconds of a span that drown the start of a copy engine, and its scatter.
_COPY_SPAN = 400e-6
# However fine the timer, launches end on a grid of 0.1 to 0.2 us.
_LAUNCH_GRID = 0.1e-6
# JAX waits for the GPU once about 32 computations are in flight, and two spans can be.
_JAX_BATCH = 8
# Enough passes that the start of a copy engine cannot pass for the effect of their fences.
_FENCED_PASSES = 16

NO_WORK = Note("no_gpu_work", "the loop queued no work on the GPU; to time the host, drop use_cuda_time")


class _Batch:
    """The spans of one step."""

    __slots__ = ("is_fenced", "is_unread", "reading", "step", "timer")

    def __init__(self, step: Step, timer: StreamTimer, is_fenced: bool) -> None:
        self.step, self.timer, self.is_fenced = step, timer, is_fenced
        self.reading = Reading()
        self.is_unread = False


class CudaTimer(GpuTimer):
    """Where the pacer allows it, the next batch is queued while the GPU runs the last one."""

    def __init__(self, options: GpuOptions) -> None:
        super().__init__(options.cache)
        self._stream = options.stream
        self._method = Method(options.block, options.clock)
        self._batching = Batching(self.is_cold)
        self._overlap = OverlapCheck()
        self._left_own_stream = self._has_paused = False
        self._release = CommonRelease(self._method)
        self._scouts = Scouts(self._method)
        self._jax = JaxSigns() if options.stream is None else None
        # They take turns, so that the events of a pending batch are not recorded again.
        self._timers: list[StreamTimer] = []
        self._pending: tuple[Lap, _Batch] | None = None
        self._saw_work = False
        self._moved_to: Device | None = None

    @property
    def resolution(self) -> float:
        if self._method.blocks and self._timers:
            return max(calibration.held_spans(self.device).resolution, _LAUNCH_GRID)
        return _core.wall_resolution()

    @property
    def _uses_jax(self) -> bool:
        return self._jax is not None and self._jax.is_used

    @property
    def _uses_side_streams(self) -> bool:
        return self._left_own_stream and not self._uses_jax

    @property
    def _needs_long_spans(self) -> bool:
        """A pause would cut them short, and ranks have longer ones anyway."""
        is_ragged = self._overlap.has_start_cost or self._batching.is_scattered
        return is_ragged and not (self._has_paused or self._release.has_peers)

    def begin(self) -> None:
        self._method.forgive()
        self._is_located = self._is_drained = False

    def prepare(self, step: Step) -> None:
        if (seconds := self._batching.host_seconds(step.iterations)) is not None:
            self._method.host_seconds = seconds
        self._release.plan(step)
        if not self._is_located:
            place = Place(self._moved_to, LEGACY_STREAM) if self._moved_to else locate(self._stream)
            self._timers = [StreamTimer(place, self._method, self._jax)]
            self.device = place.device
        # A first pass may start a framework, and only then is its stream to be had.
        self._is_located = not step.warming
        if self.device.holds:
            raise RuntimeError(
                "use_cuda_time holds the stream itself; move the blocker or timer off the loop"
            )
        if not (step.warming or self._scouts.are_done):
            self._scouts.send(self.device, may_roam=self._stream is None)
        self.watches_passes = self._overlap.wants_fences and self._method.blocks and not step.warming
        self._batch = _Batch(step, self._timers[0], self.watches_passes)

    def open(self) -> None:
        if self._batch.timer.is_open:
            self._batch.timer.fence()
        else:
            self._open_span(flush=self.is_cold)

    def _open_span(self, *, flush: bool) -> None:
        # Set-up and paused work on any stream must end first, or the span would wait for it.
        if not self._is_drained:
            self.device.drain()
        self._is_drained = False
        self._scouts.start()
        is_measured = not self._batch.step.warming
        self._batch.timer.start(hold=is_measured, flush=flush and is_measured)

    def close(self) -> None:
        if not self._batch.is_fenced:
            self._stop_span()

    def _stop_span(self) -> None:
        if not self._batch.timer.is_open:
            return
        self._release.wait()
        self._scouts.stop()
        self._batch.timer.stop(marks_own_end=self._batch.step.warming)
        self._batch.is_unread = True

    def pause(self) -> None:
        self._stop_span()
        # Paused work on another stream would run beside the span.
        self._read_span(self._batch)
        self._has_paused = True

    def _read_span(self, batch: _Batch) -> Reading:
        """Waits for the batch's last span, unless that has been read already."""
        if not batch.is_unread:
            return Reading()
        span, batch.is_unread = batch.timer.read(), False
        batch.reading.add(span)
        if not self._scouts.are_done:
            self._scouts.read()
        return span

    def end(self) -> None:
        self._pending = None
        self._scouts.abandon()
        for timer in self._timers:
            timer.abandon()

    def read(self, lap: Lap) -> None:
        self._stop_span()
        super().read(lap)
        batch, began = self._batch, _core.now()
        self._is_drained = self._is_located  # Nothing of the body's runs between two batches.
        pending, self._pending = self._pending, None
        if pending:
            self._complete(*pending)
        if (not pending or pending[0].valid) and self._defers(batch):
            lap.is_pending, self._pending = True, (lap, batch)
            if len(self._timers) == 1:
                self._timers.append(StreamTimer(batch.timer.place, self._method, self._jax))
            self._timers.reverse()
        else:
            self._complete(lap, batch)
            lap.blocks, lap.best_batch = self._method.blocks, self._best_batch()
            lap.is_too_short = self._needs_long_spans and lap.best_batch >= 3 * lap.iterations
        lap.wall += _core.now() - began

    def _defers(self, batch: _Batch) -> bool:
        """Only a held span reads the same whether or not the GPU was idle before it."""
        is_held = batch.timer.is_held and not (batch.timer.stalled or batch.reading.stalled)
        is_alone = self._scouts.are_done and not self._release.has_peers
        # The host's launches add up to 1 us to a span, or 3 us with side streams: too much for a lone pass.
        is_harmless = batch.step.iterations > 1 and not self._uses_side_streams
        # Repeated stalls may come from a framework's limit on the work in flight.
        return batch.step.may_defer and is_held and is_alone and is_harmless and self._method.stalls < 2

    def _complete(self, lap: Lap, batch: _Batch) -> None:
        self._read_span(batch)
        reading = batch.reading
        lap.seconds = max(reading.seconds, 0.0) if reading.saw_work else 0.0
        self._batching.learn(lap, reading.stalled)
        if batch.timer.is_held:
            self._method.record(max(lap.wall, lap.seconds), reading.stalled)
        if batch.step.warming:
            self._left_own_stream = batch.timer.outlasted_own_stream()
        else:
            lap.valid &= self._review(lap, batch)

    def _best_batch(self) -> int:
        if not self._method.blocks:
            return self._batching.open_batch()
        if self._overlap.is_found:
            return 1
        seconds = min(_STEPS_PER_SPAN * calibration.held_spans(self.device).resolution, _BLUNT_SPAN)
        if self._uses_jax:
            seconds = _BLUNT_SPAN
            self._batching.limit_to(_JAX_BATCH)
        passes = _FENCED_PASSES if self._overlap.wants_fences else 1
        if self._needs_long_spans and not self._overlap.wants_fences:
            seconds = _COPY_SPAN
        return self._batching.held_batch(_RANKS_SPAN if self._release.has_peers else seconds, passes)

    def _review(self, lap: Lap, batch: _Batch) -> bool:
        """Change the method if this batch calls for it, and say whether its time can stand."""
        reading = batch.reading
        if reading.stalled:
            if self._method.stalls > 1:
                self._batching.back_off(lap.iterations)
            return False
        if reading.escaped or not (reading.saw_work or self._saw_work or _cuda.has_context_events()):
            self._method.use_host_clock(ESCAPED)
            return False
        self._saw_work |= reading.saw_work
        if not self._scouts.are_done and (others := self._scouts.report()):
            self._follow(others)
            return False
        if not batch.timer.is_held:
            return True
        self._batching.learn_held(lap)
        # JAX has one stream for all its work, and a fence would wait for its callback.
        is_exempt = reading.saw_jax and not batch.is_fenced
        return is_exempt or self._overlap.lets_stand(lap, batch.is_fenced, self._uses_side_streams)

    def _follow(self, others: set[Device]) -> None:
        if self._saw_work or len(others) > 1:
            self._method.use_host_clock("the body works on several GPUs")
        else:
            [self._moved_to], self._is_located, self._is_drained = others, False, False

    def describe(self, row: Row, host_seconds: float) -> None:
        super().describe(row, host_seconds)
        method, seconds = self._method, row.real_seconds
        row.details.update(blocked=method.blocks, clock="host" if method.uses_host_clock else "events")
        for note in filter(None, [method.note, self._jax.note if self._jax else None]):
            row.add_note(note)
        if not method.blocks:
            return
        floor = calibration.held_spans(self.device).floor
        if not seconds:
            row.add_note(NO_WORK)
            return
        if seconds < 1.5 * floor:
            row.add_note(
                Note("near_floor", f"near the timer's floor: an empty kernel reads {format_seconds(floor)}")
            )
        if host_seconds > 1.5 * seconds:
            pace = format_seconds(host_seconds)
            row.add_note(Note("launch_bound", f"launch-bound: real use runs at the host's pace of {pace}"))
