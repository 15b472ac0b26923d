"""The timer of `use_cuda_time`."""

from __future__ import annotations

from lapmark import _core, _cuda
from lapmark.cuda import calibration
from lapmark.cuda.device import Device, active_devices
from lapmark.cuda.gpu_timer import GpuTimer
from lapmark.cuda.method import Method
from lapmark.cuda.scouts import Scouts
from lapmark.cuda.stream_timer import ESCAPED, Reading, StreamTimer
from lapmark.cuda.streams import LEGACY_STREAM, Place, locate
from lapmark.definition.family import GpuOptions
from lapmark.results.rows import Note, Row
from lapmark.results.units import format_seconds
from lapmark.timing.job import Job
from lapmark.timing.team import SOLO
from lapmark.timing.timers import Lap, Step, batch_for

# Seconds of a batch. A held span is exact to a tenth of a microsecond; an open one has ragged ends.
_HELD_BATCH, _OPEN_BATCH = 50e-6, 1e-3
# Ranks begin a span some tens of microseconds apart.
_RANKS_BATCH = 5e-3
# Watching JAX's stream adds a few microseconds to a span.
_JAX_BATCH = 400e-6
# JAX waits for the GPU once about 32 computations are in flight.
_JAX_IN_FLIGHT = 16
# Seconds that handing work to another stream and back can add to a span.
_HANDOVER = 2e-6

NO_WORK = Note("no_gpu_work", "the loop queued no work on the GPU; to time the host, drop use_cuda_time")


class CudaTimer(GpuTimer):
    def __init__(self, options: GpuOptions) -> None:
        super().__init__(options.cache)
        self._stream = options.stream
        self._method = Method(options.block, options.clock)
        self._timer: StreamTimer | None = None
        self._batch_limit = 1 if self.is_cold else 256
        # Per iteration, in the last batch: seconds on the host, on the GPU, and the longer of the two.
        self._host_pace: float | None = None
        self._pace = self._gpu_pace = _OPEN_BATCH
        self._pass_size = 1
        self._lone_pass: float | None = None
        self._saw_work = False
        self._moved_to: Device | None = None
        self._scouts: Scouts | None = None
        self._has_scouted = False

    @property
    def resolution(self) -> float:
        if self._method.blocks and self._timer:
            return calibration.held_spans(self.device).resolution
        return _core.wall_resolution()

    def begin(self) -> None:
        self._method.forgive()
        self._is_located = self._is_drained = False

    def prepare(self, step: Step) -> None:
        self._is_warming = step.warming
        self._reading = Reading()
        if self._host_pace is not None:
            self._method.host_seconds = self._host_pace * max(step.iterations, self._pass_size)
        self._wait_for_ranks(step)
        if not self._is_located:
            place = Place(self._moved_to, LEGACY_STREAM) if self._moved_to else locate(self._stream)
            self._timer = StreamTimer(place, self._method, may_be_jax=self._stream is None)
            self.device = place.device
        # A first pass may start a framework, and only then is its stream to be had.
        self._is_located = not step.warming
        if self.device.holds:
            raise RuntimeError(
                "use_cuda_time holds the stream itself; move the blocker or timer off the loop"
            )
        self._scouts = None if step.warming or self._has_scouted else self._send_scouts()

    def _send_scouts(self) -> Scouts | None:
        method = self._method
        if method.blocks:
            return Scouts(self.device, method)
        self._has_scouted = True
        if not method.uses_host_clock and self._stream is None and len(active_devices()) > 1:
            method.use_host_clock("the stream is not held, so it is unknown which GPUs the body uses")
        return None

    def _wait_for_ranks(self, step: Step) -> None:
        """A collective waits for the last rank's release, so all release when the slowest should be ready."""
        team = Job.current.team if Job.current else SOLO
        self._has_peers = team.size > 1
        if self._method.blocks and not team.all_block:
            self._method.stop_blocking("another rank cannot hold its stream")
        delay = 1.3 * team.host_pace * step.iterations if self._method.blocks and not step.warming else 0.0
        self._method.host_seconds = max(self._method.host_seconds, delay)
        self._release_at = _core.now() + delay if delay else 0.0

    def open(self) -> None:
        assert self._timer
        # Set-up and paused work on any stream must end first, or the span would wait for it.
        if not self._is_drained:
            self.device.drain()
        self._is_drained = False
        if self._scouts:
            self._scouts.start()
        self._timer.start(hold=not self._is_warming, flush=self.is_cold and not self._is_warming)

    def close(self) -> None:
        assert self._timer
        while self._release_at and _core.now() < self._release_at:
            pass
        if self._scouts:
            self._scouts.stop()
        self._timer.stop()
        self._reading.add(self._timer.read())
        if self._scouts:
            self._scouts.read()

    def end(self) -> None:
        if self._scouts:
            self._scouts.abandon()
        if self._timer:
            self._timer.abandon()

    def read(self, lap: Lap) -> None:
        assert self._timer
        super().read(lap)
        self._is_drained = self._is_located  # Nothing of the body's runs between two batches.
        reading, was_held = self._reading, self._timer.is_held
        lap.seconds = max(reading.seconds, 0.0) if reading.saw_work else 0.0
        self._pass_size = lap.iterations // lap.passes
        if not reading.stalled:
            # The very first pass may have compiled, which says nothing of the next.
            self._host_pace = (min(lap.real, 0.01) if self._host_pace is None else lap.real) / lap.iterations
            self._pace = max(lap.seconds, lap.real) / lap.iterations
            self._gpu_pace = lap.seconds / lap.iterations
        if was_held:
            self._method.record(lap.wall, reading.stalled)
        if not self._is_warming:
            lap.valid = self._review(lap, reading, was_held)
        lap.blocks = self._method.blocks
        lap.best_batch = self._best_batch(self._timer.times_jax)

    def _best_batch(self, times_jax: bool) -> int:
        if not self._method.blocks:
            return 1 if self.is_cold else batch_for(_OPEN_BATCH, self._pace)
        target = _RANKS_BATCH if self._has_peers else _JAX_BATCH if times_jax else _HELD_BATCH
        on_gpu = batch_for(target, self._gpu_pace)
        # A slow host shortens the batch, but not below the three passes that meet both floors at once.
        size = max(min(on_gpu, batch_for(2 * target, self._pace)), 3 if self._gpu_pace <= _HELD_BATCH else 1)
        limit = min(self._batch_limit, _JAX_IN_FLIGHT) if times_jax else self._batch_limit
        return min(size, batch_for(target + _OPEN_BATCH, self._pace), limit)

    def _review(self, lap: Lap, reading: Reading, was_held: bool) -> bool:
        """Change the method if this batch calls for it, and say whether its time can stand."""
        if reading.stalled:
            if self._method.stalls > 1:
                self._batch_limit = max(1, lap.iterations // 4)
            return False
        if reading.escaped or not (reading.saw_work or self._saw_work or _cuda.has_context_events()):
            self._method.use_host_clock(ESCAPED)
            return False
        self._saw_work |= reading.saw_work
        self._has_scouted |= self._scouts is not None
        if self._scouts and self._scouts.busy:
            self._follow(self._scouts.busy)
            return False
        return not (was_held and self._passes_overlap(lap))

    def _follow(self, others: set[Device]) -> None:
        if self._saw_work or len(others) > 1:
            self._method.use_host_clock("the body works on several GPUs")
        else:
            [self._moved_to], self._is_located, self._is_drained = others, False, False

    def _passes_overlap(self, lap: Lap) -> bool:
        """Passes that each take a stream of their own run side by side, so they cannot share a span."""
        per_pass = lap.seconds / lap.passes
        if lap.passes == 1:
            self._lone_pass = per_pass
            return False
        lone, self._lone_pass = self._lone_pass, None
        if lone is None or per_pass >= min(0.8 * lone, lone - _HANDOVER):
            return False
        self._batch_limit = 1
        return True

    def describe(self, row: Row, host_seconds: float) -> None:
        super().describe(row, host_seconds)
        method, seconds = self._method, row.real_seconds
        row.details.update(blocked=method.blocks, clock="host" if method.uses_host_clock else "events")
        if method.note:
            row.add_note(method.note)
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
