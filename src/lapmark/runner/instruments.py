"""Chooses the timer, probes and managers that measure an instance."""

from __future__ import annotations

import sys
from typing import NamedTuple

from lapmark import _cuda
from lapmark.definition.family import GpuOptions
from lapmark.definition.instance import Instance, cache_mode
from lapmark.reporters.output import say
from lapmark.runner.settings import Settings
from lapmark.timing.job import ProbeFactory
from lapmark.timing.managers import MemoryManager, ProfilerManager
from lapmark.timing.probes import NoGarbageCollection, Probe
from lapmark.timing.timers import ManualTimer, ThreadsTimer, Timer

_HOST, _THREADS, _MANUAL = Timer(), ThreadsTimer(), ManualTimer()


class Managers(NamedTuple):
    """Those that the user registered. They take the place of the built-in ones."""

    memory: MemoryManager | None = None
    profiler: ProfilerManager | None = None


def gpu_options_for(instance: Instance, settings: Settings) -> GpuOptions | None:
    family = instance.family
    return family.gpu and family.gpu._replace(cache=cache_mode(family, settings.cache) or "warm")


def timer_for(instance: Instance, settings: Settings) -> Timer:
    family = instance.family
    if gpu := gpu_options_for(instance, settings):
        if family.clock == "kernel_time" and not settings.dry_run:
            from lapmark.cuda.cupti.kernel_timer import KernelTimer

            return KernelTimer(gpu.cache)
        from lapmark.cuda.timer import CudaTimer

        return CudaTimer(gpu._replace(cache="warm", block=False) if settings.dry_run else gpu)
    if family.clock == "manual_time":
        return _MANUAL
    return _HOST if instance.threads == 1 else _THREADS


def detach_cupti() -> None:
    """Call it before measuring anything but kernel time, and at the end. Even idle, it slows each launch."""
    if library := sys.modules.get("lapmark.cuda.cupti.library"):
        library.attachment.detach()


def _watch_gpu(thread_index: int) -> Probe | None:
    if thread_index or not _cuda.is_initialised():
        return None
    from lapmark.cuda.leftovers import Leftovers

    return Leftovers()


def probes_for(instance: Instance, settings: Settings) -> list[ProbeFactory]:
    probes: list[ProbeFactory] = []
    if not instance.family.gpu:
        probes.append(_watch_gpu)
    if instance.family.disable_gc:
        probes.append(lambda index: NoGarbageCollection())
    if settings.perf_counters:
        from lapmark.timing.perf_counters import PerfCounters

        probes.append(lambda index: PerfCounters(settings.perf_counters))
    return probes


def memory_manager_for(instance: Instance) -> MemoryManager:
    if instance.family.gpu or _cuda.is_initialised():
        from lapmark.cuda.pools import PoolMemory

        return PoolMemory()
    from lapmark.timing.python_memory import PythonMemory

    return PythonMemory()


def profiler_for(instance: Instance, settings: Settings) -> ProfilerManager:
    from pathlib import Path

    from lapmark.timing.python_profile import PythonProfile, file_name

    return PythonProfile(Path(settings.profile, file_name(instance)))


def countable(events: tuple[str, ...]) -> tuple[str, ...]:
    """The perf events that this machine can count. The others are reported, with the reason."""
    from lapmark.timing.perf_counters import refusal

    reasons = {name: refusal(name) for name in events}
    for name, reason in reasons.items():
        if reason:
            say(f"warning: cannot count {name}: {reason}")
    return tuple(name for name, reason in reasons.items() if not reason)
