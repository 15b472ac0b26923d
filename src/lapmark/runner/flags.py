"""Settings from the command line and the environment."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from lapmark.definition.checks import suggestion
from lapmark.definition.params import spell
from lapmark.definition.stop_rules import RULES
from lapmark.reporters.output import say
from lapmark.results.units import PER_SECOND, TimeUnit, unit_symbol
from lapmark.runner import flag_values as read
from lapmark.runner.settings import Settings, UsageError

_PREFIX = "--benchmark_"
FORMATS = ("console", "json", "csv", "markdown")


class Flag(NamedTuple):
    read: Callable[[str], Any]
    # How `--help` shows the value; empty for a switch, which may be given bare.
    value: str
    help: str


def _switch(help: str) -> Flag:
    return Flag(read.boolean, "", help)


def _choice(choices: Sequence[str], help: str) -> Flag:
    return Flag(read.one_of(*choices), "|".join(choices), help)


FLAGS = {
    "list_tests": _switch("Print the selected names and run nothing."),
    "filter": Flag(str, "REGEX", "Run the names that match; with a leading -, those that do not."),
    "param": Flag(read.param, "NAME=V1,V2", "Narrow or replace the values of a parameter. May be repeated."),
    "min_time": Flag(read.time_or_count, "TIME|Nx", "Measure for this long (default 0.5s), or N iterations."),
    "max_time": Flag(
        read.positive_seconds, "TIME", "Cap a repetition's wall time: 5s, or 10 times min_time."
    ),
    "min_warmup_time": Flag(read.seconds, "TIME", "Warm up for this long."),
    "repetitions": Flag(read.whole_number(1), "N", "Measure each instance N times, and add statistics."),
    "stop": _choice(list(RULES), "When to stop. Default: precision on the GPU, min_time elsewhere."),
    "cache": _choice(("warm", "cold"), "The state of the GPU's L2 cache, for every GPU-timed benchmark."),
    "dry_run": _switch("Run each body once, with no blocking kernel, cache flush or CUPTI."),
    "enable_random_interleaving": _switch("Shuffle the repetitions of all instances."),
    "report_aggregates_only": _switch("Leave repetitions out of the display and the file."),
    "display_aggregates_only": _switch("Leave repetitions out of the display."),
    "format": _choice(FORMATS, "The format of standard output."),
    "out": Flag(str, "FILE", "Write the results to this file too."),
    "out_format": _choice(FORMATS, "The format of that file (default json)."),
    "color": Flag(read.colour, "auto|true|false", "Colour the console; auto heeds NO_COLOR."),
    "counters_tabular": _switch("Give each counter a column."),
    "context": Flag(read.context, "KEY=VALUE,...", "Add entries to the report's context. May be repeated."),
    "time_unit": _choice(list(PER_SECOND), "The unit of benchmarks that set none (default ns)."),
    "perf_counters": Flag(read.perf_events, "EVENT,...", "Count Linux perf events, such as cycles."),
    "memory": _switch("Measure allocations and peak memory in an extra run."),
    "profile": Flag(str, "DIR", "Write a cProfile file per instance, from an extra run."),
    "kernels": _switch("List each benchmark's GPU kernels, from an extra run."),
    "gpu_counters": Flag(
        read.gpu_counters, "NAME,...", "Sample GPU counters, such as DRAM bytes, in an extra run."
    ),
    "trace": Flag(str, "FILE", "Write regions, kernels and counters as a Chrome trace."),
    "timeout": Flag(read.positive_seconds, "TIME", "Give up on an instance after this long."),
    "isolation": _choice(
        ("none", "crash", "each"), "Measure here, in a worker that is replaced after a crash, or in one each."
    ),
    "resume": _switch("Keep the good rows of the --benchmark_out file, and run the rest."),
    "devices": Flag(read.devices, "I,J,...|all", "Share the GPU benchmarks out among these devices."),
    "shard": Flag(read.shard, "I/N", "Run every Nth instance, starting with the Ith (from 0)."),
    "v": Flag(read.whole_number(0), "N", "From 2, log each run on standard error."),
}


def spelling(name: str) -> str:
    return "--v" if name == "v" else _PREFIX + name


def usage(program: str) -> str:
    lines = [f"usage: {program} [FLAG...]", ""]
    for name, flag in FLAGS.items():
        lines += [f"  {spelling(name)}{'=' if flag.value else ''}{flag.value}", f"      {flag.help}"]
    lines += ["", "A variable of the same name in capitals, such as BENCHMARK_FILTER, sets a flag's default."]
    return "\n".join(lines)


def _store(values: dict[str, Any], name: str, text: str) -> None:
    value = FLAGS[name].read(text)
    if name == "context":
        value |= values.get(name, {})  # The first value of a key wins.
    elif name == "param":
        value = values.get(name, {}) | value
    elif name == "min_time" and text[-1:].isdigit():
        say(f"{spelling(name)}={text} has no unit; taking it as {text}s")
    values[name] = value


def parse(arguments: Sequence[str], environment: Mapping[str, str]) -> tuple[Settings, list[str]]:
    """The settings, and the arguments that belong to some other program."""
    values: dict[str, Any] = {}
    for name in FLAGS:
        variable = spelling(name)[2:].upper()
        try:
            if variable in environment:
                _store(values, name, environment[variable])
        except ValueError as error:
            say(f"ignoring {variable}={environment[variable]!r}: {error}")
    names = {spelling(name): name for name in FLAGS}
    others = []
    for argument in arguments:
        given, has_value, text = argument.partition("=")
        name = names.get(given, "")
        if not name and given.lstrip("-").startswith(("benchmark_", "benchmark-")) and given.startswith("-"):
            raise UsageError(f"there is no flag {given}{suggestion(given, list(names))}")
        if not name or (name == "v" and not text.isdigit()):
            others.append(argument)
            continue
        if FLAGS[name].value and not has_value:
            raise UsageError(f"{given} needs a value, after an equals sign: {given}={FLAGS[name].value}")
        try:
            _store(values, name, text)
        except ValueError as error:
            raise UsageError(f"bad value in {argument}: {error}") from None
    return Settings(**values), others


def from_keywords(keywords: Mapping[str, object]) -> Settings:
    """Settings from Python values, under the flags' names and with their checks."""
    arguments = []
    for name, value in keywords.items():
        if isinstance(value, Mapping):
            texts = [
                f"{key}={_as_text(item if isinstance(item, list | tuple) else [item])}"
                for key, item in value.items()
            ]
        elif name == "min_time" and isinstance(value, int | float):
            texts = [f"{value}s"]
        else:
            texts = [] if value is None else [_as_text(value)]
        arguments += [f"{spelling(name)}={text}" for text in texts]
    return parse(arguments, {})[0]


def _as_text(value: object) -> str:
    if isinstance(value, list | tuple):
        return ",".join(map(spell, value))
    return unit_symbol(value) if isinstance(value, TimeUnit) else str(value)
