"""Finds CUPTI, attaches it to the process and detaches it again."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator

from lapmark import _cuda, _cupti

# From cupti_version.h: CUDA 12 reports 18 to 28, of which 24 is 12.6, and CUDA 13 reports 13xxyy.
_CUDA_12, _CUDA_12_6 = range(18, 29), 24

_NO_PERMISSION = (
    "this user may not read the GPU's performance counters; run as root (in a container, with "
    "--cap-add=SYS_ADMIN), or load the nvidia module with NVreg_RestrictProfilingToAdminUsers=0"
)
# By the codes of cupti_result.h.
REMEDIES = {
    15: "CUPTI cannot work with this driver; install a CUPTI that is no newer than the driver's CUDA",
    26: "another program has the GPU's counters; stop that profiler, or pause DCGM (dcgmi profile --pause)",
    35: _NO_PERMISSION,
    39: "another profiler has CUPTI, which serves one at a time; run without Nsight or cuda-gdb, "
    "and in a process that has not used torch.profiler, which keeps CUPTI after it stops",
    40: _NO_PERMISSION,
}


class ProfilingError(RuntimeError):
    """The GPU's work or counters could not be read. The message says what to do."""


@contextlib.contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except _cupti.CuptiError as error:
        remedy = REMEDIES.get(error.code)
        raise ProfilingError(f"{remedy} ({error})" if remedy else str(error)) from None


@functools.cache
def version() -> int:
    """Loads the library, preferring a copy that a framework has loaded."""
    from cuda.pathfinder import DynamicLibNotFoundError, load_nvidia_dynamic_lib

    driver = _cuda.driver_version() // 1000
    install = "pip install nvidia-cuda-cupti" + ("-cu12" if driver == 12 else "")
    try:
        path = load_nvidia_dynamic_lib("cupti").abs_path
    except DynamicLibNotFoundError:
        raise ProfilingError(f"NVIDIA's CUPTI library was not found; {install}") from None
    with explained():
        number = _cupti.open(path)
    major = 12 if number in _CUDA_12 else number // 10000
    # The layout of records is known only for these.
    if major not in (12, 13) or major > driver:
        raise ProfilingError(
            f"{path} has version {number}, but lapmark needs CUPTI 12 or 13, "
            f"and none newer than the driver's CUDA {driver}; {install}"
        )
    return number


class _Attachment:
    """Attaching takes milliseconds, so it outlasts a trace, until `detach`."""

    def __init__(self) -> None:
        self._is_attached = False
        self._is_claimed = False

    def claim(self) -> None:
        if self._is_claimed:
            raise ProfilingError("lapmark is tracing the GPU already; first close the Regions that does so")
        if not self._is_attached:
            version()
            with explained():
                _cupti.subscribe()
            self._is_attached = True
        self._is_claimed = True

    def release(self) -> None:
        self._is_claimed = False

    def detach(self) -> None:
        if self._is_attached and not self._is_claimed:
            self._is_attached = False
            with contextlib.suppress(_cupti.CuptiError):
                _cupti.unsubscribe()
                # Before 12.6, attaching again after this can crash a program that uses CUDA graphs.
                if version() >= _CUDA_12_6:
                    _cupti.finalize()


attachment = _Attachment()
