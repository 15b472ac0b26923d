"""Opens the display and the file that the flags ask for, and closes them."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lapmark.definition.instance import Instance
from lapmark.reporters.base import Reporter
from lapmark.reporters.output import FileOutput, Output
from lapmark.reporters.text import printable
from lapmark.runner.settings import Settings, UsageError


class Reporters(NamedTuple):
    display: Reporter | None = None
    file: Reporter | None = None


class Listeners(NamedTuple):
    display: Reporter
    files: list[Reporter]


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


@contextlib.contextmanager
def opened(settings: Settings, own: Reporters, preamble: str, failures: list[str]) -> Iterator[Listeners]:
    """The user's `own` display replaces the built-in one. Adds to `failures` at the end."""
    outputs: list[Output] = []
    display, files = own.display, [own.file] if own.file else []
    tabular = settings.counters_tabular
    if settings.out:
        try:
            outputs.append(FileOutput(settings.out))
        except OSError as error:
            raise UsageError(f"cannot write to {settings.out}: {error.strerror}") from None
        if settings.out_format == "console":
            outputs[-1].write(preamble)
        files.append(reporter_for(settings.out_format, outputs[-1], tabular=tabular))
    if not display:
        outputs.append(Output(sys.stdout))
        if settings.format != "json":
            print(preamble, end="", file=sys.stderr)
        display = reporter_for(
            settings.format, outputs[-1], colour=wants_colour(settings.color), tabular=tabular
        )
    try:
        yield Listeners(display, files)
    finally:
        for output in outputs:
            output.close()
            if output.error and not isinstance(output.error, BrokenPipeError):
                failures.append(f"writing to {output.name} failed: {output.error.strerror}")


def list_names(instances: Sequence[Instance]) -> None:
    Output(sys.stdout).write("".join([printable(instance.name) + "\n" for instance in instances]))
