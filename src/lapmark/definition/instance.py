"""Instances: a family with one choice of arguments, parameters and thread count, and its name."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from lapmark.definition import checks, params
from lapmark.definition.family import Family


@dataclass(slots=True, eq=False)
class Instance:
    family: Family
    name: str
    arguments: tuple[int, ...]
    params: params.Params
    threads: int
    # Both count what was selected, so they are set after filtering.
    family_index: int = 0
    index_in_family: int = 0


def cache_mode(family: Family, flag: str | None) -> str | None:
    """None for a benchmark without a GPU timer. The flag overrides the option."""
    return family.gpu and (flag or family.gpu.cache)


def name_suffix(family: Family, threads: int, cache_flag: str | None) -> str:
    """The segments that follow the arguments."""
    segments = (
        family.min_time and f"min_time:{family.min_time:.3f}",
        family.min_warmup_time and f"min_warmup_time:{family.min_warmup_time:.3f}",
        family.iterations and f"iterations:{family.iterations}",
        family.repetitions and f"repeats:{family.repetitions}",
        family.process_cpu_time and "process_time",
        cache_mode(family, cache_flag) == "cold" and "cache:cold",
        family.clock,
        family.thread_counts and f"threads:{threads}",
    )
    return "".join([f"/{segment}" for segment in segments if segment])


def expand(family: Family, chosen: Mapping[str, Sequence[str]], cache_flag: str | None) -> list[Instance]:
    """Every instance, in the order they run: by arguments, then parameters, then thread count."""
    arguments = family.arguments or [()]
    if family.argument_names and not family.arguments:
        raise ValueError(f"{family.name} has arg_names but no arguments; add them with arg, args or range")
    cases, axes = params.choose(family.cases, family.axes, chosen)
    counts = family.thread_counts or [1]
    checks.instance_count(len(arguments) * len(counts) * params.count(cases, axes))
    labels = [f"{name}:" if name else "" for name in family.argument_names or [""] * len(arguments[0])]
    template = family.name.replace("%", "%%") + "".join(f"/{label.replace('%', '%%')}%d" for label in labels)
    suffixes = [(count, name_suffix(family, count, cache_flag)) for count in counts]
    variants = [
        ("".join(f"/{name}:{params.spell(value)}" for name, value in values.items()) + suffix, values, count)
        for values in params.expand(cases, axes)
        for count, suffix in suffixes
    ]
    return [
        Instance(family, template % numbers + ending, numbers, values, count)
        for numbers in arguments
        for ending, values, count in variants
    ]
