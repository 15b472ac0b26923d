"""One thread's part in a run: it serves the state's loop, and checks how the body used it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from lapmark._core import now
from lapmark.results.counters import Counter
from lapmark.results.rows import ROW_KEYS, Note, Skip
from lapmark.timing.measurement import Measurement
from lapmark.timing.probes import Nested, Probe
from lapmark.timing.state import Counters, State
from lapmark.timing.timers import MANUAL_TIME_UNSET, Lap

if TYPE_CHECKING:
    from lapmark.timing.run import Run

_UNUSED_MANUAL_TIME = Note(
    "manual_time_ignored", "set_iteration_time has no effect without the option use_manual_time()"
)


class Member:
    __slots__ = (
        "_began",
        "_lap_began",
        "_lap_end",
        "_late",
        "_probes",
        "_totals",
        "_wall",
        "_watching",
        "index",
        "run",
        "skipped",
        "state",
    )

    def __init__(self, run: Run, index: int) -> None:
        self.run = run
        self.index = index
        self.skipped: Skip | None = None
        self._wall = 0.0
        # Seconds for which a batch had begun while this thread still waited for the GIL.
        self._late = 0.0
        # While a batch goes pass by pass, the count of iterations at which it ends.
        self._lap_end = 0
        instance = run.job.instance
        self.state = state = State(instance.arguments, Counters(), instance.family.process_cpu_time)
        state._member = self
        state._complexity_n = 0
        state._once_keys = None
        self._probes: list[Probe] | None = None
        self._watching: list[Probe] = []

    def next_batch(self) -> int:
        if self._lap_end and self.state._totals[0] < self._lap_end:
            return 1
        run = self.run
        pacer, team = run.pacer, run.team
        if self._probes is not None and not pacer.reads_laps:
            self._finish()
            return team.decide(None, pacer.next_step).iterations
        step = team.decide(None if self._probes is None else self._lap(), pacer.next_step)
        self._late = team.lateness()
        if self._probes is None:
            self._begin()
        if not step.iterations:
            self._finish()
            return 0
        timer = run.job.timer
        timer.prepare(step)
        self._lap_began = now() - self._late
        if timer.watches_passes:
            self._lap_end = self._totals[0] + step.iterations
            return 1
        return step.iterations

    def _begin(self) -> None:
        job = self.run.job
        probes: list[Probe] = [job.timer]
        self._probes = probes
        for make in job.probes:
            if probe := make(self.index):
                probes.append(probe)
        hooks = []
        for probe in probes:
            self._watching.append(probe)
            probe.begin()
            if probe.watches_spans:
                hooks.append(probe)
        if hooks:
            self.state._span_hooks = Nested(hooks) if len(hooks) > 1 else hooks[0]
        self._totals = (0, 0, 0, 0, 0.0, 0)
        self._began = now() - self._late

    def _finish(self) -> None:
        self._wall = now() - self._began
        self._end()

    def _end(self) -> None:
        if self._watching:
            try:
                self._watching.pop().end()
            finally:
                self._end()

    def _lap(self) -> Lap | None:
        before, self._totals = self._totals, self.state._totals
        after, job = self._totals, self.run.job
        lap = Lap(
            after[0] - before[0],
            after[1] - before[1],
            (after[2] - before[2]) / 1e9 + self._late,
            (after[3] - before[3]) / 1e9,
            after[4] - before[4] if after[5] > before[5] else None,
            now() - self._lap_began,
        )
        job.timer.read(lap)
        if job.spoiled:
            lap.valid = job.spoiled = False
        return lap

    def skip(self, skip: Skip) -> None:
        self.skipped = self.skipped or skip
        self.run.skip = self.run.skip or skip
        self.state._halt()
        self._end()

    def call_body(self) -> Measurement:
        run, state = self.run, self.state
        result = Measurement()
        if run.job.region_trees:
            state._region_tree = run.job.region_trees[self.index]
        try:
            try:
                run.job.instance.family.body(state)
            finally:
                self._end()
            if state._has_regions:
                run.job.has_regions = True
            counters = state.counters
            finished = state._close()
            if not self.skipped:
                self._collect(result, finished)
                for probe in self._probes or ():
                    counters.update(probe.counters())
                if counters:
                    result.counters = _checked(counters)
        except BaseException as error:
            run.fail(error)
        finally:
            state._close()
            del state._member
        if self.skipped or run.raised:
            result.iterations = (
                run.pacer.max_iterations if state._reached and not run.pacer.reads_laps else state.iterations
            )
        return result

    def _collect(self, result: Measurement, finished: bool) -> None:
        state, job = self.state, self.run.job
        family = job.instance.family
        result.iterations, _, real_ns, cpu_ns, manual, manual_calls = state._totals
        is_manual = family.clock == "manual_time"
        if not state._reached:
            if not (is_manual and manual_calls and family.iterations == 1):
                raise RuntimeError("the body has no loop; put the code to time under `for _ in state:`")
            result.iterations = state.pipeline_size
        elif not finished:
            raise RuntimeError(
                "the body left its loop early, by break or return; call a skip method to give up"
            )
        if is_manual and not manual_calls:
            raise RuntimeError(MANUAL_TIME_UNSET)
        if manual_calls and not is_manual:
            job.note(_UNUSED_MANUAL_TIME)
        result.real = real_ns / 1e9 + self._late
        result.cpu = max(cpu_ns, 0) / 1e9
        result.seconds = manual if is_manual else result.real
        result.wall = self._wall
        result.complexity_n = state._complexity_n


def _checked(counters: dict[str, Any]) -> dict[str, Counter]:
    checked = {}
    for name, value in dict.items(counters):
        if not isinstance(name, str) or name in ROW_KEYS:
            raise ValueError(f"a counter cannot be named {name!r}: names are strings, and no key of a row")
        try:
            is_counter = isinstance(value, Counter)
            checked[name] = Counter(value.value, value.flags, value.oneK) if is_counter else Counter(value)
        except (TypeError, ValueError, OverflowError):
            raise TypeError(f"the counter {name!r} must be a number, not {value!r}") from None
    return checked
