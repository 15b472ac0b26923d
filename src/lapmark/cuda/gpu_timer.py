"""What the GPU timers have in common: the cache mode, and what a row says about its device."""

from __future__ import annotations

from lapmark.cuda.device import Device, all_devices, fatal_error
from lapmark.cuda.throttling import ThrottleWatch
from lapmark.results.rows import Note, Row
from lapmark.timing.errors import Unavailable
from lapmark.timing.timers import Lap, Timer


class GpuTimer(Timer):
    watches_spans = True
    # Set by the subclass, before the first span.
    device: Device

    def __init__(self, cache: str) -> None:
        all_devices()  # Without a GPU the body is not entered, since its own imports would fail less clearly.
        if fatal_error():
            raise Unavailable(
                "not run: an earlier error ended CUDA for this process; use --benchmark_isolation=crash"
            )
        self.is_cold = cache == "cold"
        self._throttling = ThrottleWatch()

    def read(self, lap: Lap) -> None:
        if self.is_cold and lap.iterations != lap.passes:
            raise RuntimeError(
                "a cold cache is flushed once a pass, so only a pipeline's first launch would find it cold; "
                "drop pipeline_size or keep_running_batch, or use a warm cache"
            )
        self._throttling.look_now_and_then(self.device)

    def describe(self, row: Row, host_seconds: float) -> None:
        device = self.device
        row.details.update(
            device=device.name, device_index=device.index, cache="cold" if self.is_cold else "warm"
        )
        if note := self._throttling.verdict(device):
            row.add_note(note)
        if "bytes_per_second" in row.counters and row.real_time and device.peak_bytes_per_second:
            share = row.details["peak_bandwidth_share"] = (
                row.counters["bytes_per_second"] / device.peak_bytes_per_second
            )
            if share > 1:
                advice = "check bytes_processed" if self.is_cold else 'cache="cold" measures the memory'
                row.add_note(
                    Note("above_peak", f"faster than the GPU's memory, so it came from cache; {advice}")
                )
