"""The timer of `use_kernel_time`."""

from __future__ import annotations

from lapmark.cuda.batching import floor_batch
from lapmark.cuda.calibration import FINEST_STEP
from lapmark.cuda.cupti.library import ProfilingError
from lapmark.cuda.cupti.tracer import Tracer, wait_for_gpus
from lapmark.cuda.device import all_devices
from lapmark.cuda.gpu_timer import GpuTimer
from lapmark.cuda.streams import LEGACY_STREAM, locate
from lapmark.results.intervals import union_length
from lapmark.results.rows import Row
from lapmark.timing.timers import Lap, Step, batch_for

# Seconds of a batch, which is about half of what collecting its records costs.
_BATCH_SECONDS = 150e-6
# Seconds of a batch beside which collecting hardly counts.
_LONG_BATCH = 2e-3
# Kernels that follow each other on one stream may overlap by this share without it mattering.
_SLIGHT_OVERLAP = 0.005


class KernelTimer(GpuTimer):
    """A span's time is the length of the union of all the GPU's work in it."""

    def __init__(self, cache: str) -> None:
        super().__init__(cache)
        self._tracer = Tracer(launches=False)
        self._batches = not self.is_cold
        self._has_worked = False

    @property
    def resolution(self) -> float:
        return FINEST_STEP

    def begin(self) -> None:
        if not self._has_worked:
            self.device = locate(None).device
        self._tracer.start()
        self._has_stray_work = True

    def prepare(self, step: Step) -> None:
        self._is_warming = step.warming
        self._busy = self._summed = 0.0

    def open(self) -> None:
        if self.is_cold and not self._is_warming:
            wait_for_gpus()
            self.device.flusher.flush(LEGACY_STREAM)
            self._has_stray_work = True
        if self._has_stray_work:
            self._tracer.discard()
        self._has_stray_work = False
        # The first launch after CUPTI is emptied costs the host 200 us, which are not the body's.
        if self._has_worked and self.device.kernels:
            self.device.kernels.launch_empty(LEGACY_STREAM, 1)

    def pause(self) -> None:
        self._has_stray_work = True

    def close(self) -> None:
        slices = self._tracer.take()
        if len(slices.start):
            self._busy += union_length(slices.start, slices.end)
            self._summed += float((slices.end - slices.start).sum())
            # A tensor on a device that is not the current one is computed on its own.
            if self.device.index not in slices.device:
                self.device = all_devices()[slices.device[0]]
            self._has_worked = True

    def end(self) -> None:
        self._tracer.stop()

    def read(self, lap: Lap) -> None:
        super().read(lap)
        lap.seconds = self._busy / 1e9
        if lap.passes > 1 and self._summed > (1 + _SLIGHT_OVERLAP) * self._busy:
            # One pass may have run beside the next, and the union would count them as one.
            self._batches, lap.valid = False, self._is_warming
        pace = max(lap.seconds, lap.real) / lap.iterations
        if self._batches:
            lap.best_batch = max(batch_for(_BATCH_SECONDS, pace), floor_batch(_LONG_BATCH, pace))

    def describe(self, row: Row, host_seconds: float) -> None:
        if not row.real_time:
            raise ProfilingError(
                "the loop ran no kernel, copy or memset on the GPU; check that its data is there, "
                "or drop use_kernel_time to time the host"
            )
        super().describe(row, host_seconds)
        row.details["clock"] = "cupti"
