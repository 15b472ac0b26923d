"""Samples a GPU's energy, power and clocks from a thread."""

from __future__ import annotations

import threading
from collections.abc import Sequence

import numpy as np
import pynvml

from lapmark._core import now
from lapmark.cuda import nvml
from lapmark.cuda.device import Device
from lapmark.results.attribution import Series
from lapmark.results.gpu_counters import GpuCounter

_SECONDS_BETWEEN_POLLS = 0.005
# NVML's own figure for power is a mean over the last second, so it comes from the energy instead.
_ENERGY = ("GetTotalEnergyConsumption",)
_QUERIES: dict[str, tuple[str] | tuple[str, int]] = {
    "energy": _ENERGY,
    "power": _ENERGY,
    "sm_clock": ("GetClockInfo", pynvml.NVML_CLOCK_SM),
    "memory_clock": ("GetClockInfo", pynvml.NVML_CLOCK_MEM),
}


class NvmlSampling:
    """Call `start` and `stop`, and `close` on every path."""

    starts_early = True

    def __init__(self, counters: Sequence[GpuCounter]) -> None:
        self._counters = counters
        # By query: the nanosecond of each reading, and its value.
        self._readings = {_QUERIES[each.name]: list[tuple[int, int]]() for each in counters}
        self._is_over = threading.Event()
        self._thread = threading.Thread(target=self._keep_polling, name="lapmark NVML", daemon=True)
        self.problems: list[str] = []

    def start(self, device: Device, seconds: float) -> None:
        self._device = device
        self.poll()
        self._thread.start()

    def _keep_polling(self) -> None:
        while not self._is_over.wait(_SECONDS_BETWEEN_POLLS):
            self.poll()

    def poll(self) -> None:
        for query, readings in self._readings.items():
            if (value := nvml.query(self._device, *query)) is not None:
                readings.append((round(now() * 1e9), value))

    def stop(self) -> dict[GpuCounter, Series]:
        self.close()
        self.poll()
        found = {}
        for counter in self._counters:
            if readings := self._readings[_QUERIES[counter.name]]:
                found[counter] = _series(counter, readings)
            else:
                self.problems.append(f"NVML does not report {counter.name} for {self._device.name}")
        return found

    def close(self) -> None:
        self._is_over.set()
        if self._thread.is_alive():
            self._thread.join()


def _series(counter: GpuCounter, readings: list[tuple[int, int]]) -> Series:
    times, values = np.array(readings, np.int64).T
    if _QUERIES[counter.name] is _ENERGY:
        # The total, in millijoules, moves about every 100 ms. A sample runs from one move to the next.
        moves = np.flatnonzero(np.diff(values)) + 1
        times, amounts = times[moves], np.diff(values[moves]) / 1e3
    else:
        amounts = values[1:] * 1e6  # From MHz.
    is_kept = np.diff(times) > 0
    start, end, amounts = times[:-1][is_kept], times[1:][is_kept], amounts[is_kept]
    return Series(
        start, end, amounts / (end - start) * 1e9 if counter.name == "power" else amounts, counter.is_level
    )
