"""A place where one worker after another measures: the host, or one GPU."""

from __future__ import annotations

import collections
import math
import time

from lapmark.definition.instance import Instance
from lapmark.results.rows import Row, Skip
from lapmark.runner.bench import Finished
from lapmark.runner.execution import Outcome, blank_row
from lapmark.runner.isolation.process import Worker
from lapmark.runner.settings import Settings


class Lane:
    def __init__(
        self, settings: Settings, device: int | None = None, device_name: str = "", takes_shared: bool = True
    ) -> None:
        self.takes_shared = takes_shared
        self.settings = settings
        self.device, self._device_name = device, device_name
        self.worker: Worker | None = None
        # The turns that no other lane may take.
        self.turns: collections.deque[Instance] = collections.deque()
        self.current: Instance | None = None
        self.deadline = math.inf
        self._began = 0.0
        # Of the instances that the worker has begun: their rows, and the seconds that they have taken.
        self._rows: dict[Instance, list[Row]] = collections.defaultdict(list)
        self._spent: dict[Instance, float] = collections.defaultdict(float)

    @property
    def is_measuring(self) -> bool:
        return bool(self.current and self._began)

    def start_clock(self, instance: Instance) -> None:
        self._began = time.monotonic()
        self.deadline = self._began + (self.settings.timeout or math.inf) - self._spent[instance]

    def add(self, instance: Instance, row: Row) -> None:
        self._rows[instance].append(row)
        self._spent[instance] += time.monotonic() - self._began
        self._began = 0.0

    def cut_short(self, instance: Instance, reason: str = "") -> Finished:
        """The repetitions that were finished, and an error row if there is a `reason`."""
        rows = self._rows[instance]
        if reason:
            row = blank_row(instance, self.settings, len(rows))
            row.fail(Skip(reason, is_error=True))
            rows.append(row)
        return Finished(Outcome(rows, [], [0] * len(rows), (0.0, False, 0)))

    def conclude(self, instance: Instance, finished: Finished) -> None:
        self._rows.pop(instance, None)
        self._spent.pop(instance, None)
        self._began = 0.0
        if self.device is not None:
            for row in finished.outcome.repetitions + finished.outcome.aggregates:
                row.details["device_index"] = self.device
                if self._device_name:
                    row.details.setdefault("device", self._device_name)

    def retire(self, patience: float) -> int:
        """End the worker. Other instances that it had begun, under interleaving, start again in the next."""
        worker, self.worker = self.worker, None
        code = worker.end(patience) if worker else 0
        for instance, rows in self._rows.items():
            if instance is not self.current:
                self.turns += [instance] * len(rows)
        for begun in (self._rows, self._spent):
            for instance in begun.keys() - {self.current}:
                del begun[instance]
        return code
