"""`measure(fn)`: the time of one callable, in one line."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from lapmark import _cuda
from lapmark.definition import checks
from lapmark.definition.benchmark import Benchmark
from lapmark.definition.family import Family, StreamLike
from lapmark.definition.instance import Instance
from lapmark.definition.params import spell
from lapmark.definition.stop_rules import MinTime, StopRule
from lapmark.results.rows import Note, Row
from lapmark.results.samples import Samples
from lapmark.results.units import format_seconds
from lapmark.runner.execution import Execution
from lapmark.runner.instruments import Managers, detach_cupti
from lapmark.runner.planning import plan_for
from lapmark.runner.settings import Settings
from lapmark.timing.state import State

_SETTINGS = Settings(time_unit="s")


@dataclass(frozen=True, repr=False)
class Timing:
    """Seconds per call. With a single sample, `q1` and `q3` are None."""

    timer: str
    mean: float
    median: float
    q1: float | None
    q3: float | None
    cpu_time: float
    samples: list[float]
    notes: list[Note]
    # All that a result file would hold under the row's `lapmark` key.
    details: dict[str, Any]

    def __repr__(self) -> str:
        facts = [f"median {format_seconds(self.median)}"]
        if "noise" in self.details:
            facts.append(f"noise {self.details['noise']:.2%}")
        facts += [f"CPU {format_seconds(self.cpu_time)}", f"{len(self.samples)} samples"]
        cache = ", cold cache" if self.details.get("cache") == "cold" else ""
        headline = f"{format_seconds(self.mean)} of {self.timer} time{cache} ({', '.join(facts)})"
        return "\n  note: ".join([headline, *[note.message for note in self.notes]])


class _UnlessIdle(StopRule):
    """Another rule, cut short as soon as the GPU turns out to have no part in the call."""

    min_samples = 1

    def __init__(self, rule: StopRule) -> None:
        self._rule = rule

    def start(self) -> None:
        self._rule.start()

    def samples_until_asked(self, samples: Samples) -> int:
        return self._rule.samples_until_asked(samples)

    def should_stop(self, samples: Samples) -> str | bool | None:
        if not samples.total:
            return True
        verdict = samples.count >= self._rule.min_samples and self._rule.should_stop(samples)
        return type(self._rule).__name__ if verdict is True else verdict


def _uses_cuda() -> bool:
    if not _cuda.is_initialised():
        return False
    from lapmark.cuda.device import fatal_error

    return not fatal_error()


def _row(
    fn: Callable[[], object], configure: Callable[[Benchmark], object], *, unless_idle: bool = False
) -> Row:
    errors: list[Exception] = []

    def body(state: State) -> None:
        try:
            for _ in state:
                fn()
        except Exception as error:
            errors.append(error)
            state.skip_with_error(str(error))

    family = Family(spell(fn), body)
    configure(Benchmark(family))
    plan = plan_for(family, _SETTINGS)
    rule = plan.rule or MinTime()
    plan = plan._replace(rule=_UnlessIdle(rule) if unless_idle else rule)
    try:
        outcome = Execution(Instance(family, family.name, (), {}, 1), plan, _SETTINGS, Managers()).repeat()
    finally:
        detach_cupti()
    assert outcome
    if errors:
        raise errors.pop()
    if skip := outcome.repetitions[0].skip:
        raise RuntimeError(skip.message)
    return outcome.repetitions[0]


def measure(
    fn: Callable[[], object],
    timer: str = "auto",
    cache: str = "warm",
    *,
    stream: StreamLike | int | None = None,
    block: bool = True,
    clock: str = "auto",
    stop: str | StopRule | None = None,
    min_time: float | None = None,
    max_time: float | None = None,
    iterations: int | None = None,
    warmup: int | None = None,
    min_warmup_time: float | None = None,
    **stop_settings: float,
) -> Timing:
    """Time `fn()`. The keywords are the options of the same names.

    `timer` is "cuda" (the time on the stream), "kernel" (the time the GPU was busy), "host" (the wall
    time, until any GPU work is done), or "auto": "cuda" if the call queues GPU work, else "host".
    """
    checks.function("what measure times", fn)
    checks.choice("timer", timer, "auto", "host", "cuda", "kernel")
    checks.choice("cache", cache, "warm", "cold")
    options: dict[Callable[[Benchmark, Any], Benchmark], float | None] = {
        Benchmark.min_time: min_time,
        Benchmark.max_time: max_time,
        Benchmark.iterations: iterations,
        Benchmark.warmup: warmup,
        Benchmark.min_warmup_time: min_warmup_time,
    }

    def on_host(benchmark: Benchmark) -> Benchmark:
        for option, value in options.items():
            if value is not None:
                option(benchmark, value)
        if stop or stop_settings or not (min_time or iterations):
            benchmark.stop(stop or "precision", **stop_settings)
        return benchmark

    if timer == "kernel":
        return _timing("kernel", _row(fn, lambda each: on_host(each).use_kernel_time(cache)))
    if timer != "cuda" and cache == "warm" and not _uses_cuda():
        fn()  # It may be the first call that starts CUDA.
        if not _uses_cuda():
            return _timing("host", _row(fn, on_host))
    if timer != "host":
        row = _row(
            fn,
            lambda each: on_host(each).use_cuda_time(cache, stream, block, clock),
            unless_idle=timer == "auto",
        )
        if timer == "cuda" or row.real_time:
            return _timing("cuda", row)
    return _timing("host", _row(fn, lambda each: on_host(each).use_cuda_time(cache, stream, clock="host")))


def _timing(timer: str, row: Row) -> Timing:
    details = row.details
    quartiles = details.get("q1"), details.get("q3")
    return Timing(
        timer,
        row.real_time,
        details["median"],
        *quartiles,
        row.cpu_time,
        details["samples"],
        row.notes,
        details,
    )
