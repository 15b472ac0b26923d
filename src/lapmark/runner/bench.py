"""Measures instances in this process, a repetition at a time, and keeps each from harming the next."""

from __future__ import annotations

import contextlib
import faulthandler
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import NamedTuple

from lapmark.definition.family import Family
from lapmark.definition.instance import Instance
from lapmark.results.complexity import BigO
from lapmark.results.rows import Row
from lapmark.runner.cuda_watch import CudaWatch
from lapmark.runner.execution import Execution, Outcome
from lapmark.runner.fitting import Points, points_of
from lapmark.runner.garbage import Sweeper
from lapmark.runner.instruments import Managers, detach_cupti
from lapmark.runner.planning import plan_for
from lapmark.runner.prints import Pipes
from lapmark.runner.settings import Settings
from lapmark.timing.plan import Plan
from lapmark.timing.team import Team


class Finished(NamedTuple):
    outcome: Outcome
    # The instance's part in its family's complexity fit.
    points: Points | None = None


def _benchmark(execution: Execution) -> Outcome | None:
    return execution.repeat()


class _Alone(Team):
    def __init__(self, inspect: Callable[[Row], None]) -> None:
        self._inspect = inspect

    def conclude_row(self, row: Row) -> None:
        self._inspect(row)


class Bench:
    def __init__(self, settings: Settings, managers: Managers) -> None:
        self._settings, self._managers = settings, managers
        self._plans: dict[Family, Plan] = {}
        self._unfinished: dict[Instance, Execution] = {}
        self._sweeper, self._pipes = Sweeper(), Pipes()
        self._alone = _Alone(self.inspect)
        self._call = FunctionType(_benchmark.__code__, {})
        self._has_gpu_timer = False
        self.cuda = CudaWatch()
        self.last_row: Row | None = None

    def inspect(self, row: Row) -> None:
        """A team must call this with each repetition's row, before statistics are taken of it."""
        self.cuda.check(row, self._has_gpu_timer)
        self.last_row = row

    def repeat(self, instance: Instance, team: Team | None = None) -> Finished | None:
        """Run the instance's next repetition. After the last one, all that it gave."""
        family = instance.family
        execution = self._unfinished.pop(instance, None)
        if not execution:
            plan = self._plans.get(family) or self._plans.setdefault(family, plan_for(family, self._settings))
            execution = Execution(instance, plan, self._settings, self._managers, team or self._alone)
        self._pipes.silence_closed()
        self._has_gpu_timer = family.gpu is not None
        # After a crash only the names of the frames can be printed, so one frame is named for the instance.
        self._call.__code__ = _benchmark.__code__.replace(co_name=f"the benchmark {instance.name}")
        outcome = self._call(execution)
        if not outcome:
            self._unfinished[instance] = execution
            return None
        del execution
        self._sweeper.sweep()
        if family.complexity is BigO.oNone:
            return Finished(outcome)
        return Finished(outcome, points_of(family, outcome, self._settings))


@contextlib.contextmanager
def benchmarking() -> Iterator[None]:
    """Around all use of a `Bench`."""
    with contextlib.ExitStack() as stack:
        stack.callback(detach_cupti)
        # So that a crash prints the Python stack, which names its benchmark.
        if not faulthandler.is_enabled():
            faulthandler.enable(2)
            stack.callback(faulthandler.disable)
        yield
