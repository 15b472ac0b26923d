"""The GPUs of this process, and what lapmark keeps on each. All of it is made on first use."""

from __future__ import annotations

import enum
import functools
import os
import sys

from lapmark import _cuda
from lapmark.timing.errors import Unavailable

# From cuda.h: the driver has no compiler for PTX, or is told not to use it.
_NO_JIT = (221, 223)
# Also from there: after these, every call fails until the process ends.
_STICKY = frozenset({226, 700, 702, 714, 715, 716, 717, 718, 719, 721, 810, 911})


class Attribute(enum.IntEnum):
    """Named as in cuda.h, after CU_DEVICE_ATTRIBUTE_."""

    CLOCK_RATE = 13
    MULTIPROCESSOR_COUNT = 16
    KERNEL_EXEC_TIMEOUT = 17
    TCC_DRIVER = 35
    MEMORY_CLOCK_RATE = 36
    GLOBAL_MEMORY_BUS_WIDTH = 37
    L2_CACHE_SIZE = 38
    COMPUTE_CAPABILITY_MAJOR = 75
    COMPUTE_CAPABILITY_MINOR = 76


class Device:
    def __init__(self, index: int) -> None:
        self.index = index
        self.name = _cuda.device_name(index)
        # How many of our blocking kernels are waiting for their release.
        self.holds = 0

    def attribute(self, attribute: Attribute) -> int:
        return _cuda.device_attribute(self.index, attribute)

    @functools.cached_property
    def uuid(self) -> str:
        digits = _cuda.device_uuid(self.index).hex()
        return f"GPU-{digits[:8]}-{digits[8:12]}-{digits[12:16]}-{digits[16:20]}-{digits[20:]}"

    @functools.cached_property
    def peak_bytes_per_second(self) -> float:
        transfers = 2e3 * self.attribute(Attribute.MEMORY_CLOCK_RATE)  # Double data rate, from kHz.
        return transfers * self.attribute(Attribute.GLOBAL_MEMORY_BUS_WIDTH) / 8

    @functools.cached_property
    def max_sm_megahertz(self) -> int:
        """Kept, since the driver needs half a millisecond to answer."""
        return self.attribute(Attribute.CLOCK_RATE) // 1000

    @functools.cached_property
    def batches_launches(self) -> bool:
        """Whether Windows' display driver model is in the way, directly or through WSL 2."""
        if sys.platform == "win32":
            return not self.attribute(Attribute.TCC_DRIVER)
        return os.path.exists("/dev/dxg")

    @functools.cached_property
    def longest_hold(self) -> float:
        """A display's watchdog kills a kernel that runs for two seconds, and the process's CUDA with it."""
        return 0.5 if self.attribute(Attribute.KERNEL_EXEC_TIMEOUT) else 60.0

    @functools.cached_property
    def context(self) -> _cuda.Context:
        return _cuda.Context(self.index)

    @functools.cached_property
    def kernels(self) -> _cuda.Kernels | None:
        try:
            return _cuda.Kernels(self.context)
        except _cuda.DriverError as error:
            if error.code in _NO_JIT:
                return None
            raise

    def require_kernels(self) -> _cuda.Kernels:
        if self.kernels is None:
            raise RuntimeError("this needs the driver's PTX compiler, which is absent or switched off")
        return self.kernels

    @functools.cached_property
    def blocker(self) -> _cuda.Blocker:
        return _cuda.Blocker(self.require_kernels())

    @functools.cached_property
    def flusher(self) -> _cuda.CacheFlusher:
        size, processors = (
            self.attribute(Attribute.L2_CACHE_SIZE),
            self.attribute(Attribute.MULTIPROCESSOR_COUNT),
        )
        return _cuda.CacheFlusher(self.require_kernels(), 2 * size, 8 * processors)

    @functools.cached_property
    def _all_work(self) -> _cuda.Event | None:
        return _cuda.Event(self.context, timed=False) if _cuda.has_context_events() else None

    def drain(self) -> None:
        """Wait for every stream. Where the driver allows, in a way that Ctrl-C can interrupt."""
        if self._all_work is None:
            self.context.synchronize()
        else:
            self._all_work.record_all_streams()
            self._all_work.wait()


@functools.cache
def all_devices() -> tuple[Device, ...]:
    try:
        return tuple(Device(index) for index in range(_cuda.device_count()))
    except _cuda.NoGpuError as error:
        raise Unavailable(str(error)) from None


def active_devices() -> list[Device]:
    """Those on which something in this process has made a context."""
    return [device for device in all_devices() if _cuda.device_is_active(device.index)]


def is_available() -> bool:
    """Whether this machine has an NVIDIA driver and a GPU. Asking initialises CUDA."""
    try:
        return bool(all_devices())
    except Unavailable:
        return False


def fatal_error() -> _cuda.DriverError | None:
    """Waits for all work, and returns the error that has ended CUDA for this process, if there is one."""
    try:
        for device in active_devices() if _cuda.is_initialised() else ():
            device.context.synchronize()
    except _cuda.DriverError as error:
        if error.code in _STICKY:
            return error
    return None
