"""`--benchmark_resume`: which rows of the output file stay, and which instances are left to run."""

from __future__ import annotations

import collections
import itertools
import os
from collections.abc import Sequence
from typing import Any

from lapmark.definition.instance import Instance
from lapmark.reporters.output import say
from lapmark.results.complexity import BigO
from lapmark.results.reading import ResultFileError, load
from lapmark.results.rows import Row
from lapmark.runner import provenance
from lapmark.runner.fitting import POINTS_KEY, Fits, is_fit
from lapmark.runner.settings import UsageError

_START_OVER = "or start over without --benchmark_resume"


def resume(
    path: str, context: dict[str, Any], instances: Sequence[Instance], fits: Fits
) -> tuple[list[Row], Sequence[Instance]]:
    """The rows to keep, which `fits` is told of, and the instances to run."""
    if not os.path.exists(path) or not os.path.getsize(path):
        return [], instances
    try:
        old = load(path)
    except ResultFileError as error:
        raise UsageError(f"cannot resume: {error}") from None
    _check_conditions(path, old.context, context)
    same_list = provenance.recorded(old.context, "selection") == provenance.recorded(context, "selection")
    found = _match(path, old.rows, instances, same_list)
    old_fits = collections.defaultdict(list)
    for row in filter(is_fit, old.rows):
        old_fits[row.family_index].append(row)
    kept: list[Row] = []
    left: list[Instance] = []
    for index, group in itertools.groupby(instances, lambda each: each.family_index):
        family = list(group)
        is_fitted = family[0].family.complexity is not BigO.oNone
        # A finished fit has dropped its points, so its family stays or goes as one.
        if is_fitted and all(each in found and not _has_points(found[each]) for each in family):
            rows = [row for each in family for row in found[each]]
            fit = old_fits[rows[0].family_index]
            if (fit or len(rows) == 1) and not any(row.skip and row.skip.is_error for row in rows + fit):
                kept += [row for each in family for row in _renumbered(found[each], each)] + fit
                for row in fit:
                    row.family_index = index
                del fits.unfinished[index]
                continue
        for instance in family:
            rows = found.get(instance, [])
            if not rows or any(row.skip for row in rows) or (is_fitted and not _has_points(rows)):
                left.append(instance)
                continue
            kept += _renumbered(rows, instance)
            if is_fitted:
                kept += fits.add(rows[0])
    say(f"resuming {path}: {len(instances) - len(left):,} instances are done, {len(left):,} are left")
    return kept, left


def _has_points(rows: list[Row]) -> bool:
    return POINTS_KEY in rows[0].details


def _renumbered(rows: list[Row], instance: Instance) -> list[Row]:
    for row in rows:
        row.family_index, row.per_family_instance_index = instance.family_index, instance.index_in_family
    return rows


def _check_conditions(path: str, old: dict[str, Any], new: dict[str, Any]) -> None:
    if provenance.recorded(old, "flags") is None:
        raise UsageError(
            f"cannot resume {path}: it does not say how it was measured; name another file, {_START_OVER}"
        )
    obstacles = list(provenance.flag_differences(old, new))
    if provenance.recorded(old, "gpus"):
        obstacles += provenance.gpu_differences(old, new)
    if _shard(old) != _shard(new):
        obstacles.append(f"{_shard(old)} against {_shard(new)}")
    if obstacles:
        raise UsageError(
            f"cannot resume {path}: it differs from this run ({'; '.join(obstacles)}); "
            f"use the same flags and kind of GPU, {_START_OVER}"
        )
    for difference in (*provenance.cpu_differences(old, new), *provenance.custom_differences(old, new)):
        say(f"warning: {path} differs from this run: {difference}")


def _shard(context: dict[str, Any]) -> str:
    shard = provenance.recorded(context, "shard")
    return f"shard {shard.get('index')}/{shard.get('count')}" if isinstance(shard, dict) else "no shard"


def _match(
    path: str, rows: Sequence[Row], instances: Sequence[Instance], same_list: bool
) -> dict[Instance, list[Row]]:
    """By name. Namesakes go by their indices, or by their order if the selection has changed."""
    saved: dict[str, dict[tuple[int, int], list[Row]]] = collections.defaultdict(dict)
    for row in itertools.filterfalse(is_fit, rows):
        saved[row.run_name].setdefault((row.family_index, row.per_family_instance_index), []).append(row)
    selected: dict[str, dict[tuple[int, int], Instance]] = collections.defaultdict(dict)
    for instance in instances:
        selected[instance.name][instance.family_index, instance.index_in_family] = instance
    found = {}
    for name, groups in saved.items():
        namesakes = selected[name]
        if same_list and groups.keys() <= namesakes.keys():
            found.update({namesakes[place]: group for place, group in groups.items()})
        elif len(groups) == len(namesakes):
            found.update(zip(namesakes.values(), [groups[place] for place in sorted(groups)], strict=True))
        else:
            raise UsageError(
                f"cannot resume {path}: it has {len(groups)} instance(s) named {name!r}, and this run "
                f"selects {len(namesakes)}; select all that the file holds, {_START_OVER}"
            )
    return found
