"""A team of real threads."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any

from lapmark._core import now
from lapmark.definition.family import ThreadRunner
from lapmark.timing.team import Decision, Team, Value

_START_SECONDS = 30.0


class NewThreads:
    """The default runner: index 0 is the calling thread, and the others are made for each run."""

    def __init__(self, count: int) -> None:
        self._count = count

    def run_threads(self, function: Callable[[int], None]) -> None:
        # Daemons, so that a body stuck in one cannot keep Ctrl-C from ending the process.
        others = [threading.Thread(target=function, args=(i,), daemon=True) for i in range(1, self._count)]
        for thread in others:
            thread.start()
        function(0)
        for thread in others:
            thread.join()


class Threads(Team):
    """A barrier that a thread leaves by returning, so that nobody waits for one that has failed."""

    def __init__(self, count: int, runner: ThreadRunner) -> None:
        self._count = count
        self._runner = runner
        self._changed = threading.Condition()
        self._started = 0
        self._working = count
        self._values: list[Any] = []
        self._round = 0
        self._decision: Any = None
        self._decided_at = 0.0
        self._decided_by = 0
        self._failure: BaseException | None = None

    def run(self, work: Callable[[int], Value], interrupt: Callable[[], None]) -> list[Value]:
        results: dict[int, Value] = {}

        def member(index: int) -> None:
            try:
                self._wait_for_all_to_start()
                results[index] = work(index)
            except BaseException as error:
                self._abandon(error, interrupt)
                if threading.current_thread() is threading.main_thread():
                    raise
            finally:
                with self._changed:
                    self._working -= 1
                    self._changed.notify_all()

        try:
            self._runner.run_threads(member)
        except BaseException as error:
            self._abandon(error, interrupt)
        if self._failure:
            raise self._failure
        if sorted(results) != list(range(self._count)):
            raise RuntimeError(
                f"the thread runner must run every index below {self._count}, and wait for all"
            )
        return list(results.values())

    def _wait_for_all_to_start(self) -> None:
        with self._changed:
            self._started += 1
            if self._started >= self._count:
                self._changed.notify_all()
            elif not self._changed.wait_for(
                lambda: self._failure or self._started >= self._count, _START_SECONDS
            ):
                raise RuntimeError(
                    f"only {self._started} of {self._count} threads started; a runner must run all at once"
                )

    def _abandon(self, error: BaseException, interrupt: Callable[[], None]) -> None:
        with self._changed:
            self._failure = self._failure or error
            self._changed.notify_all()
        interrupt()

    def decide(self, value: Value, judge: Callable[[list[Value]], Decision]) -> Decision:
        with self._changed:
            this_round = self._round
            self._values.append(value)
            self._changed.wait_for(
                lambda: self._failure or self._round != this_round or len(self._values) >= self._working
            )
            if self._failure:
                raise KeyboardInterrupt
            if self._round == this_round:
                try:
                    self._decision = judge(self._values)
                except BaseException:
                    # The others will ask again without us.
                    self._values.pop(next(i for i, each in enumerate(self._values) if each is value))
                    raise
                self._values = []
                self._round += 1
                self._decided_at, self._decided_by = now(), threading.get_ident()
                self._changed.notify_all()
            decision: Decision = self._decision
            return decision

    def lateness(self) -> float:
        # Left off the clock, this wait would make threads that take turns with the GIL look parallel.
        return 0.0 if threading.get_ident() == self._decided_by else now() - self._decided_at
