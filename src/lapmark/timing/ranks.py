"""A team of processes: the ranks of a `torchrun` or MPI job, each with one thread."""

from __future__ import annotations

import contextlib
import dataclasses
import enum
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any, NoReturn, Protocol

from lapmark.results.rows import Row, Skip
from lapmark.results.statistics import mean
from lapmark.timing.errors import Unavailable
from lapmark.timing.job import Job
from lapmark.timing.measurement import Measurement, combine
from lapmark.timing.team import Decision, Team, Value
from lapmark.timing.timers import Lap

_LEFT = "another rank left the benchmark early"
# How long a rank that has failed waits for the others, if there is no timeout.
_GRACE_SECONDS = 30.0


class Network(Protocol):
    rank: int
    size: int

    def allgather(self, value: Any) -> list[Any]: ...

    def rest(self) -> None:
        """A barrier that may take long, and so leaves the processor to others."""

    def abort(self) -> NoReturn:
        """End every rank of the job."""


class _Stage(enum.IntEnum):
    """How far a rank has got. One that fails skips ahead, and waits there for the others to notice."""

    BATCH = 0
    RUN = 1
    REPETITION = 2


class Ranks(Team):
    def __init__(self, network: Network, timeout: float | None) -> None:
        self.network = network
        self.rank = network.rank
        self.size = network.size
        self._timeout = timeout
        # Each rank's seconds and the iterations, since sampling last began.
        self._sampled: tuple[list[float], int] | None = None
        self._is_warming = False

    def _meet(self, stage: _Stage, value: Value) -> list[Value]:
        while True:
            stages, values = zip(*self.network.allgather((stage, value)), strict=True)
            if max(stages) > stage:
                raise Unavailable(_LEFT)
            if min(stages) == stage:
                return list(values)

    @contextlib.contextmanager
    def deadline(self, seconds: float | None, reason: str) -> Iterator[None]:
        """Ends the job if the block lasts too long. Nothing else gets a rank out of a collective."""

        def give_up() -> None:
            print(
                f"error: rank {self.rank} ends the job after {seconds:g} s: {reason}",
                file=sys.stderr,
                flush=True,
            )
            self.network.abort()

        timer = threading.Timer(seconds or 0, give_up)
        timer.daemon = True
        if seconds:
            timer.start()
        try:
            yield
        finally:
            timer.cancel()

    def _meet_after(self, skip: Skip | None, stage: _Stage, value: Value) -> list[Value]:
        seconds = skip and (self._timeout or _GRACE_SECONDS)
        with self.deadline(seconds, "it left its benchmark, and the others seem stuck in a collective"):
            return self._meet(stage, value)

    def decide(self, value: Value, judge: Callable[[list[Value]], Decision]) -> Decision:
        values: list[Any] = self._meet(_Stage.BATCH, value)
        # Every rank judges, to keep its own books. Rank 0's verdict holds, since a rule may read a clock.
        verdict = judge([self._slowest(values) if value else value])  # type: ignore[list-item]
        verdict = self._meet(_Stage.BATCH, verdict)[0]
        self._is_warming = getattr(verdict, "warming", False)
        return verdict

    def _slowest(self, laps: list[Lap]) -> Lap:
        slowest = dataclasses.replace(
            max(laps, key=lambda lap: lap.seconds),
            real=max(lap.real for lap in laps),
            cpu=mean([lap.cpu for lap in laps]),
            wall=max(lap.wall for lap in laps),
            valid=all(lap.valid for lap in laps),
            best_batch=min(lap.best_batch for lap in laps),
        )
        self.all_block = all(lap.blocks for lap in laps)
        if slowest.valid:
            self.host_pace = slowest.real / slowest.iterations
        seconds, iterations = self._sampled or ([0.0] * self.size, 0)
        self._sampled = None
        if slowest.valid and not self._is_warming:
            seconds = [before + lap.seconds for before, lap in zip(seconds, laps, strict=True)]
            self._sampled = seconds, iterations + slowest.iterations
        return slowest

    def conclude_run(self, job: Job, own: Measurement) -> Measurement:
        sampled, self._sampled = self._sampled, None
        try:
            results, spoiled = zip(*self._meet_after(own.skip, _Stage.RUN, (own, job.spoiled)), strict=True)
        except Unavailable:
            return Measurement(skip=Skip(_LEFT, is_error=False), raised=True)
        job.spoiled = any(spoiled)
        first = results[0]
        joint = combine(list(results), whole_process=False)
        joint.iterations, joint.label, joint.cpu = first.iterations, first.label, joint.cpu / self.size
        joint.seconds, joint.real = max(each.seconds for each in results), max(each.real for each in results)
        joint.skip = _gravest([each.skip for each in results])
        joint.raised = any(each.raised for each in results)
        if not joint.skip and any(each.iterations != first.iterations for each in results):
            joint.skip = Skip(
                "the ranks made passes of different sizes; give all the same pipeline_size", True
            )
        if not joint.skip:
            seconds, iterations = sampled or ([each.seconds for each in results], first.iterations)
            joint.rank_seconds = [each / iterations for each in seconds]
        return joint

    def conclude_row(self, row: Row) -> None:
        self.all_block, self.host_pace = True, 0.0
        own = (row.skip, row.notes, row.details.get("blocked", True))
        skips, notes, blocked = zip(*self._meet_after(row.skip, _Stage.REPETITION, own), strict=True)
        if skip := _gravest(list(skips)):
            row.fail(skip)
            return
        for rank, their_notes in enumerate(notes):
            for note in their_notes:
                if note.code not in [known.code for known in row.notes]:
                    row.add_note(note._replace(message=f"rank {rank}: {note.message}"))
        if not all(blocked):
            row.details["blocked"] = False


def _gravest(skips: list[Skip | None]) -> Skip | None:
    """The cause, not its echo on the other ranks, and an error before a mere skip."""
    found = [(rank, skip) for rank, skip in enumerate(skips) if skip]
    if not found:
        return None
    rank, skip = max(found, key=lambda pair: (pair[1].is_error, pair[1].message != _LEFT))
    if skip.message == _LEFT:
        return skip
    is_shared = all(other == skip for other in skips)
    return skip if is_shared else skip._replace(message=f"rank {rank}: {skip.message}")
