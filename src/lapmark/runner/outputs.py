"""Opens the display and the file that the flags ask for, and closes them."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from lapmark.definition.instance import Instance
from lapmark.reporters.base import Reporter
from lapmark.reporters.output import FileOutput, Output, is_stream, say
from lapmark.reporters.text import printable
from lapmark.runner import prints
from lapmark.runner.settings import Settings, UsageError

if TYPE_CHECKING:
    from lapmark.runner.record import Record


class Reporters(NamedTuple):
    display: Reporter | None = None
    file: Reporter | None = None


class Listeners(NamedTuple):
    display: Reporter
    files: list[Reporter]
    record: Record | None
    # Gets every repetition, hidden ones too.
    trace: Reporter | None


def wants_colour(setting: bool | None) -> bool:
    if setting is not None:
        return setting
    return sys.stdout.isatty() and os.environ.get("TERM", "dumb") != "dumb" and not os.environ.get("NO_COLOR")


def reporter_for(format: str, output: Output, *, colour: bool = False, tabular: bool = False) -> Reporter:
    if format == "json":
        from lapmark.reporters.json_reporter import JsonReporter

        return JsonReporter(output)
    if format == "csv":
        from lapmark.reporters.csv_reporter import CsvReporter

        return CsvReporter(output)
    if format == "markdown":
        from lapmark.reporters.markdown import MarkdownReporter

        return MarkdownReporter(output)
    from lapmark.reporters.console import ConsoleReporter

    return ConsoleReporter(output, colour=colour, tabular=tabular)


def check(settings: Settings) -> None:
    """Refuse, before any worker starts, files that cannot serve."""
    if settings.trace and os.path.realpath(settings.trace) == os.path.realpath(settings.out or os.devnull):
        raise UsageError("--benchmark_trace and --benchmark_out name the same file")
    if settings.resume and (not settings.out or settings.out_format != "json" or is_stream(settings.out)):
        raise UsageError(
            "--benchmark_resume needs the JSON file of the earlier run; add --benchmark_out=FILE"
        )


def open_file(path: str) -> FileOutput:
    try:
        return FileOutput(path)
    except OSError as error:
        raise UsageError(f"cannot write to {path}: {error.strerror}") from None


@contextlib.contextmanager
def opened(settings: Settings, own: Reporters, preamble: str, failures: list[str]) -> Iterator[Listeners]:
    """The user's `own` display replaces the built-in one. Adds to `failures` at the end."""

    def close(output: Output) -> None:
        output.close()
        if output.failure:
            failures.append(output.failure)

    display, files, record = own.display, [own.file] if own.file else [], None
    tabular = settings.counters_tabular
    with contextlib.ExitStack() as stack:
        trace = None
        if settings.trace:
            from lapmark.reporters.trace import TraceReporter

            stack.callback(close, trace_file := open_file(settings.trace))
            trace = TraceReporter(trace_file)
        if settings.out:
            stack.callback(close, file := open_file(settings.out))
            if settings.out_format == "json":
                from lapmark.runner.record import Record

                record = Record(file)
            else:
                file.write(preamble if settings.out_format == "console" else "")
                files.append(reporter_for(settings.out_format, file, tabular=tabular))
        if not display:
            stream = stack.enter_context(prints.diverted()) if prints.need_diverting(settings) else sys.stdout
            stack.callback(close, output := Output(stream))
            if settings.format != "json":
                Output(sys.stderr).write(preamble)
            display = reporter_for(
                settings.format, output, colour=wants_colour(settings.color), tabular=tabular
            )
        yield Listeners(display, files, record, trace)


def list_names(instances: Sequence[Instance]) -> bool:
    """False if that failed."""
    output = Output(sys.stdout)
    output.write("".join([printable(instance.name) + "\n" for instance in instances]))
    if output.failure:
        say(f"error: {output.failure}")
    return not output.failure
