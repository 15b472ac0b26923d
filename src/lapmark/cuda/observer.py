"""Watches the GPU during an extra run: its work, by CUPTI, and its counters."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from lapmark._core import now
from lapmark.cuda.cupti.library import ProfilingError
from lapmark.cuda.cupti.tracer import Tracer, wait_for_gpus
from lapmark.cuda.device import Device
from lapmark.cuda.method import Method
from lapmark.cuda.stream_timer import StreamTimer
from lapmark.cuda.streams import LEGACY_STREAM, locate
from lapmark.definition.family import GpuOptions
from lapmark.results.attribution import Series
from lapmark.results.gpu_counters import GpuCounter
from lapmark.results.slices import Slices
from lapmark.timing.probes import Probe
from lapmark.timing.stages import Stages


class Sampling(Protocol):
    # Why some of the counters have no samples.
    problems: list[str]
    # Whether a sample is so long that it must begin with the warm-up.
    starts_early: bool

    def start(self, device: Device, seconds: float) -> None: ...
    def stop(self) -> dict[GpuCounter, Series]: ...
    def close(self) -> None: ...


class Observer:
    """Run the benchmark inside `watching()`, with the `probe`s in it."""

    def __init__(
        self, pacer: Stages, options: GpuOptions, sampling: Sampling | None, *, traces: bool
    ) -> None:
        self._pacer, self._options, self._sampling = pacer, options, sampling
        self._tracer = Tracer(launches=True) if traces else None
        self._is_sampling = False
        self._method = Method(options.block, "events")
        self._holder: StreamTimer | None = None
        self.device: Device | None = None
        self.slices: Slices | None = None
        self.series: dict[GpuCounter, Series] = {}

    @contextmanager
    def watching(self) -> Iterator[None]:
        try:
            try:
                if self._tracer:
                    self._tracer.start()
            except ProfilingError:
                # The run still takes place, since other ranks would wait for it.
                self._sampling = None
                yield
                raise
            yield
            if self._tracer:
                self.slices = self._tracer.take()
        finally:
            if self._sampling:
                self._sampling.close()
            if self._tracer:
                self._tracer.stop()

    def probe(self, inner: Probe, thread_index: int) -> Probe:
        """`inner` is told of the measured spans, each of which begins and ends with an idle GPU."""
        return _Spans(self._pacer, inner, None if thread_index else self)

    def open(self) -> None:
        is_warming = self._pacer.step.warming
        if self.device is None and (not is_warming or (self._sampling and self._sampling.starts_early)):
            self._settle()
        if self.device and self._options.cache == "cold":
            self.device.flusher.flush(LEGACY_STREAM)
            wait_for_gpus()
        if self._holder:
            self._holder.start(hold=True)
        self._opened = now()

    def _settle(self) -> None:
        """Only after a pass is it known where the body works."""
        began, place = now(), locate(self._options.stream)
        self.device = place.device
        if self._method.blocks:
            # Work overlaps as it did in the headline only if it is queued before it runs, as it was there.
            self._holder = StreamTimer(place, self._method)
        if self._sampling:
            try:
                self._sampling.start(place.device, self._pacer.seconds_to_come)
                self._is_sampling = True
            except ProfilingError as error:
                self._sampling.problems.append(str(error))
        self._pacer.excuse(now() - began)

    def close(self) -> None:
        seconds = now() - self._opened
        if self._holder:
            self._holder.stop()
            self._method.record(seconds, self._holder.stalled)
        if not (self._holder and self._holder.stalled):
            self._method.host_seconds = seconds

    def end(self) -> None:
        if self._holder:
            self._holder.abandon()
        if self._sampling and self._is_sampling:
            self._is_sampling = False
            try:
                self.series = self._sampling.stop()
            except ProfilingError as error:
                self._sampling.problems.append(str(error))


class _Spans(Probe):
    """One thread's spans. Only the first thread has the observer."""

    watches_spans = True

    def __init__(self, pacer: Stages, inner: Probe, observer: Observer | None) -> None:
        self._pacer, self._inner, self._observer = pacer, inner, observer

    def open(self) -> None:
        wait_for_gpus()
        if self._observer:
            self._observer.open()
        if not self._pacer.step.warming:
            self._inner.open()

    def close(self) -> None:
        if self._observer:
            self._observer.close()
        wait_for_gpus()
        self._inner.close()

    def end(self) -> None:
        if self._observer:
            self._observer.end()
