"""The parent's side: hands out repetitions to workers, and replaces those that are lost."""

from __future__ import annotations

import collections
import dataclasses
import math
import time
from collections.abc import Iterator, Sequence
from multiprocessing.connection import wait
from typing import NoReturn

from lapmark.definition.instance import Instance
from lapmark.reporters.output import say
from lapmark.runner import prints
from lapmark.runner.bench import Finished
from lapmark.runner.catalogue import Catalogue, turns
from lapmark.runner.interrupts import Interrupts
from lapmark.runner.isolation import devices
from lapmark.runner.isolation.lane import Lane
from lapmark.runner.isolation.messages import VISIBLE_DEVICES, Greeting, Ready, Reply, Request
from lapmark.runner.isolation.process import POLL_SECONDS, Worker, fate
from lapmark.runner.outputs import Reporters
from lapmark.runner.progress import Progress
from lapmark.runner.selection import keys_of
from lapmark.runner.settings import Settings, UsageError
from lapmark.runner.suite import Verdict, report

# Seconds for a worker to exit: when it is done and runs the script's clean-up, and when it is interrupted.
_CLEAN_UP, _UNWIND = 30.0, 0.7

_Results = Iterator[tuple[Instance, Finished]]


def run_in_workers(
    settings: Settings, call: int, is_loaded: bool, own: Reporters, interrupts: Interrupts
) -> Verdict:
    pool = _Pool(settings, call, None if own.display or not prints.need_diverting(settings) else 2)
    try:
        return report(pool.start(is_loaded), pool.measure, own, interrupts)
    finally:
        pool.stop()


class _Pool:
    def __init__(self, settings: Settings, call: int, prints_to: int | None) -> None:
        self._settings, self._call, self._prints_to = settings, call, prints_to
        self._host = Lane(settings)
        self._lanes = [self._host]
        self._progress: Progress | None = None
        # The turns that any lane may take.
        self._shared: collections.deque[Instance] = collections.deque()
        # The lane of each instance that is pinned or has begun; None once it is over.
        self._owners: dict[Instance, Lane | None] = {}

    def start(self, knows_settings: bool) -> Catalogue:
        """The first worker says what there is to run."""
        asked = self._settings
        worker = self._spawn(self._host, Greeting(asked if knows_settings else None, True, False))
        while not worker.has_news(POLL_SECONDS):
            pass
        catalogue = self._greeted(self._host, worker).catalogue
        assert catalogue
        self._settings = dataclasses.replace(catalogue.settings, isolation=asked.isolation)
        self._host.settings = self._settings
        self._keys = keys_of(catalogue.instances)
        self._gpus = []
        if asked.devices is not None and any(map(devices.needs_gpu, catalogue.instances)):
            self._gpus = devices.chosen_gpus(catalogue.context.values, asked.devices)
        return catalogue._replace(settings=self._settings)

    def measure(self, instances: Sequence[Instance], progress: Progress | None) -> _Results:
        self._progress = progress
        spread = [each for each in instances if self._gpus and devices.needs_gpu(each)]
        # The others go first and alone, since they are timed on the processor that all workers share.
        yield from self._drive(
            [self._host], [each for each in instances if not self._gpus or not devices.needs_gpu(each)]
        )
        lanes = {gpu["index"]: Lane(self._settings, gpu["index"], gpu["name"]) for gpu in self._gpus}
        for instance in spread:
            if (index := instance.family.device) is not None:
                if index not in lanes:
                    lanes[index] = Lane(self._settings, index, takes_shared=False)
                self._owners[instance] = lanes[index]
        self._lanes += lanes.values()
        yield from self._drive(list(lanes.values()), spread)

    def stop(self) -> None:
        workers = [lane.worker for lane in self._lanes if lane.worker]
        for lane in self._lanes:
            if lane.worker and (lane.current or not lane.worker.is_ready):
                lane.worker.interrupt()
        deadline = time.monotonic() + _UNWIND
        for worker in workers:
            worker.connection.close()
        for worker in workers:
            worker.end(max(0.0, deadline - time.monotonic()))

    def _drive(self, lanes: list[Lane], instances: Sequence[Instance]) -> _Results:
        for instance in turns(instances, self._settings):
            owner = self._owners.get(instance)
            (owner.turns if owner else self._shared).append(instance)
        while True:
            for lane in lanes:
                if not lane.current:
                    self._advance(lane)
            busy = [(lane, lane.worker) for lane in lanes if lane.current and lane.worker]
            if not busy:
                break
            patience = min(POLL_SECONDS, *[lane.deadline - time.monotonic() for lane, _ in busy])
            readable = wait([worker.connection for _, worker in busy], max(0.0, patience))
            for lane, worker in busy:
                if worker.connection in readable or worker.has_news():
                    yield from self._hear(lane, worker)
                elif time.monotonic() >= lane.deadline:
                    yield from self._time_out(lane, worker)
        for lane in lanes:
            if lane.worker:
                lane.worker.connection.close()  # So that they all exit at once.
        for lane in lanes:
            lane.retire(_CLEAN_UP)

    def _next_turn(self, lane: Lane) -> Instance | None:
        while lane.turns or (lane.takes_shared and self._shared):
            instance = (lane.turns or self._shared).popleft()
            owner = self._owners.setdefault(instance, lane)
            if owner is lane:
                return instance
            if owner:
                owner.turns.append(instance)
        return None

    def _advance(self, lane: Lane) -> None:
        lane.current, lane.deadline = self._next_turn(lane), math.inf
        if lane.current and lane.worker:
            self._request(lane, lane.worker, lane.current)
        elif lane.current:
            self._spawn(lane, Greeting(self._settings, False, lane.device is not None))

    def _spawn(self, lane: Lane, greeting: Greeting) -> Worker:
        visible = (self._settings.devices or ()) if lane.device is None else [lane.device]
        lane.worker = Worker(self._call, greeting, devices.showing_only(visible), self._prints_to)
        return lane.worker

    def _request(self, lane: Lane, worker: Worker, instance: Instance) -> None:
        if self._progress:
            self._progress.starting(instance.name, sum(each.is_measuring for each in self._lanes))
        lane.start_clock(instance)
        worker.send(Request(self._keys[instance], instance.family_index, instance.index_in_family))

    def _greeted(self, lane: Lane, worker: Worker) -> Ready:
        ready: Ready | None = worker.receive()
        if not ready:
            code = lane.retire(_CLEAN_UP)
            self._give_up(f"a worker {fate(code)} while it loaded the benchmarks; see above", max(code, 1))
        worker.is_ready = True
        if ready.visible_devices != worker.variables.get(VISIBLE_DEVICES, ready.visible_devices):
            raise UsageError(
                f"--benchmark_devices works through {VISIBLE_DEVICES}; do not set that in the script"
            )
        return ready

    def _check_names(self, names: list[str]) -> None:
        theirs, ours = (
            collections.Counter(names),
            collections.Counter(name for name, _ in self._keys.values()),
        )
        if theirs != ours:
            name = min((theirs - ours) + (ours - theirs))
            self._give_up(
                f"the workers' benchmarks differ: the first had {ours[name]} named {name!r}, and a later one "
                f"{theirs[name]}; register the same ones in every process, or use --benchmark_isolation=none"
            )

    def _give_up(self, message: str, code: int = 1) -> NoReturn:
        if self._progress:
            self._progress.erase()
        say(f"error: {message}")
        raise SystemExit(code)

    def _hear(self, lane: Lane, worker: Worker) -> _Results:
        instance = lane.current
        assert instance
        if not worker.is_ready:
            self._check_names(self._greeted(lane, worker).names)
            self._request(lane, worker, instance)
            return
        reply: Reply | None = worker.receive()
        if not reply:
            reason = f"the process {fate(lane.retire(_UNWIND))}; any stack that it left is on standard error"
            yield self._concluded(lane, instance, lane.cut_short(instance, reason))
        elif isinstance(reply.result, Finished):
            yield self._concluded(lane, instance, reply.result)
            if reply.cuda_is_dead or self._settings.isolation == "each":
                lane.retire(_CLEAN_UP)
        else:
            lane.add(instance, reply.result)
            if reply.cuda_is_dead:
                yield self._concluded(lane, instance, lane.cut_short(instance))
                lane.retire(_CLEAN_UP)
            lane.current = None

    def _time_out(self, lane: Lane, worker: Worker) -> _Results:
        instance = lane.current
        assert instance
        say(f"{instance.name} timed out here:")
        worker.show_stack()
        lane.retire(0)
        reason = (
            f"timed out after {self._settings.timeout:g} s; if it is not stuck, raise --benchmark_timeout"
        )
        yield self._concluded(lane, instance, lane.cut_short(instance, reason))

    def _concluded(self, lane: Lane, instance: Instance, finished: Finished) -> tuple[Instance, Finished]:
        lane.conclude(instance, finished)
        lane.current = self._owners[instance] = None
        return instance, finished
