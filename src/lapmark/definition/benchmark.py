"""`Benchmark`: every option, defined once."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Self, SupportsFloat

from lapmark.definition import checks
from lapmark.definition.arguments import bounded_list, create_dense_range, create_range, product
from lapmark.definition.family import Body, Family, GpuOptions, StreamLike, ThreadRunner, gpu_options
from lapmark.definition.params import Params
from lapmark.definition.stop_rules import StopRule, make_rule
from lapmark.results.complexity import BigO, Curve
from lapmark.results.statistics import Statistic
from lapmark.results.units import StatisticUnit, TimeUnit, unit_symbol

_MAX_THREADS = 10_000


class Benchmark:
    """One registration. Each option returns it, so that options chain; they apply in call order."""

    __slots__ = ("_family",)

    def __init__(self, family: Family) -> None:
        self._family = family

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            raise unknown_option(name)

    def __call__(self, state: Any) -> object:
        """Run the body, so that a function under `@BENCHMARK` can still be called."""
        return self._family.body(state)

    def name(self, name: str, /) -> Self:
        """Replace the family's whole name."""
        return self._set(name=checks.text("the name", name))

    def apply(self, function: Callable[[Benchmark], object], /) -> Self:
        """Call `function` with this benchmark, to share options between several."""
        function(self)
        return self

    def arg(self, value: int, /) -> Self:
        return self.args([value])

    def args(self, values: Iterable[int], /) -> Self:
        """Add one instance with these arguments."""
        return self._add_arguments([tuple(checks.integer("an argument", value) for value in values)])

    def arg_pair(self, first: int, second: int, /) -> Self:
        return self.args([first, second])

    def range(self, start: int, limit: int) -> Self:
        """Add both ends, and the powers of the range multiplier between them."""
        return self.ranges([(start, limit)])

    def dense_range(self, start: int, limit: int, step: int = 1) -> Self:
        return self._add_arguments(list(zip(create_dense_range(start, limit, step))))

    def ranges(self, bounds: Iterable[Sequence[int]], /) -> Self:
        """Add the product of one range per position."""
        multiplier = self._family.range_multiplier
        return self.args_product([create_range(start, limit, multiplier) for start, limit in bounds])

    def range_pair(self, lo1: int, hi1: int, lo2: int, hi2: int) -> Self:
        return self.ranges([(lo1, hi1), (lo2, hi2)])

    def args_product(self, lists: Iterable[Iterable[int]], /) -> Self:
        """Add every combination; the first position varies fastest."""
        return self._add_arguments(product(lists))

    def range_multiplier(self, multiplier: int, /) -> Self:
        """Set the base of later ranges. The default is 8."""
        return self._set(range_multiplier=checks.integer("the range multiplier", multiplier, least=2))

    def arg_name(self, name: str, /) -> Self:
        return self.arg_names([name])

    def arg_names(self, names: Iterable[str], /) -> Self:
        names = bounded_list("arg_names", names)
        return self._set(argument_names=[checks.text("an argument's name", name) for name in names])

    def params(self, /, **axes: Iterable[Any]) -> Self:
        """Run every combination of these values, of any type; read them from `state.params`."""
        if repeated := axes.keys() & self._family.axes.keys():
            raise ValueError(f"the parameter {min(repeated)} is given twice")
        lists = {name: bounded_list(f"the parameter {name}", values) for name, values in axes.items()}
        return self._set(axes=self._family.axes | lists)

    def cases(self, cases: Iterable[Params], /) -> Self:
        """Run each of these dictionaries of parameters."""
        added = [
            {checks.text("a parameter's name", name): value for name, value in dict(case).items()}
            for case in bounded_list("cases", cases)
        ]
        return self._extend(self._family.cases, added)

    def unit(self, unit: TimeUnit | str, /) -> Self:
        return self._set(time_unit=unit_symbol(unit))

    def min_time(self, seconds: float, /) -> Self:
        """Measure for at least this long in each repetition."""
        return self._set(min_time=checks.amount("min_time", seconds))

    def max_time(self, seconds: float, /) -> Self:
        """Cap a repetition's wall time in the loop, pauses included. It never shortens a fixed count."""
        return self._set(max_time=checks.amount("max_time", seconds))

    def min_warmup_time(self, seconds: float, /) -> Self:
        return self._set(min_warmup_time=checks.amount("min_warmup_time", seconds, allow_zero=True))

    def warmup(self, passes: int, max_time: float | None = None) -> Self:
        """Warm up for this many passes, or for `max_time` seconds of wall time if that comes first."""
        cap = math.inf if max_time is None else checks.amount("max_time", max_time)
        return self._set(warmup_passes=checks.integer("passes", passes, least=1), warmup_max_time=cap)

    def iterations(self, count: int, /) -> Self:
        """Run exactly this many iterations on each thread."""
        return self._set(iterations=checks.integer("iterations", count, 1, checks.MAX_ITERATIONS))

    def repetitions(self, count: int, /) -> Self:
        return self._set(repetitions=checks.integer("repetitions", count, 1, checks.MAX_INSTANCES))

    def stop(self, /, rule: str | StopRule, **settings: float) -> Self:
        """Say when to stop: "min_time", "precision", "stdrel", "samples" or a `StopRule`."""
        return self._set(stop_rule=make_rule(rule, **settings))

    def disable_gc(self) -> Self:
        """Turn the garbage collector off inside the loop."""
        return self._set(disable_gc=True)

    def distributed(self) -> Self:
        """Run on every rank of a torchrun or MPI job. The time is the slowest rank's."""
        return self._set(distributed=True)

    def device(self, index: int, /) -> Self:
        """Run with this GPU as the current device."""
        return self._set(device=checks.integer("a device's index", index, least=0))

    def report_aggregates_only(self, value: bool = True) -> Self:
        return self._set(aggregates_only=(bool(value), bool(value)))

    def display_aggregates_only(self, value: bool = True) -> Self:
        _, in_file = self._family.aggregates_only or (False, False)
        return self._set(aggregates_only=(bool(value), in_file))

    def measure_process_cpu_time(self) -> Self:
        return self._set(process_cpu_time=True)

    def use_real_time(self) -> Self:
        return self._use_clock("real_time")

    def use_manual_time(self) -> Self:
        """Report the seconds that the body passes to `state.set_iteration_time`."""
        return self._use_clock("manual_time")

    def use_cuda_time(
        self,
        cache: str = "warm",
        stream: StreamLike | int | None = None,
        block: bool = True,
        clock: str = "auto",
    ) -> Self:
        """Report the time that the body's work occupies the GPU, by events behind a blocking kernel."""
        return self._use_clock("cuda_time", gpu_options(cache, stream, block, clock))

    def use_kernel_time(self, cache: str = "warm") -> Self:
        """Report the time during which the GPU was busy with the body's kernels and copies, by CUPTI."""
        return self._use_clock("kernel_time", gpu_options(cache))

    def complexity(self, complexity: BigO | Curve = BigO.oAuto) -> Self:
        """Fit the times to a curve in `state.complexity_n`."""
        if complexity is BigO.oLambda or not (isinstance(complexity, BigO) or callable(complexity)):
            raise TypeError(f"complexity takes a curve such as oN, or a function of N, not {complexity!r}")
        return self._set(complexity=complexity)

    def compute_statistics(
        self,
        name: str,
        fn: Callable[[list[float]], SupportsFloat],
        unit: StatisticUnit = StatisticUnit.kTime,
    ) -> Self:
        """Add a row with `fn` of the repetitions' values. A built-in statistic's name replaces that one."""
        checks.function("a statistic", fn)
        if checks.text("a statistic's name", name) in ("", "BigO", "RMS"):
            raise ValueError(f"a statistic cannot be named {name!r}")
        return self._set(statistics=[*self._family.statistics, Statistic(name, fn, StatisticUnit(unit))])

    def threads(self, count: int, /) -> Self:
        return self._add_thread_counts([count])

    def thread_range(self, least: int, most: int, /) -> Self:
        """Add both thread counts, and the powers of two between them."""
        return self._add_thread_counts(create_range(least, most, 2))

    def dense_thread_range(self, least: int, most: int, /, stride: int = 1) -> Self:
        return self._add_thread_counts(dict.fromkeys([*create_dense_range(least, most, stride), most]))

    def thread_per_cpu(self) -> Self:
        return self.threads(os.cpu_count() or 1)

    def thread_runner(self, factory: Callable[[int], ThreadRunner], /) -> Self:
        """Run the threads with `factory(count).run_threads(function)`."""
        checks.function("the thread runner's factory", factory)
        return self._set(thread_runner=factory)

    def setup(self, function: Body, /) -> Self:
        """Call `function(state)` once before every run."""
        checks.function("setup", function)
        return self._set(setup=function)

    def teardown(self, function: Body, /) -> Self:
        checks.function("teardown", function)
        return self._set(teardown=function)

    def _add_arguments(self, tuples: list[tuple[int, ...]]) -> Self:
        known = self._family.arguments
        if known and len(known[0]) != len(tuples[0]):
            raise ValueError(f"every instance needs {len(known[0])} argument(s), like the first: {tuples[0]}")
        return self._extend(known, tuples)

    def _add_thread_counts(self, counts: Iterable[int]) -> Self:
        added = [checks.integer("a thread count", count, 1, _MAX_THREADS) for count in counts]
        return self._extend(self._family.thread_counts, added)

    def _use_clock(self, clock: str, gpu: GpuOptions | None = None) -> Self:
        if self._family.clock not in ("", clock):
            raise ValueError(
                f"use_{clock} conflicts with use_{self._family.clock}; a benchmark has one clock"
            )
        return self._set(clock=clock, gpu=gpu)

    # Both undo a change that is refused, since in a notebook the family outlives the exception.

    def _set(self, **changes: object) -> Self:
        before = {field: getattr(self._family, field) for field in changes}
        self._family.update(changes)
        try:
            self._family.check()
        except ValueError:
            self._family.update(before)
            raise
        return self

    def _extend(self, known: list[Any], added: list[Any]) -> Self:
        known += added
        try:
            self._family.check()
        except ValueError:
            del known[-len(added) :]
            raise
        return self


OPTION_NAMES = [name for name in vars(Benchmark) if not name.startswith("_")]


def unknown_option(name: str) -> AttributeError:
    return AttributeError(f"there is no option {name!r}{checks.suggestion(name, OPTION_NAMES)}")
