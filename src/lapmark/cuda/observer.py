"""Watches the GPU during an extra run: its work, by CUPTI, and its counters."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from lapmark.cuda.cupti.library import ProfilingError
from lapmark.cuda.cupti.tracer import Tracer, wait_for_gpus
from lapmark.cuda.device import Device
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

    def start(self, device: Device, seconds: float) -> None: ...
    def stop(self) -> dict[GpuCounter, Series]: ...
    def close(self) -> None: ...


class Observer:
    """Run the benchmark inside `watching()`, with the `probe`s in it."""

    def __init__(
        self, pacer: Stages, options: GpuOptions, sampling: Sampling | None, *, traces: bool, lead_in: bool
    ) -> None:
        """With `lead_in`, sampling begins with the loop, and not just with its first measured span."""
        self._pacer, self._options, self._sampling, self._lead_in = pacer, options, sampling, lead_in
        self._tracer = Tracer(launches=True) if traces else None
        self._is_sampling = False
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
        return _IdleEdges(self, inner, leads=thread_index == 0)

    @property
    def is_warming(self) -> bool:
        return self._pacer.step.warming

    def before_span(self) -> None:
        if self.device is None and (self._lead_in or not self.is_warming):
            self.device = locate(self._options.stream).device
            self._start_sampling(self.device)
        if self.device and self._options.cache == "cold":
            wait_for_gpus()
            self.device.flusher.flush(LEGACY_STREAM)

    def _start_sampling(self, device: Device) -> None:
        if self._sampling:
            try:
                self._sampling.start(device, self._pacer.seconds_to_come)
                self._is_sampling = True
            except ProfilingError as error:
                self._sampling.problems.append(str(error))

    def after_loop(self) -> None:
        if self._sampling and self._is_sampling:
            self._is_sampling = False
            try:
                self.series = self._sampling.stop()
            except ProfilingError as error:
                self._sampling.problems.append(str(error))


class _IdleEdges(Probe):
    watches_spans = True

    def __init__(self, observer: Observer, inner: Probe, *, leads: bool) -> None:
        self._observer, self._inner, self._leads = observer, inner, leads

    def open(self) -> None:
        if self._leads:
            self._observer.before_span()
        wait_for_gpus()
        if not self._observer.is_warming:
            self._inner.open()

    def close(self) -> None:
        wait_for_gpus()
        self._inner.close()

    def end(self) -> None:
        if self._leads:
            self._observer.after_loop()
