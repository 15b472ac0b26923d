"""What a report's context and `lapmark devices` say about each GPU."""

from __future__ import annotations

from typing import Any

from lapmark import _cuda
from lapmark.cuda import calibration, nvml
from lapmark.cuda.device import Attribute, Device, all_devices
from lapmark.cuda.streams import locate


def describe(device: Device) -> dict[str, Any]:
    version, attribute = _cuda.driver_version(), device.attribute
    facts = {
        "index": device.index,
        "name": device.name,
        "uuid": device.uuid,
        "driver_version": nvml.driver_version(device),
        "cuda_version": f"{version // 1000}.{version % 1000 // 10}",
        "compute_capability": f"{attribute(Attribute.COMPUTE_CAPABILITY_MAJOR)}."
        f"{attribute(Attribute.COMPUTE_CAPABILITY_MINOR)}",
        "multiprocessors": attribute(Attribute.MULTIPROCESSOR_COUNT),
        "max_sm_mhz": device.max_sm_megahertz,
        "sm_mhz": nvml.sm_megahertz(device),
        "memory_mhz": attribute(Attribute.MEMORY_CLOCK_RATE) // 1000,
        "memory_bytes": _cuda.device_memory(device.index),
        "l2_bytes": attribute(Attribute.L2_CACHE_SIZE),
        "peak_bytes_per_second": device.peak_bytes_per_second,
    }
    return {name: fact for name, fact in facts.items() if fact is not None}


def describe_all(*, measure: bool) -> list[dict[str, Any]]:
    """With `measure`, the event clock of the current device is timed too. The others get no context."""
    facts = [describe(device) for device in all_devices()]
    if measure and not calibration.obstacle_to_holding(device := locate(None).device):
        spans = calibration.held_spans(device)
        facts[device.index].update(
            event_resolution=spans.resolution, event_pair_seconds=spans.cost, empty_kernel_seconds=spans.floor
        )
    return facts
