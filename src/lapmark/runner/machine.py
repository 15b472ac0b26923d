"""The context of a report: the date, the processor and the GPUs."""

from __future__ import annotations

import os
import re
import sys
import time
from typing import Any

from lapmark import _core
from lapmark._version import __version__
from lapmark.results.rows import FORMAT_VERSION
from lapmark.runner.settings import Settings

_CPUS = "/sys/devices/system/cpu"
_NO_RANDOMISATION = 0x0040000


def _read(path: str, limit: int = -1) -> str:
    """Empty where the system has no such file."""
    try:
        with open(path) as file:
            return file.read(limit).strip()
    except OSError:
        return ""


def _caches() -> list[dict[str, Any]]:
    caches: list[dict[str, Any]] = []
    while size := _read(f"{(folder := f'{_CPUS}/cpu0/cache/index{len(caches)}')}/size"):
        caches.append(
            {
                "type": _read(f"{folder}/type"),
                "level": int(_read(f"{folder}/level") or 0),
                "size": int(size.rstrip("K")) * 1024,
                "num_sharing": int(_read(f"{folder}/shared_cpu_map").replace(",", "") or "0", 16).bit_count(),
            }
        )
    return caches


def _megahertz() -> int:
    if kilohertz := _read(f"{_CPUS}/cpu0/cpufreq/cpuinfo_max_freq"):
        return round(int(kilohertz) / 1000)
    match = re.search(r"cpu MHz\s*: ([\d.]+)", _read("/proc/cpuinfo", 2048))
    return round(float(match[1])) if match else 0


def _host_name() -> str:
    return os.uname().nodename if hasattr(os, "uname") else os.environ.get("COMPUTERNAME", "")


def describe(executable: str, settings: Settings, uses_gpu: bool) -> dict[str, Any]:
    cpus = os.cpu_count() or 1
    offset = time.strftime("%z")
    governors = (_read(f"{_CPUS}/cpu{cpu}/cpufreq/scaling_governor") for cpu in range(cpus))
    context: dict[str, Any] = {
        "date": f"{time.strftime('%Y-%m-%dT%H:%M:%S')}{offset[:3]}:{offset[3:]}",
        "host_name": _host_name(),
        "executable": executable,
        "num_cpus": cpus,
        "mhz_per_cpu": _megahertz(),
        "cpu_scaling_enabled": any(governor not in ("", "performance") for governor in governors),
    }
    if personality := _read("/proc/self/personality"):
        randomises = _read("/proc/sys/kernel/randomize_va_space") != "0"
        context["aslr_enabled"] = randomises and not int(personality, 16) & _NO_RANDOMISATION
    context |= {
        "caches": _caches(),
        "load_avg": [round(load, 4) for load in os.getloadavg()] if hasattr(os, "getloadavg") else [],
        "library_version": f"lapmark {__version__}",
        "library_build_type": "debug" if hasattr(sys, "gettotalrefcount") else "release",
        "json_schema_version": 1,
    }
    context |= sorted({**settings.context, **({"dry_run": "true"} if settings.dry_run else {})}.items())
    context["lapmark"] = {
        "format_version": FORMAT_VERSION,
        "python": sys.version.split()[0],
        "clock_resolution": {"real": _core.wall_resolution(), "cpu": _core.cpu_resolution()},
    }
    if gpus := _gpus(uses_gpu, settings.dry_run):
        context["lapmark"]["gpus"] = gpus
    return context


def _gpus(uses_gpu: bool, dry_run: bool) -> list[dict[str, Any]]:
    from lapmark import _cuda

    # Initialising CUDA is slow and spoils fork, so a suite that may never use it is left alone.
    if not (uses_gpu or _cuda.is_initialised()):
        return []
    from lapmark.cuda.facts import describe_all

    try:
        return describe_all(measure=uses_gpu and not dry_run)
    except RuntimeError:
        return []  # Each GPU row will give the reason.
