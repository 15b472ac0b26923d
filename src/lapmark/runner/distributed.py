"""A suite on many ranks. Rank 0 runs it as usual, and calls the others to each distributed repetition."""

from __future__ import annotations

import collections
import contextlib
from collections.abc import Iterator, Sequence

from lapmark.definition.instance import Instance
from lapmark.results.rows import Row, Skip
from lapmark.runner.execution import Execution, Outcome
from lapmark.runner.instruments import Managers
from lapmark.runner.launchers import job_size, join
from lapmark.runner.planning import plan_for
from lapmark.runner.settings import Settings
from lapmark.timing.ranks import Ranks

# A name, and how many earlier instances have it too.
_Key = tuple[str, int]


class World:
    def __init__(self, instances: Sequence[Instance], settings: Settings) -> None:
        self.team = Ranks(join(), settings.timeout)
        self._settings = settings
        seen: collections.Counter[str] = collections.Counter()
        self._keys: dict[Instance, _Key] = {}
        for instance in instances:
            if instance.family.distributed:
                self._keys[instance] = (instance.name, seen[instance.name])
                seen[instance.name] += 1

    def _announce(self, key: _Key | None) -> _Key | None:
        self.team.network.rest()
        announced: _Key | None = self.team.network.allgather(key)[0]
        return announced

    def _repeat(self, instance: Instance, execution: Execution) -> Outcome | None:
        with self.team.deadline(self._settings.timeout, f"{instance.name} passed its timeout"):
            return execution.repeat()

    def lead(self, instance: Instance, execution: Execution) -> Outcome | None:
        """On rank 0: `execution.repeat()`, on every rank."""
        self._announce(self._keys[instance])
        return self._repeat(instance, execution)

    def follow(self, managers: Managers) -> None:
        """On the other ranks: run what rank 0 announces, until it has finished."""
        instances = {key: instance for instance, key in self._keys.items()}
        unfinished: dict[Instance, Execution] = {}
        while key := self._announce(None):
            if key not in instances:
                missing = Skip(
                    "this rank has no such benchmark; register the same ones on all", is_error=True
                )
                self.team.conclude_row(Row(key[0], skip=missing))
                continue
            instance = instances[key]
            if instance not in unfinished:
                plan = plan_for(instance.family, self._settings)
                unfinished[instance] = Execution(instance, plan, self._settings, managers, self.team)
            if self._repeat(instance, unfinished[instance]):
                del unfinished[instance]

    def dismiss(self) -> None:
        self._announce(None)


@contextlib.contextmanager
def joined(instances: Sequence[Instance], settings: Settings) -> Iterator[World | None]:
    """The job that this process is a rank of, if it is one."""
    if job_size() == 1:
        yield None
        return
    world = World(instances, settings)
    try:
        yield world
    except KeyboardInterrupt:
        raise  # The launcher passes the signal to every rank, wherever it waits.
    except BaseException:
        if world.team.rank == 0:
            with world.team.deadline(10, "the suite has failed, and the other ranks do not answer"):
                world.dismiss()
        raise
    if world.team.rank == 0:
        world.dismiss()
