"""Shows regions as NVTX ranges to a profiler such as Nsight Systems."""

from __future__ import annotations

import functools
import importlib
import os
import sys
import warnings
from collections.abc import Callable

# Told of each edge of a region: its node, its name, and whether it begins.
Listener = Callable[[int, str, bool], object]

# A framework is used only if the program has imported it.
_PROVIDERS = (
    ("nvtx", "nvtx", "push_range", "pop_range"),
    ("torch", "torch.cuda.nvtx", "range_push", "range_pop"),
    ("cupy", "cupy.cuda.nvtx", "RangePush", "RangePop"),
)


def with_ranges(listener: Listener | None = None) -> Listener | None:
    """`listener`, with NVTX told as well if a profiler is attached."""
    # NVTX finds its profiler through this variable, and does nothing without one.
    if not os.environ.get("NVTX_INJECTION64_PATH") or not (functions := _functions()):
        return listener
    return functools.partial(_tell, *functions, listener)


def _functions() -> tuple[Callable[[str], object], Callable[[], object]] | None:
    for package, name, push, pop in _PROVIDERS:
        if package == "nvtx" or package in sys.modules:
            try:
                module = importlib.import_module(name)
                getattr(module, push)("lapmark")  # A build without CUDA has the functions, but they raise.
                getattr(module, pop)()
            except (ImportError, AttributeError, RuntimeError):
                continue
            return getattr(module, push), getattr(module, pop)
    warnings.warn("to see regions in the attached profiler, pip install nvtx", RuntimeWarning, stacklevel=2)
    return None


def _tell(
    push: Callable[[str], object],
    pop: Callable[[], object],
    listener: Listener | None,
    node: int,
    name: str,
    begins: bool,
) -> None:
    if listener:
        listener(node, name, begins)
    if begins:
        push(name)
    else:
        pop()
