"""All that one registration declared, as data."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from lapmark.definition import checks
from lapmark.definition.params import Params
from lapmark.definition.stop_rules import StopRule
from lapmark.results.complexity import BigO, Curve
from lapmark.results.statistics import Statistic

if TYPE_CHECKING:
    from lapmark.timing.state import State

Body = Callable[["State"], object]


class ThreadRunner(Protocol):
    def run_threads(self, function: Callable[[int], None], /) -> None:
        """Call `function` once with each thread index, concurrently, and wait for all."""


class StreamLike(Protocol):
    def __cuda_stream__(self) -> tuple[int, int]: ...


class GpuOptions(NamedTuple):
    cache: str
    stream: StreamLike | int | None
    block: bool
    clock: str


def gpu_options(
    cache: str = "warm", stream: StreamLike | int | None = None, block: bool = True, clock: str = "auto"
) -> GpuOptions:
    if not (stream is None or isinstance(stream, int) or hasattr(stream, "__cuda_stream__")):
        raise TypeError(f"stream must be a handle or an object with __cuda_stream__, not {stream!r}")
    checks.choice("cache", cache, "warm", "cold")
    return GpuOptions(cache, stream, bool(block), checks.choice("clock", clock, "auto", "events", "host"))


@dataclass(slots=True, eq=False)
class Family:
    name: str
    body: Body
    arguments: list[tuple[int, ...]] = field(default_factory=list)
    argument_names: Sequence[str] = ()
    range_multiplier: int = 8
    cases: list[Params] = field(default_factory=list)
    axes: dict[str, list[Any]] = field(default_factory=dict)
    thread_counts: list[int] = field(default_factory=list)
    thread_runner: Callable[[int], ThreadRunner] | None = None
    # The name segment of the clock in the Time column; empty for the default.
    clock: str = ""
    gpu: GpuOptions | None = None
    process_cpu_time: bool = False
    time_unit: str | None = None
    min_time: float | None = None
    max_time: float | None = None
    min_warmup_time: float | None = None
    warmup_passes: int = 0
    warmup_max_time: float = math.inf
    iterations: int | None = None
    repetitions: int | None = None
    stop_rule: StopRule | None = None
    disable_gc: bool = False
    distributed: bool = False
    device: int | None = None
    # Whether the display and the file show aggregates only; None leaves it to the flags.
    aggregates_only: tuple[bool, bool] | None = None
    complexity: BigO | Curve = BigO.oNone
    statistics: list[Statistic] = field(default_factory=list)
    setup: Body | None = None
    teardown: Body | None = None

    def update(self, fields: Mapping[str, object]) -> None:
        for name, value in fields.items():
            setattr(self, name, value)

    def instance_count(self) -> int:
        count = (len(self.arguments) or 1) * (len(self.cases) or 1) * (len(self.thread_counts) or 1)
        return count * math.prod(map(len, self.axes.values()))

    def check(self) -> None:
        """Refuse options that contradict each other."""
        checks.instance_count(self.instance_count())
        if self.iterations and (self.min_time or self.stop_rule):
            other = "min_time" if self.min_time else "stop"
            raise ValueError(f"iterations and {other} both say when to stop; keep one of them")
        if self.gpu and max(self.thread_counts, default=1) > 1:
            raise ValueError(
                f"use_{self.clock} times the whole device, so it cannot be combined with threads"
            )
        if self.distributed and (self.thread_runner or max(self.thread_counts, default=1) > 1):
            raise ValueError("a distributed benchmark has one thread on each rank; drop the thread options")
        if self.arguments and self.argument_names and len(self.argument_names) != len(self.arguments[0]):
            names, count = list(self.argument_names), len(self.arguments[0])
            raise ValueError(f"the argument names {names} do not fit instances of {count} argument(s)")
        if self.axes and (both := self.axes.keys() & {name for case in self.cases for name in case}):
            raise ValueError(f"the parameter {min(both)} is in both params and cases")
