"""Samples the GPU's performance counters."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from lapmark import _cupti
from lapmark._core import now
from lapmark.cuda.cupti.library import REMEDIES, ProfilingError, explained
from lapmark.cuda.device import Attribute, Device
from lapmark.results.attribution import Series
from lapmark.results.gpu_counters import GpuCounter

# A kernel's estimate falls short by about a third of an interval's worth, so shorter is better.
_SHORTEST_INTERVAL_NS = 2000
# Each takes tens of microseconds to decode, and kilobytes of the buffer.
_SAMPLES = 10_000
_BUFFER_BYTES = 512 << 20
# The length of a run that can be sampled at the shortest interval.
BEST_SECONDS = _SAMPLES * _SHORTEST_INTERVAL_NS / 1e9
_SLACK_SECONDS = 0.004
# Seconds by which the GPU's timestamps may differ from the host's.
_CLOCK_ERROR = 50e-6
# The least that Nsight Compute asks of a GPU that counts the interval in clocks.
_SHORTEST_INTERVAL_CLOCKS = 20_000


class PmSampling:
    """Call `start` and `stop` while a `Tracer` is on, and `close` on every path."""

    starts_early = False

    def __init__(self, counters: Sequence[GpuCounter]) -> None:
        self._wanted = counters
        self._metrics: dict[GpuCounter, str] = {}
        self._sampler = _cupti.PmSampler()
        # Why some of the counters are not sampled.
        self.problems: list[str] = []

    def start(self, device: Device, seconds: float) -> None:
        """Begin to sample a run that should last about `seconds`."""
        capability = (
            device.attribute(Attribute.COMPUTE_CAPABILITY_MAJOR),
            device.attribute(Attribute.COMPUTE_CAPABILITY_MINOR),
        )
        if not _cupti.can_sample() or capability < (7, 5):
            raise ProfilingError("PM sampling needs CUPTI 12.6 and compute capability 7.5, or later ones")
        interval = max(_SHORTEST_INTERVAL_NS, int(seconds * 1e9 / _SAMPLES))
        # These count the interval in system clocks, of about a nanosecond.
        in_clocks = capability <= (8, 0)
        with explained():
            self._sampler.open(device.index)
            for counter in self._wanted:
                self._add(counter, device)
            if self._metrics:
                self._sampler.choose(self._distinct())
                interval = max(interval, _SHORTEST_INTERVAL_CLOCKS if in_clocks else 0)
                self._sampler.start(interval, in_clocks, _BUFFER_BYTES)
                self._started, self._samples_per_second = now(), (3e9 if in_clocks else 1e9) / interval

    def _distinct(self, *more: str) -> list[str]:
        return list(dict.fromkeys([*self._metrics.values(), *more]))

    def _passes(self, metrics: list[str]) -> int:
        """Zero if the GPU lacks one of them."""
        try:
            return self._sampler.choose(metrics)
        except _cupti.CuptiError as error:
            if error.code in REMEDIES:
                raise
            return 0

    def _add(self, counter: GpuCounter, device: Device) -> None:
        for metric in counter.metrics:
            if self._passes(self._distinct(metric)) == 1:
                self._metrics[counter] = metric
                return
        alone = [self._passes([metric]) for metric in counter.metrics]
        if 1 in alone:
            problem = "does not fit in one pass with the counters before it; ask for it in another run"
        elif any(alone):
            problem = f"needs several passes on {device.name}, so it cannot be sampled; use Nsight Compute"
        else:
            problem = f"is no metric of {device.name}; see ncu --query-metrics-collection pmsampling"
        self.problems.append(f"{counter.name} {problem}")

    def stop(self) -> dict[GpuCounter, Series]:
        if not self._metrics:
            return {}
        ended = now()
        # Starting and stopping take a while, which is sampled too.
        room = int((ended - self._started + _SLACK_SECONDS) * self._samples_per_second) + 16
        with explained():
            times, data, overflowed = self._sampler.stop(min(room, 20 * _SAMPLES))
        metrics = self._distinct()
        # The first sample reaches back over the whole set-up.
        start, end = np.frombuffer(times, np.int64).reshape(-1, 2)[1:].T
        values = np.frombuffer(data).reshape(-1, len(metrics))[1:]
        is_complete = len(end) and end[-1] + 2 * (end[-1] - start[-1]) >= (ended - _CLOCK_ERROR) * 1e9
        if overflowed or not is_complete or (start[1:] != end[:-1]).any():
            raise ProfilingError("the GPU lost samples of its counters; ask for fewer counters at a time")
        found = {}
        for counter, metric in self._metrics.items():
            column = values[:, metrics.index(metric)] / (100 if counter.is_ratio else 1)
            # A ratio is undefined while nothing happens.
            is_kept = np.isfinite(column) & (end > start)
            found[counter] = Series(start[is_kept], end[is_kept], column[is_kept], counter.is_level)
        return found

    def close(self) -> None:
        self._sampler.close()
