"""Google Benchmark for Python, with GPU timing that is right by default."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

from lapmark._version import __version__
from lapmark.definition import option
from lapmark.definition.arguments import create_dense_range, create_range
from lapmark.definition.benchmark import Benchmark
from lapmark.definition.fixture import Fixture
from lapmark.definition.registration import (
    BENCHMARK,
    BENCHMARK_CAPTURE,
    BENCHMARK_F,
    BENCHMARK_TEMPLATE,
    register,
    register_benchmark,
)
from lapmark.definition.registry import clear_registered_benchmarks
from lapmark.definition.stop_rules import StopRule
from lapmark.reporters.base import Context, Reporter
from lapmark.results.complexity import BigO
from lapmark.results.counters import Counter
from lapmark.results.rows import Note, Row
from lapmark.results.samples import Samples
from lapmark.results.units import StatisticUnit, TimeUnit
from lapmark.runner.program import (
    add_custom_context,
    get_benchmark_filter,
    get_benchmark_verbosity,
    get_benchmark_version,
    get_default_time_unit,
    initialize,
    main,
    register_memory_manager,
    register_profiler_manager,
    report_unrecognized_arguments,
    run_benchmarks,
    set_benchmark_filter,
    set_default_time_unit,
    shutdown,
)
from lapmark.timing.managers import MemoryManager, MemoryResult, ProfilerManager
from lapmark.timing.state import State

kNanosecond = TimeUnit.kNanosecond
kMicrosecond = TimeUnit.kMicrosecond
kMillisecond = TimeUnit.kMillisecond
kSecond = TimeUnit.kSecond
kTime = StatisticUnit.kTime
kPercentage = StatisticUnit.kPercentage
oNone = BigO.oNone
o1 = BigO.o1
oN = BigO.oN
oNSquared = BigO.oNSquared
oNCubed = BigO.oNCubed
oLogN = BigO.oLogN
oNLogN = BigO.oNLogN
oAuto = BigO.oAuto
oLambda = BigO.oLambda

# Imported on first use, so that a script which needs none of them starts sooner.
_LAZY = {
    "Regions": "lapmark.runner.regions",
    "Results": "lapmark.results.table",
    "Timing": "lapmark.runner.measure",
    "load": "lapmark.results.reading",
    "measure": "lapmark.runner.measure",
    "run": "lapmark.runner.in_process",
}

if TYPE_CHECKING:
    from lapmark import cuda
    from lapmark.results.reading import load
    from lapmark.results.table import Results
    from lapmark.runner.in_process import run
    from lapmark.runner.measure import Timing, measure
    from lapmark.runner.regions import Regions
else:

    def __getattr__(name: str) -> object:
        if name == "cuda":
            return importlib.import_module("lapmark.cuda")
        if name not in _LAZY:
            raise AttributeError(f"module 'lapmark' has no attribute {name!r}")
        value = globals()[name] = getattr(importlib.import_module(_LAZY[name]), name)
        return value

    def __dir__() -> list[str]:
        return __all__


__all__ = [
    "BENCHMARK",
    "BENCHMARK_CAPTURE",
    "BENCHMARK_F",
    "BENCHMARK_TEMPLATE",
    "Benchmark",
    "BigO",
    "Context",
    "Counter",
    "Fixture",
    "MemoryManager",
    "MemoryResult",
    "Note",
    "ProfilerManager",
    "Regions",
    "Reporter",
    "Results",
    "Row",
    "Samples",
    "State",
    "StatisticUnit",
    "StopRule",
    "TimeUnit",
    "Timing",
    "__version__",
    "add_custom_context",
    "clear_registered_benchmarks",
    "create_dense_range",
    "create_range",
    "cuda",
    "get_benchmark_filter",
    "get_benchmark_verbosity",
    "get_benchmark_version",
    "get_default_time_unit",
    "initialize",
    "kMicrosecond",
    "kMillisecond",
    "kNanosecond",
    "kPercentage",
    "kSecond",
    "kTime",
    "load",
    "main",
    "measure",
    "o1",
    "oAuto",
    "oLambda",
    "oLogN",
    "oN",
    "oNCubed",
    "oNLogN",
    "oNSquared",
    "oNone",
    "option",
    "register",
    "register_benchmark",
    "register_memory_manager",
    "register_profiler_manager",
    "report_unrecognized_arguments",
    "run",
    "run_benchmarks",
    "set_benchmark_filter",
    "set_default_time_unit",
    "shutdown",
]
