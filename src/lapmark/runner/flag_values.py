"""Readers for the text of a flag. Each raises ValueError with what it expected."""

from __future__ import annotations

import math
import re
from collections.abc import Callable

from lapmark.definition import checks
from lapmark.results.context import CONTEXT_KEYS
from lapmark.results.units import PER_SECOND


def boolean(text: str) -> bool:
    """As Google Benchmark reads one: whatever is not clearly false is true."""
    if len(text) == 1:
        return text.isalnum() and text not in "0fFnN"
    return text.lower() not in ("false", "no", "off")


def colour(text: str) -> bool | None:
    if not text:
        raise ValueError("expected auto, true or false")
    return None if text == "auto" else boolean(text)


def whole_number(least: int, most: int = checks.MAX_INSTANCES) -> Callable[[str], int]:
    def read(text: str) -> int:
        if not (text.isascii() and text.isdigit() and least <= int(text) <= most):
            raise ValueError(f"expected a whole number from {least} to {most:,}")
        return int(text)

    return read


def seconds(text: str) -> float:
    match = re.fullmatch(r"((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)(ns|us|ms|s)?", text)
    if not match or not math.isfinite(float(match[1])):
        raise ValueError("expected a time such as 2s, 0.5s or 100ms")
    return float(match[1]) / PER_SECOND[match[2] or "s"]


def positive_seconds(text: str) -> float:
    if not seconds(text):
        raise ValueError("expected a time above zero")
    return seconds(text)


def time_or_count(text: str) -> float | int:
    if text.endswith("x"):
        return whole_number(1, checks.MAX_ITERATIONS)(text[:-1])
    return seconds(text or "0")


def one_of(*choices: str) -> Callable[[str], str]:
    return lambda text: checks.choice("it", text, *choices)


def names(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name.strip() for name in text.split(",") if name.strip()))


def devices(text: str) -> tuple[int, ...]:
    if text != "all" and not re.fullmatch(r"[0-9]{1,4}(,[0-9]{1,4})*", text):
        raise ValueError("expected all, or indices such as 0,1")
    return () if text == "all" else tuple(sorted(set(map(int, text.split(",")))))


def shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", text)
    if not match or int(match[1]) >= int(match[2]):
        raise ValueError("expected I/N with I from 0 to N - 1, such as 0/4")
    return int(match[1]), int(match[2])


def perf_events(text: str) -> tuple[str, ...]:
    from lapmark.timing.perf_counters import EVENTS, canonical

    for name in names(text):
        checks.choice("an event", canonical(name), *EVENTS)
    return names(text)


def gpu_counters(text: str) -> tuple[str, ...]:
    from lapmark.results.gpu_counters import gpu_counter

    return tuple(gpu_counter(name).name for name in names(text))


def context_key(key: str) -> str:
    if not key or key in CONTEXT_KEYS:
        raise ValueError(f"a context key cannot be {key!r}; the report has that one already")
    return key


def context(text: str) -> dict[str, str]:
    pairs = [pair.split("=") for pair in text.split(",") if text]
    if any(len(pair) != 2 for pair in pairs):
        raise ValueError("expected key=value,key=value")
    return {context_key(key): value for key, value in reversed(pairs)}


def param(text: str) -> dict[str, tuple[str, ...]]:
    name, _, values = text.partition("=")
    if not name or not names(values):
        raise ValueError("expected NAME=VALUE,VALUE")
    return {name: names(values)}
