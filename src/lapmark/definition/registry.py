"""The families registered in this process."""

from __future__ import annotations

import sys
from types import FrameType

from lapmark.definition.family import Family

# The frame and line of a top-level statement.
_Statement = tuple[FrameType, int]

# Each family, in order, with the statement that made it.
_families: dict[Family, _Statement] = {}


def add(family: Family) -> None:
    frame = sys._getframe()
    while frame.f_back and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    _families[family] = (frame, frame.f_lineno)


def families() -> list[Family]:
    """All but those whose name was given again by a later run of a notebook cell.

    That is settled only now, as an option can change a name after registration.
    """
    later: dict[str, set[_Statement]] = {}
    for family, statement in reversed(list(_families.items())):
        namesakes = later.setdefault(family.name, set())
        if namesakes and any(_is_rerun(namesake, statement) for namesake in namesakes):
            del _families[family]
        else:
            namesakes.add(statement)
    return list(_families)


def clear_registered_benchmarks() -> None:
    _families.clear()


def _is_rerun(later: _Statement, earlier: _Statement) -> bool:
    (frame, line), (earlier_frame, earlier_line) = later, earlier
    # IPython runs each statement of a cell in a frame of its own, and names an edited cell's file anew.
    if frame is earlier_frame or frame.f_globals is not earlier_frame.f_globals:
        return False
    return frame.f_code.co_filename != earlier_frame.f_code.co_filename or line == earlier_line
