"""What a parent and its worker say to each other. Nothing in it needs the user's modules."""

from __future__ import annotations

import io
import pickle
from collections.abc import Sequence
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

from lapmark.definition.family import Family
from lapmark.definition.instance import Instance
from lapmark.definition.params import as_json
from lapmark.results.complexity import BigO
from lapmark.results.rows import Row
from lapmark.runner.bench import Finished
from lapmark.runner.catalogue import Catalogue
from lapmark.runner.selection import Key
from lapmark.runner.settings import Settings

VISIBLE_DEVICES = "CUDA_VISIBLE_DEVICES"


class Greeting(NamedTuple):
    # None where only the worker knows what the scripts add to the flags.
    settings: Settings | None
    wants_catalogue: bool
    # Whether it sees one GPU only, which is then where every `device(i)` that it is given belongs.
    has_one_device: bool


class Ready(NamedTuple):
    names: list[str]
    catalogue: Catalogue | None
    # As it stands once the scripts are loaded.
    visible_devices: str | None


class Request(NamedTuple):
    """For the next repetition. The indices are the parent's, since a worker's order may differ."""

    key: Key
    family_index: int
    index_in_family: int


class Reply(NamedTuple):
    # The repetition's row, or after the last one everything.
    result: Row | Finished
    cuda_is_dead: bool


def _absent(state: object) -> None:
    raise RuntimeError("only a worker has the body")


def outlines(instances: Sequence[Instance]) -> list[Instance]:
    """The instances with only what scheduling and reporting need."""
    families = {
        family: Family(
            family.name,
            _absent,
            gpu=family.gpu and family.gpu._replace(stream=None),
            time_unit=family.time_unit,
            repetitions=family.repetitions,
            device=family.device,
            aggregates_only=family.aggregates_only,
            complexity=family.complexity if isinstance(family.complexity, BigO) else BigO.oLambda,
        )
        for family in {each.family: None for each in instances}
    }
    return [
        Instance(
            families[each.family],
            each.name,
            (),
            {name: as_json(value) for name, value in each.params.items()},
            each.threads,
            each.family_index,
            each.index_in_family,
        )
        for each in instances
    ]


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """A label or a counter may be of the user's own subclass of a plain type."""
        if isinstance(value, str | int | float) and not type(value).__module__.startswith("lapmark."):
            if isinstance(value, str):
                return str, (str.__str__(value),)
            return (int, (int(value),)) if isinstance(value, int) else (float, (float(value),))
        return NotImplemented


def send(connection: Connection, message: object) -> None:
    buffer = io.BytesIO()
    _Pickler(buffer, pickle.HIGHEST_PROTOCOL).dump(message)
    connection.send_bytes(buffer.getvalue())
