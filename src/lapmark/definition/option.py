"""`@option.X(...)`: the decorator form of each method of `Benchmark`. Options apply top to bottom."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Concatenate, ParamSpec

from lapmark.definition.benchmark import Benchmark, unknown_option
from lapmark.definition.registration import Decorator, Option, missing_parentheses, registered_below

_Values = ParamSpec("_Values")


def _decorator(method: Callable[Concatenate[Benchmark, _Values], Benchmark]) -> Callable[_Values, Decorator]:
    def make(*values: _Values.args, **named: _Values.kwargs) -> Decorator:
        caller = sys._getframe(1)
        source = f'option.{method.__name__} at "{caller.f_code.co_filename}", line {caller.f_lineno}'
        option = Option(lambda benchmark: method(benchmark, *values, **named), source)
        if values and registered_below(values[0], caller):
            raise missing_parentheses(option)
        return Decorator(option)

    return functools.update_wrapper(make, method, assigned=("__name__", "__doc__"))


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        raise unknown_option(name)


name = _decorator(Benchmark.name)
apply = _decorator(Benchmark.apply)
arg = _decorator(Benchmark.arg)
args = _decorator(Benchmark.args)
arg_pair = _decorator(Benchmark.arg_pair)
range = _decorator(Benchmark.range)
dense_range = _decorator(Benchmark.dense_range)
ranges = _decorator(Benchmark.ranges)
range_pair = _decorator(Benchmark.range_pair)
args_product = _decorator(Benchmark.args_product)
range_multiplier = _decorator(Benchmark.range_multiplier)
arg_name = _decorator(Benchmark.arg_name)
arg_names = _decorator(Benchmark.arg_names)
params = _decorator(Benchmark.params)
cases = _decorator(Benchmark.cases)
unit = _decorator(Benchmark.unit)
min_time = _decorator(Benchmark.min_time)
max_time = _decorator(Benchmark.max_time)
min_warmup_time = _decorator(Benchmark.min_warmup_time)
warmup = _decorator(Benchmark.warmup)
iterations = _decorator(Benchmark.iterations)
repetitions = _decorator(Benchmark.repetitions)
stop = _decorator(Benchmark.stop)
disable_gc = _decorator(Benchmark.disable_gc)
distributed = _decorator(Benchmark.distributed)
device = _decorator(Benchmark.device)
report_aggregates_only = _decorator(Benchmark.report_aggregates_only)
display_aggregates_only = _decorator(Benchmark.display_aggregates_only)
measure_process_cpu_time = _decorator(Benchmark.measure_process_cpu_time)
use_real_time = _decorator(Benchmark.use_real_time)
use_manual_time = _decorator(Benchmark.use_manual_time)
use_cuda_time = _decorator(Benchmark.use_cuda_time)
use_kernel_time = _decorator(Benchmark.use_kernel_time)
complexity = _decorator(Benchmark.complexity)
compute_statistics = _decorator(Benchmark.compute_statistics)
threads = _decorator(Benchmark.threads)
thread_range = _decorator(Benchmark.thread_range)
dense_thread_range = _decorator(Benchmark.dense_thread_range)
thread_per_cpu = _decorator(Benchmark.thread_per_cpu)
thread_runner = _decorator(Benchmark.thread_runner)
setup = _decorator(Benchmark.setup)
teardown = _decorator(Benchmark.teardown)
