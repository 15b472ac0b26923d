"""Named arguments of any type, and how their values are spelled in names and files."""

from __future__ import annotations

import enum
import functools
import itertools
import math
import operator
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

Params = Mapping[str, Any]

_LONGEST_TEXT = 60


def spell(value: object) -> str:
    """A short text for `value` that is the same in every process."""
    if isinstance(value, enum.Enum):
        return value.name
    if isinstance(value, str | int | float | None):
        return str(value)
    if isinstance(value, functools.partial):
        return spell(value.func)
    if isinstance(name := getattr(value, "__name__", None), str):
        return name
    if isinstance(value, tuple | list):
        text = "x".join(map(spell, value))
    elif isinstance(value, set | frozenset):
        text = "+".join(sorted(map(spell, value)))
    elif isinstance(value, dict):
        text = "+".join(f"{spell(key)}={spell(item)}" for key, item in value.items())
    else:
        text = str(value).removeprefix("torch.")
    unfit = re.search("0x[0-9a-fA-F]{6}", text) or "\n" in text or len(text) > _LONGEST_TEXT
    return type(value).__name__ if unfit else text


def as_json(value: Any) -> str | int | float | None:
    """Numbers, booleans and None as they are; anything else as its text."""
    if getattr(value, "shape", None) == () and hasattr(value, "item"):  # A NumPy scalar.
        value = value.item()
    is_plain = isinstance(value, int | None) or (isinstance(value, float) and math.isfinite(value))
    return value if is_plain and not isinstance(value, enum.Enum) else spell(value)


def _read_like(text: str, known: Sequence[Any]) -> list[Any]:
    """The known values spelled `text`, or else a new value of their kind, if they have a plain one."""
    if matches := [value for value in known if spell(value) == text]:
        return matches
    for value in known:
        try:
            if isinstance(value, bool):
                return [{"true": True, "false": False}[text.lower()]]
            if isinstance(value, enum.Enum):
                return [type(value)[text]]
            if isinstance(value, str | float):
                return [type(value)(text)]
            operator.index(value)
            return [int(text)]
        except (KeyError, TypeError, ValueError):
            continue
    return []


def choose(
    cases: Sequence[Params], axes: Mapping[str, Sequence[Any]], chosen: Mapping[str, Sequence[str]]
) -> tuple[list[Params], dict[str, Sequence[Any]]]:
    """Apply `--benchmark_param`: it narrows the cases, and narrows or replaces an axis."""
    kept = [
        case
        for case in cases or [{}]
        if all(spell(case[name]) in texts for name, texts in chosen.items() if name in case)
    ]
    return kept, {
        name: [value for text in chosen[name] for value in _read_like(text, known)]
        if name in chosen
        else known
        for name, known in axes.items()
    }


def accepts(cases: Iterable[Params], axes: Mapping[str, Sequence[Any]], name: str, text: str) -> bool:
    """Whether `--benchmark_param=name=text` means anything to a family."""
    return bool(_read_like(text, axes.get(name, ()))) or any(
        spell(case[name]) == text for case in cases if name in case
    )


def expand(cases: Iterable[Params], axes: Mapping[str, Sequence[Any]]) -> list[Params]:
    """Each case with each combination of the axes, the last axis varying fastest."""
    return [
        {**case, **dict(zip(axes, values, strict=True))}
        for case in cases
        for values in itertools.product(*axes.values())
    ]


def count(cases: Sequence[Params], axes: Mapping[str, Sequence[Any]]) -> int:
    return len(cases) * math.prod(map(len, axes.values()))
