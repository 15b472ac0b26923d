"""Differences in how the two sides were measured, which a reader must hear before any number."""

from __future__ import annotations

import collections
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from lapmark.compare.pairing import Pair
from lapmark.results.names import method_of
from lapmark.results.rows import Row

_TIMER, _CACHE = "timer", "cache mode"
_DETAILS = {"device": "GPU", "cache": _CACHE, "clock": "GPU clock", "blocked": "use of the blocking kernel"}
_CONTEXT = {"num_cpus": "number of CPUs", "library_build_type": "build type"}


def _named_conditions(row: Row) -> dict[str, Any]:
    method = method_of(row.run_name)
    timer = "/".join(segment for segment in method if segment != "cache:cold")
    return {_TIMER: timer or "default", _CACHE: "cold" if "cache:cold" in method else "warm"}


def _differences(pair: Pair) -> Iterator[tuple[str, str, str]]:
    """What differs, with its old and its new value."""
    old, new = pair.old and pair.old.measured, pair.new and pair.new.measured
    if not old or not new or (old.run_name == new.run_name and not old.details):
        return
    before, after = (
        _named_conditions(row)
        | {what: row.details[key] for key, what in _DETAILS.items() if key in row.details}
        for row in (old, new)
    )
    for what, value in before.items():
        if after.get(what, value) != value:
            yield what, str(value), str(after[what])


def obstacle(pair: Pair) -> str:
    """Why the two sides do not measure the same thing, if they do not."""
    changed = [what for what, _, _ in _differences(pair) if what in (_TIMER, _CACHE)]
    return f"measured with another {' and '.join(changed)}" if changed else ""


def _gpus(context: Mapping[str, Any]) -> str:
    gpus = (context.get("lapmark") or {}).get("gpus") or ()
    return ", ".join(sorted({str(gpu.get("name")) for gpu in gpus}))


def warnings(old: Mapping[str, Any], new: Mapping[str, Any], pairs: Sequence[Pair]) -> list[str]:
    """From the two contexts and the rows' details."""
    affected = collections.defaultdict(list)
    for pair in pairs:
        for difference in _differences(pair):
            affected[difference].append(pair.name)
    found = []
    if _gpus(old) and _gpus(new) and _gpus(old) != _gpus(new) and all(key[0] != "GPU" for key in affected):
        found.append(f"the GPU differs: {_gpus(old)} before, {_gpus(new)} now")
    for (what, before, after), names in affected.items():
        more = f" and {len(names) - 1:,} more" if len(names) > 1 else ""
        found.append(f"the {what} differs: {before} before, {after} now, for {names[0]}{more}")
    for key, what in _CONTEXT.items():
        if key in old and key in new and old[key] != new[key]:
            found.append(f"the {what} differs: {old[key]} before, {new[key]} now")
    for side, context in (("old", old), ("new", new)):
        if context.get("dry_run"):
            found.append(f"the {side} side is a dry run, whose times mean little")
    return found
