"""Google Benchmark's global functions, and the process-wide state that they share."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
import os
import sys
from collections.abc import Callable, Iterator, Sequence

from lapmark._version import __version__
from lapmark.definition import checks, registry
from lapmark.reporters.base import Reporter
from lapmark.reporters.output import say
from lapmark.results.units import PER_SECOND, TimeUnit, unit_symbol
from lapmark.runner import flag_values, flags, outputs
from lapmark.runner.absl_support import initialise_absl
from lapmark.runner.instruments import Managers
from lapmark.runner.interrupts import Interrupts, ending_the_process
from lapmark.runner.isolation import policy
from lapmark.runner.outputs import Reporters
from lapmark.runner.selection import NothingSelected
from lapmark.runner.settings import Settings, UsageError
from lapmark.runner.suite import Verdict, run_here
from lapmark.timing.managers import MemoryManager, ProfilerManager


@dataclasses.dataclass
class Program:
    executable: str = ""
    # None until the flags or the environment have been read.
    settings: Settings | None = None
    time_unit: str = "ns"
    context: dict[str, str] = dataclasses.field(default_factory=dict)
    managers: Managers = dataclasses.field(default_factory=Managers)
    # Set by `lapmark run`, which takes over a script's call of `main` or `run_benchmarks`.
    host: Callable[[], None] | None = None

    def current_settings(self) -> Settings:
        if self.settings is None:
            self.settings, _ = flags.parse([], os.environ)
        return self.settings

    def _completed(self, settings: Settings) -> Settings:
        outputs.check(settings)
        return dataclasses.replace(
            settings,
            context={**settings.context, **self.context},
            time_unit=settings.time_unit or self.time_unit,
        )

    def run_in_process(self, settings: Settings, own: Reporters, caller: str) -> Verdict:
        """For a caller that is no script: it cannot be started again, and its signals are its own."""
        policy.refuse_workers(settings, caller)
        settings, executable = self._completed(settings), self.executable or sys.argv[0]
        return run_here(registry.families(), settings, executable, own, self.managers, Interrupts())

    def run(self, settings: Settings, own: Reporters, *, is_loaded: bool = True) -> Verdict:
        """Unless `is_loaded`, this process has not imported the benchmarks, and leaves that to workers."""
        if policy.is_interactive():
            return self.run_in_process(settings, own, "a notebook or a prompt")
        settings, executable = self._completed(settings), self.executable or sys.argv[0]
        families, call = registry.families(), next(_calls)
        if assignment := policy.assignment():
            from lapmark.runner.isolation.worker import serve

            return serve(assignment, call, families, settings, executable, self.managers)
        settings = policy.settled(settings, families)
        with ending_the_process() as interrupts:
            if settings.isolation == "none":
                return run_here(families, settings, executable, own, self.managers, interrupts)
            from lapmark.runner.isolation.pool import run_in_workers

            return run_in_workers(settings, call, is_loaded, own, interrupts)


program = Program()
# A worker runs the script again, and must know which of its suites it is there for.
_calls = itertools.count()


@contextlib.contextmanager
def exit_on_usage_error() -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        say(f"error: {error}")
        raise SystemExit(2) from None


def _warn_that_host_ignores(what: str) -> None:
    say(f"warning: lapmark run ignores the {what} that {sys.argv[0]} passes; run it with python")


def initialize(argv: Sequence[str]) -> list[str]:
    """Read the flags, and return the arguments that are not ours, `argv[0]` included."""
    with exit_on_usage_error():
        settings, others = flags.parse(argv[1:], os.environ)
    if "--help" in others:
        print(flags.usage(argv[0]))
        raise SystemExit(0)
    if program.host and any(argument.startswith("--benchmark_") for argument in argv[1:]):
        _warn_that_host_ignores("flags")
    if not program.host:
        earlier_filter = program.settings.filter if program.settings else ""
        program.executable = argv[0] if argv else ""
        program.settings = dataclasses.replace(settings, filter=settings.filter or earlier_filter)
    return [*argv[:1], *others]


def report_unrecognized_arguments(argv: Sequence[str]) -> bool:
    """Complain of each argument that `initialize` returned, and say whether there were any."""
    for argument in argv[1:]:
        say(f"{argv[0]}: error: unrecognized argument {argument}")
    return len(argv) > 1


def run_benchmarks(
    display_reporter: Reporter | None = None, file_reporter: Reporter | None = None, filter: str | None = None
) -> int:
    """Run the selected benchmarks, and return how many instances those were."""
    if program.host:
        if display_reporter or file_reporter or filter:
            _warn_that_host_ignores("reporters and filter")
        program.host()
        return 0
    settings = program.current_settings()
    if filter is not None:
        settings = dataclasses.replace(settings, filter=filter)
    with exit_on_usage_error():
        try:
            return program.run(settings, Reporters(display_reporter, file_reporter)).instances
        except NothingSelected as error:
            say(str(error))
            return 0


def main(argv: Sequence[str] | None = None) -> None:
    """Run as a command. Exits with 1 after an error row or a failed write, and with 2 for a bad flag."""
    others = initialize(argv or sys.argv)
    if program.host:
        program.host()
        return
    with exit_on_usage_error():
        initialise_absl(others)
        if program.run(program.current_settings(), Reporters()).failed:
            raise SystemExit(1)


def add_custom_context(key: str, value: str) -> None:
    """Add an entry to the report's context. The first value of a key wins."""
    flag_values.context_key(checks.text("a context key", key))
    checks.text("a context value", value)
    from_flags = program.settings.context if program.settings else {}
    if program.context.setdefault(key, from_flags.get(key, value)) != value:
        say(f"warning: the context key {key!r} is set already, and keeps its value")


def register_memory_manager(manager: MemoryManager | None) -> None:
    program.managers = program.managers._replace(memory=manager)


def register_profiler_manager(manager: ProfilerManager | None) -> None:
    program.managers = program.managers._replace(profiler=manager)


def get_benchmark_filter() -> str:
    return program.current_settings().filter


def set_benchmark_filter(filter: str) -> None:
    program.settings = dataclasses.replace(program.current_settings(), filter=checks.text("a filter", filter))


def get_default_time_unit() -> TimeUnit:
    return TimeUnit(list(PER_SECOND).index(program.current_settings().time_unit or program.time_unit))


def set_default_time_unit(unit: TimeUnit | str) -> None:
    """The unit of benchmarks that set none, unless the flag gives one."""
    program.time_unit = unit_symbol(unit)


def get_benchmark_verbosity() -> int:
    return program.current_settings().v


def get_benchmark_version() -> str:
    return __version__


def shutdown() -> None:
    """Forget the flags, the custom context and the managers."""
    vars(program).update(vars(Program(host=program.host)))
