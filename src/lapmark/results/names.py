"""Takes an instance's name apart again."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

from lapmark.results.rows import Row

_METHOD = "process_time|cache:cold|cuda_time|kernel_time|manual_time|real_time"
_METHOD_SEGMENT = re.compile(rf"/({_METHOD})(?=/|$)")
_OPTION = re.compile(rf"{_METHOD}|(min_time|min_warmup_time|iterations|repeats|threads):[\d.]+")
_ARGUMENT = re.compile(r"(?:(.+):)?(-?[0-9]{1,19})")


class NameParts(NamedTuple):
    family: str
    # Arguments, then parameters. An argument without a name is `arg0`, `arg1` and so on.
    parameters: dict[str, Any]
    # The segments that options add, such as `cuda_time` and `threads:2`.
    options: list[str]


def split_name(row: Row) -> NameParts:
    segments = row.run_name.split("/")
    options: list[str] = []
    while len(segments) > 1 and _OPTION.fullmatch(segments[-1]):
        options.insert(0, segments.pop())
    params = row.details.get("params") or {}
    # A value may hold slashes, so the parameters are cut off at the first one's name.
    stem = "/".join(segments)
    segments = stem[: min((at for key in params if (at := stem.rfind(f"/{key}:")) > 0), default=None)].split(
        "/"
    )
    arguments: list[re.Match[str]] = []
    while len(segments) > 1 and (match := _ARGUMENT.fullmatch(segments[-1])):
        arguments.insert(0, match)
        segments.pop()
    named: dict[str, Any] = {}
    for position, match in enumerate(arguments):
        is_unique = match[1] and match[1] not in named and match[1] not in params
        named[match[1] if is_unique else f"arg{position}"] = int(match[2])
    return NameParts("/".join(segments), named | params, options)


def method_of(name: str) -> list[str]:
    """The segments that say how an instance was timed: its clock and its cache mode."""
    return _METHOD_SEGMENT.findall(name)


def without_method(name: str) -> str:
    return _METHOD_SEGMENT.sub("", name)
