"""Reads a device's state through NVML. It is only ever read, and any query may be unsupported."""

from __future__ import annotations

import functools
from typing import Any

import pynvml

from lapmark.cuda.device import Device


@functools.cache
def _handle(device: Device) -> Any:
    try:
        pynvml.nvmlInit()
        # NVML numbers the devices in its own way.
        return pynvml.nvmlDeviceGetHandleByUUID(device.uuid)
    except pynvml.NVMLError:
        return None


def query(device: Device, function: str, *arguments: int) -> Any:
    """`nvmlDevice<function>`, or None if NVML cannot answer."""
    try:
        handle = _handle(device)
        return None if handle is None else getattr(pynvml, f"nvmlDevice{function}")(handle, *arguments)
    except pynvml.NVMLError:
        return None


def sm_megahertz(device: Device) -> int | None:
    megahertz: int | None = query(device, "GetClockInfo", pynvml.NVML_CLOCK_SM)
    return megahertz


def clock_event_reasons(device: Device) -> int:
    reasons = query(device, "GetCurrentClocksEventReasons")
    # Drivers before 535 know it only by its old name.
    return int(query(device, "GetCurrentClocksThrottleReasons") or 0 if reasons is None else reasons)


def driver_version(device: Device) -> str | None:
    return None if _handle(device) is None else str(pynvml.nvmlSystemGetDriverVersion())
