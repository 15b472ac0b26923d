"""What a file records of how it was measured, so that only like rows are ever put into one file."""

from __future__ import annotations

import zlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from lapmark.definition.instance import Instance
from lapmark.results.context import CONTEXT_KEYS
from lapmark.results.rows import Row
from lapmark.runner.selection import own_share
from lapmark.runner.settings import Settings

_Context = Mapping[str, Any]

_MEASURING = (
    *("min_time", "max_time", "min_warmup_time", "repetitions", "stop", "cache", "dry_run"),
    *("report_aggregates_only", "time_unit", "perf_counters", "memory", "kernels", "gpu_counters"),
)


def describe(instances: Sequence[Instance], settings: Settings) -> dict[str, Any]:
    """For the `lapmark` key of the context."""
    defaults = Settings(time_unit="ns")
    names = "\0".join([instance.name for instance in instances]).encode(errors="backslashreplace")
    keys: dict[str, Any] = {
        "flags": {
            name: _spelled(name, value)
            for name in _MEASURING
            if (value := getattr(settings, name)) != getattr(defaults, name)
        },
        "selection": f"{len(instances)}:{zlib.crc32(names):08x}",
    }
    if settings.shard:
        index, count = settings.shard
        keys["shard"] = {"index": index, "count": count, "instances": len(own_share(instances, settings))}
    return keys


def _spelled(name: str, value: object) -> str:
    if isinstance(value, tuple):
        return ",".join(value)
    if isinstance(value, float):
        return f"{value}s"
    return f"{value}x" if name == "min_time" else str(value).lower()


def recorded(context: _Context, key: str) -> Any:
    return (context.get("lapmark") or {}).get(key)


def shortfall(context: _Context, rows: Sequence[Row]) -> str:
    """How many of its instances a file has, if its run did not finish. Other writers' files do not say."""
    match recorded(context, "shard"), str(recorded(context, "selection")).partition(":")[0]:
        case {"instances": int(expected)}, _:
            pass
        case _, count:
            expected = int(count) if count.isdecimal() else 0
    found = len({(row.family_index, row.per_family_instance_index) for row in rows})
    return f"{found:,} of its {expected:,} instances" if found < expected else ""


def flag_differences(one: _Context, other: _Context) -> Iterator[str]:
    """Each as "X against Y", as are the differences below."""
    sides = [flags if isinstance(flags := recorded(each, "flags"), dict) else {} for each in (one, other)]
    for name in sorted({*sides[0], *sides[1]}):
        if sides[0].get(name) != sides[1].get(name):
            flag = f"--benchmark_{name}"
            yield " against ".join(f"{flag}={side[name]}" if name in side else f"no {flag}" for side in sides)


def _gpus(context: _Context) -> str:
    """By model, since a job that is queued again or split up gets other cards of the same kind."""
    models = {
        f"{gpu.get('name')} ({gpu.get('multiprocessors')} SMs)" for gpu in recorded(context, "gpus") or ()
    }
    return " and ".join(sorted(models)) or "no GPU"


def gpu_differences(one: _Context, other: _Context) -> Iterator[str]:
    if _gpus(one) != _gpus(other):
        yield f"{_gpus(one)} against {_gpus(other)}"


def cpu_differences(one: _Context, other: _Context) -> Iterator[str]:
    if one.get("num_cpus") != other.get("num_cpus"):
        yield f"{one.get('num_cpus')} CPUs against {other.get('num_cpus')}"
    elif one.get("caches") != other.get("caches"):
        yield "one kind of CPU against another, going by their caches"


def custom_differences(one: _Context, other: _Context) -> Iterator[str]:
    for key in sorted({*one, *other} - CONTEXT_KEYS):
        if one.get(key) != other.get(key):
            yield f"the context entry {key}={one.get(key)!r} against {other.get(key)!r}"
