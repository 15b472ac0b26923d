"""A suite on many ranks. Rank 0 runs it as usual, and calls the others to each distributed repetition."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence

from lapmark.definition.instance import Instance
from lapmark.results.rows import Row, Skip
from lapmark.runner.bench import Bench, Finished
from lapmark.runner.launchers import job_size, join
from lapmark.runner.selection import Key, keys_of
from lapmark.runner.settings import Settings
from lapmark.timing.ranks import Ranks


class _InspectedRanks(Ranks):
    """Each rank inspects its own row before the rows are combined."""

    inspect: Callable[[Row], None]

    def conclude_row(self, row: Row) -> None:
        self.inspect(row)
        super().conclude_row(row)


class World:
    def __init__(self, instances: Sequence[Instance], settings: Settings) -> None:
        self.team = _InspectedRanks(join(), settings.timeout)
        self._timeout = settings.timeout
        self._keys = keys_of([instance for instance in instances if instance.family.distributed])

    def _announce(self, key: Key | None) -> Key | None:
        self.team.network.rest()
        announced: Key | None = self.team.network.allgather(key)[0]
        return announced

    def _repeat(self, instance: Instance, bench: Bench) -> Finished | None:
        with self.team.deadline(self._timeout, f"{instance.name} passed its timeout"):
            return bench.repeat(instance, self.team if instance.family.distributed else None)

    def lead(self, instance: Instance, bench: Bench) -> Finished | None:
        """On rank 0: one repetition, on every rank if the benchmark is distributed."""
        self.team.inspect = bench.inspect
        if instance.family.distributed:
            self._announce(self._keys[instance])
        return self._repeat(instance, bench)

    def follow(self, bench: Bench) -> None:
        """On the other ranks: run what rank 0 announces, until it has finished."""
        self.team.inspect = bench.inspect
        instances = {key: instance for instance, key in self._keys.items()}
        while key := self._announce(None):
            if key in instances:
                self._repeat(instances[key], bench)
            else:
                missing = Skip(
                    "this rank has no such benchmark; register the same ones on all", is_error=True
                )
                self.team.conclude_row(Row(key[0], skip=missing))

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
