"""Which old instance goes with which new one."""

from __future__ import annotations

import collections
import dataclasses
import re
from typing import NamedTuple

from lapmark.compare.criteria import CannotCompare
from lapmark.results.instances import InstanceRows, by_instance
from lapmark.results.names import without_method
from lapmark.results.table import Results


class Pair(NamedTuple):
    name: str
    old: InstanceRows | None
    new: InstanceRows | None


def pair_up(old: Results, new: Results) -> list[Pair]:
    """By name, in the new order, and then the instances that only the old side has."""
    unpaired = {instance.name: instance for instance in by_instance(old)}
    pairs = [Pair(each.name, unpaired.pop(each.name, None), each) for each in by_instance(new)]
    # A change of timer or cache mode renames an instance, and must not pass as one removed and one added.
    candidates = collections.defaultdict(list)
    for name in unpaired:
        candidates[without_method(name)].append(name)
    for at, pair in enumerate(pairs if unpaired else ()):
        if not pair.old and (names := candidates.get(without_method(pair.name))):
            pairs[at] = pair._replace(old=unpaired.pop(names.pop(0)))
    return pairs + [Pair(name, instance, None) for name, instance in unpaired.items()]


def renamed(results: Results, pattern: re.Pattern[str], replacement: str, source: str) -> Results:
    """The rows whose run name matches, with `replacement` in place of the first match."""
    rows = [
        dataclasses.replace(row, run_name=pattern.sub(lambda _: replacement, row.run_name, count=1))
        for row in results
        if pattern.search(row.run_name)
    ]
    if not rows:
        raise CannotCompare(f"no benchmark in {source} matches {pattern.pattern!r}")
    return Results(results.context, rows)
