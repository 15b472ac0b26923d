"""Memory and profiler managers, and the extra, unreported runs that they watch."""

from __future__ import annotations

from dataclasses import dataclass

from lapmark.timing.job import Job
from lapmark.timing.measurement import Measurement
from lapmark.timing.pacer import OneBatch
from lapmark.timing.probes import Probe
from lapmark.timing.run import Run

_MEMORY_ITERATIONS = 16


@dataclass
class MemoryResult:
    num_allocs: int = 0
    max_bytes_used: int = 0
    total_allocated_bytes: int | None = None
    net_heap_growth: int | None = None


class MemoryManager:
    """Watches a short extra run after each repetition, from after `setup` until before `teardown`."""

    def start(self) -> None:
        raise NotImplementedError

    def stop(self, result: MemoryResult) -> None:
        """Fill in `result`."""
        raise NotImplementedError

    def probe(self, thread_index: int) -> Probe | None:
        """For a manager that also needs to know when the loop runs."""
        return None


class ProfilerManager:
    """Watches the loop of an extra run after each repetition, from thread 0."""

    def after_setup_start(self) -> None:
        raise NotImplementedError

    def before_teardown_stop(self) -> None:
        raise NotImplementedError


class _ProfilerProbe(Probe):
    def __init__(self, manager: ProfilerManager) -> None:
        self._manager = manager

    def begin(self) -> None:
        self._manager.after_setup_start()

    def end(self) -> None:
        self._manager.before_teardown_stop()


def memory_run(job: Job, manager: MemoryManager, iterations: int) -> tuple[Measurement, dict[str, float]]:
    """The run, and the memory keys of the row."""
    memory = MemoryResult()
    probes = [manager.probe] if isinstance(manager, MemoryManager) else []
    run = Run(job.extra(probes), OneBatch(min(_MEMORY_ITERATIONS, iterations)))
    result = run.execute(before=manager.start, after=lambda: manager.stop(memory))
    sizes = {
        "max_bytes_used": memory.max_bytes_used,
        "total_allocated_bytes": memory.total_allocated_bytes,
        "net_heap_growth": memory.net_heap_growth,
    }
    per_iteration = memory.num_allocs / max(result.iterations, 1)
    return result, {"allocs_per_iter": per_iteration} | {
        key: int(size) for key, size in sizes.items() if size is not None
    }


def profiler_run(job: Job, manager: ProfilerManager, iterations: int) -> Measurement:
    probes = [lambda index: None if index else _ProfilerProbe(manager)]
    return Run(job.extra(probes), OneBatch(iterations)).execute()
