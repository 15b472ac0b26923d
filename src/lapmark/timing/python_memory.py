"""The memory manager of `--benchmark_memory`."""

from __future__ import annotations

import functools
import tracemalloc

from lapmark import _core
from lapmark.timing.managers import MemoryManager, MemoryResult
from lapmark.timing.probes import Probe


class _CountAllocations(Probe):
    watches_spans = True
    open = staticmethod(functools.partial(_core.count_allocations, True))
    close = end = staticmethod(functools.partial(_core.count_allocations, False))


class PythonMemory(MemoryManager):
    """Sizes are tracemalloc's, NumPy's arrays included, and cover the whole body.

    Allocations are the calls of Python's allocator in the timed part of the loop.
    """

    def start(self) -> None:
        self._was_tracing = tracemalloc.is_tracing()
        tracemalloc.start()
        tracemalloc.reset_peak()
        self._baseline, _ = tracemalloc.get_traced_memory()
        _core.hook_allocators()

    def stop(self, result: MemoryResult) -> None:
        result.num_allocs = _core.unhook_allocators()
        current, peak = tracemalloc.get_traced_memory()
        if not self._was_tracing:
            tracemalloc.stop()
        result.max_bytes_used = peak - self._baseline
        result.net_heap_growth = current - self._baseline

    def probe(self, thread_index: int) -> Probe:
        return _CountAllocations()
