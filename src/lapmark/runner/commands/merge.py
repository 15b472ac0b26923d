"""`lapmark merge`: the files of a sharded run, as the one file that an unsharded run would have written."""

from __future__ import annotations

import argparse
import collections
from collections.abc import Sequence
from typing import Any, NamedTuple

from lapmark.reporters.json_reporter import JsonReporter
from lapmark.reporters.output import say
from lapmark.results.reading import ResultFileError, load
from lapmark.results.rows import Row
from lapmark.runner import provenance
from lapmark.runner.fitting import POINTS_KEY, fit
from lapmark.runner.outputs import open_file
from lapmark.runner.record import tidied
from lapmark.runner.settings import UsageError

_ALLOW = "--allow-different-hardware"


class _Shard(NamedTuple):
    path: str
    context: dict[str, Any]
    rows: Sequence[Row]
    number: int
    of: int


def _read(path: str) -> _Shard:
    try:
        results = load(path)
    except ResultFileError as error:
        raise UsageError(str(error)) from None
    match provenance.recorded(results.context, "shard"):
        case {"index": int(index), "count": int(count), "instances": int()} if 0 <= index < count:
            if part := provenance.shortfall(results.context, results.rows):
                raise UsageError(
                    f"{path} has {part}; finish it with --benchmark_shard={index}/{count} --benchmark_resume"
                )
            return _Shard(path, results.context, results.rows, index, count)
    raise UsageError(f"{path} is no shard; write each file with --benchmark_shard=I/N")


def _check_alike(first: _Shard, other: _Shard, allows_other_hardware: bool) -> None:
    contexts, pair = (first.context, other.context), f"{first.path} and {other.path}"
    differences = list(provenance.flag_differences(*contexts))
    if first.of != other.of:
        differences.append(f"{first.of} shards against {other.of}")
    if len({str(provenance.recorded(context, "selection")) for context in contexts}) > 1:
        differences.append("one list or order of benchmarks against another")
    if differences:
        raise UsageError(
            f"{pair} are not of one run ({'; '.join(differences)}); give every shard the same command"
        )
    hardware = [*provenance.gpu_differences(*contexts), *provenance.cpu_differences(*contexts)]
    if hardware and not allows_other_hardware:
        raise UsageError(
            f"{pair} are from different hardware ({'; '.join(hardware)}); to accept that, add {_ALLOW}"
        )
    for difference in (*hardware, *provenance.custom_differences(*contexts)):
        say(f"warning: {pair} differ: {difference}")


def _check_complete(shards: Sequence[_Shard]) -> None:
    count = shards[0].of
    paths: dict[int, str] = {}
    for shard in shards:
        if shard.number in paths:
            raise UsageError(
                f"shard {shard.number}/{count} is repeated, "
                f"in {paths[shard.number]} and {shard.path}; give it once"
            )
        paths[shard.number] = shard.path
    if len(paths) < count:
        missing = [f"{index}/{count}" for index in range(min(count, len(paths) + 10)) if index not in paths]
        more = ", ..." if len(missing) < count - len(paths) else ""
        raise UsageError(
            f"shard {', '.join(missing)}{more} is missing; run it with --benchmark_shard, and add its file"
        )


def _fits(rows: Sequence[Row]) -> list[Row]:
    carriers = collections.defaultdict(list)
    for row in rows:
        if POINTS_KEY in row.details:
            carriers[row.family_index].append(row)
    try:
        return [row for family in carriers.values() for row in fit(family)]
    except (KeyError, TypeError, ValueError) as error:
        raise UsageError(
            f"the points of a complexity fit are damaged ({error!r}); run the shards again"
        ) from None


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser("lapmark merge", description="Join the result files of a sharded run.")
    parser.add_argument("files", nargs="+", metavar="FILE")
    parser.add_argument("-o", "--out", required=True, help="the JSON file to write")
    parser.add_argument(_ALLOW, action="store_true", help="only warn if the shards' GPUs or CPUs differ")
    chosen = parser.parse_args(arguments)
    shards = sorted(map(_read, chosen.files), key=lambda shard: shard.number)
    for other in shards[1:]:
        _check_alike(shards[0], other, chosen.allow_different_hardware)
    _check_complete(shards)
    rows = [row for shard in shards for row in shard.rows]
    rows = tidied(rows + _fits(rows))
    context = shards[0].context
    del context["lapmark"]["shard"]
    context["lapmark"]["shards"] = [
        {"host_name": shard.context.get("host_name"), "date": shard.context.get("date")}
        | {"gpus": [gpu.get("name") for gpu in provenance.recorded(shard.context, "gpus") or ()]}
        for shard in shards
    ]
    output = open_file(chosen.out)
    JsonReporter(output).write_all(context, rows)
    output.close()
    if output.failure:
        say(f"error: {output.failure}")
    return int(bool(output.failure))
