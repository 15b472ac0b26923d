"""`--benchmark_memory` for a process that uses a GPU: adds the peak of CuPy's and PyTorch's pools."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable
from typing import Any

from lapmark.cuda.streams import initialised_torch
from lapmark.timing.managers import MemoryResult
from lapmark.timing.python_memory import PythonMemory


def _watch_torch(torch: Any) -> Callable[[], int]:
    torch.cuda.reset_peak_memory_stats()
    baseline = torch.cuda.memory_allocated()
    return lambda: int(torch.cuda.max_memory_allocated() - baseline)


def _watch_cupy(cupy: Any, stack: contextlib.ExitStack) -> Callable[[], int]:
    """CuPy's pool keeps no peak, but tells a hook of each block that it hands out or takes back."""
    sizes: dict[int, int] = {}
    used = peak = 0

    class Hook(cupy.cuda.MemoryHook):  # type: ignore[misc]
        name = "lapmark"

        def malloc_postprocess(self, *, mem_ptr: int, mem_size: int, **_: int) -> None:
            nonlocal used, peak
            sizes[mem_ptr] = mem_size
            used += mem_size
            peak = max(peak, used)

        def free_postprocess(self, *, mem_ptr: int, **_: int) -> None:
            nonlocal used
            used -= sizes.pop(mem_ptr, 0)

    stack.enter_context(Hook())
    return lambda: peak


class PoolMemory(PythonMemory):
    def start(self) -> None:
        self._stack = contextlib.ExitStack()
        self._peaks = [_watch_torch(torch)] if (torch := initialised_torch()) else []
        if cupy := sys.modules.get("cupy"):
            self._peaks.append(_watch_cupy(cupy, self._stack))
        super().start()

    def stop(self, result: MemoryResult) -> None:
        super().stop(result)
        self._stack.close()
        self.details = {"gpu_max_bytes_used": sum(peak() for peak in self._peaks)} if self._peaks else {}
