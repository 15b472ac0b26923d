"""What each way of timing costs on a device, measured once per process."""

from __future__ import annotations

import functools
import math
from typing import NamedTuple

from lapmark.cuda.device import Device
from lapmark.cuda.spans import EventSpan, Hold, HostSpan
from lapmark.cuda.streams import LEGACY_STREAM
from lapmark.results.statistics import mean, median

_SPANS = 16
# Seconds. No GPU's timer takes smaller steps.
FINEST_STEP = 32e-9


class HeldSpans(NamedTuple):
    """Seconds."""

    # What a span with nothing in it reads.
    cost: float
    # What an empty kernel adds to that: the least that any launch can read.
    floor: float
    resolution: float


def _typical(readings: list[float]) -> float:
    """A mean, since the clock's step can be as large as the reading, but without the interrupted ones."""
    limit = 2 * median(readings)
    return mean([reading for reading in readings if reading <= limit])


def _readings(device: Device, *, held: bool, kernels: int = 0) -> list[float]:
    device.drain()
    span, hold = EventSpan(device), Hold(device)
    readings = []
    for _ in range(_SPANS):
        try:
            if held:
                hold.take(LEGACY_STREAM, 0.1)
            span.start(LEGACY_STREAM)
            if kernels:
                device.require_kernels().launch_empty(LEGACY_STREAM, kernels)
            span.stop(LEGACY_STREAM)
        finally:
            hold.release()
        readings.append(span.seconds())
    return readings


@functools.cache
def obstacle_to_holding(device: Device) -> str | None:
    """Why no stream of this device can be held, if none can."""
    if device.kernels is None:
        return "the driver's PTX compiler is absent or switched off"
    hold = Hold(device)
    for _ in range(3):
        try:
            hold.take(LEGACY_STREAM, 0.002)
        finally:
            hold.release()
        if not hold.stalled:
            return None
    return "launches wait for their kernels here (CUDA_LAUNCH_BLOCKING, or a profiler)"


@functools.cache
def held_spans(device: Device) -> HeldSpans:
    empty, single = _readings(device, held=True), _readings(device, held=True, kernels=1)
    step = math.gcd(*[round(reading * 1e9) for reading in empty + single]) / 1e9
    cost = _typical(empty)
    return HeldSpans(cost, _typical(single) - cost, max(step, FINEST_STEP))


@functools.cache
def open_span_cost(device: Device) -> float:
    return _typical(_readings(device, held=False))


@functools.cache
def host_span_cost(devices: tuple[Device, ...]) -> float:
    span = HostSpan(devices)
    readings = []
    for _ in range(_SPANS):
        span.start()
        readings.append(span.stop())
    return _typical(readings)
