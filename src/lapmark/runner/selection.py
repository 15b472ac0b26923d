"""Which instances run."""

from __future__ import annotations

import collections
from collections.abc import Sequence

from lapmark.definition import checks, params
from lapmark.definition.family import Family
from lapmark.definition.instance import Instance, expand
from lapmark.reporters.output import say
from lapmark.results.patterns import name_filter
from lapmark.runner.settings import Settings, UsageError

_LARGE_FAMILY = 100

# Names an instance to another process: its name, and how many earlier instances have that too.
Key = tuple[str, int]


class NothingSelected(UsageError):
    pass


def _check_params(families: Sequence[Family], settings: Settings) -> None:
    for name, texts in settings.param.items():
        known = {key for family in families for keys in (family.axes, *family.cases) for key in keys}
        if name not in known:
            raise UsageError(f"no benchmark has a parameter {name}{checks.suggestion(name, list(known))}")
        for text in texts:
            if not any(params.accepts(family.cases, family.axes, name, text) for family in families):
                raise UsageError(f"{text!r} is none of the values of the parameter {name}, nor of their type")


def select(families: Sequence[Family], settings: Settings) -> list[Instance]:
    """The instances that pass the filter, in order and with their indices set."""
    try:
        is_selected = name_filter(settings.filter)
    except ValueError as error:
        raise UsageError(f"bad value in --benchmark_filter: {error}") from None
    _check_params(families, settings)
    selected: list[Instance] = []
    family_index = 0
    for family in families:
        if family.name.startswith("DISABLED_"):
            continue
        try:
            instances = expand(family, settings.param, settings.cache)
            if len(instances) > _LARGE_FAMILY:
                say(f"{family.name} has {len(instances)} instances; a filter selects fewer")
            if is_selected:
                instances = [each for each in instances if is_selected(each.name)]
            checks.instance_count(len(selected) + len(instances))
        except ValueError as error:
            raise UsageError(str(error)) from None
        for index, instance in enumerate(instances):
            instance.family_index, instance.index_in_family = family_index, index
        family_index += bool(instances)
        selected += instances
    if not selected:
        raise NothingSelected(
            f"no benchmark matches {settings.filter!r}; --benchmark_list_tests prints the names"
            if families
            else "no benchmark is registered; put @lapmark.register above a function"
        )
    _warn_of_duplicates([instance.name for instance in selected])
    return selected


def own_share(instances: Sequence[Instance], settings: Settings) -> Sequence[Instance]:
    """This shard's. They are dealt like cards, so that each shard gets small and large cases alike."""
    return instances[settings.shard[0] :: settings.shard[1]] if settings.shard else instances


def keys_of(instances: Sequence[Instance]) -> dict[Instance, Key]:
    seen: collections.Counter[str] = collections.Counter()
    keys = {}
    for instance in instances:
        keys[instance] = (instance.name, seen[instance.name])
        seen[instance.name] += 1
    return keys


def _warn_of_duplicates(names: list[str]) -> None:
    if len(set(names)) < len(names):
        repeated = [name for name, count in collections.Counter(names).items() if count > 1]
        more = f" (and {len(repeated) - 1} more names)" if len(repeated) > 1 else ""
        say(f"warning: several instances are named {repeated[0]!r}{more}; all of them run")
