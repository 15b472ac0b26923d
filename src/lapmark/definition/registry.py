"""The families registered in this process."""

from __future__ import annotations

import sys
from types import FrameType

from lapmark.definition.family import Family

# A dictionary for its order and its cheap removal.
_families: dict[Family, None] = {}
# By name, then by the top-level statement that made them: its frame and line.
_origins: dict[str, dict[tuple[FrameType, int], list[Family]]] = {}


def families() -> list[Family]:
    return list(_families)


def clear_registered_benchmarks() -> None:
    _families.clear()
    _origins.clear()


def add(family: Family) -> None:
    """Register `family`, in place of any that an earlier run of a notebook cell gave the same name."""
    frame = sys._getframe()
    while frame.f_back and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    origins = _origins.setdefault(family.name, {})
    for origin in [origin for origin in origins if _is_rerun(frame, *origin)]:
        for outdated in origins.pop(origin):
            del _families[outdated]
    origins.setdefault((frame, frame.f_lineno), []).append(family)
    _families[family] = None


def _is_rerun(frame: FrameType, earlier: FrameType, earlier_line: int) -> bool:
    # IPython runs each statement of a cell in a frame of its own, and names an edited cell's file anew.
    if frame is earlier or frame.f_globals is not earlier.f_globals:
        return False
    return frame.f_code.co_filename != earlier.f_code.co_filename or frame.f_lineno == earlier_line
