"""Keeps what bodies print out of a report on standard output that a program will read."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Iterator
from typing import TextIO

from lapmark.reporters.output import Output
from lapmark.runner.settings import Settings


def is_needed(settings: Settings) -> bool:
    return settings.format in ("json", "csv")


def flush_prints(stream: TextIO) -> None:
    """Those of Python, and those that wait in C's own buffer."""
    import ctypes

    Output(stream).write("")
    (ctypes.CDLL("ucrtbase") if sys.platform == "win32" else ctypes.CDLL(None)).fflush(None)


def _is_descriptor_one(stream: TextIO) -> bool:
    try:
        return stream.fileno() == 1
    except (OSError, ValueError, AttributeError):
        return False


@contextlib.contextmanager
def diverted() -> Iterator[TextIO]:
    """Sends standard output to standard error, and gives the only stream that still leads to the former."""
    stdout = sys.stdout
    with contextlib.redirect_stdout(sys.stderr):
        if not _is_descriptor_one(stdout):
            yield stdout
            return
        flush_prints(stdout)
        with open(os.dup(1), "w", encoding=stdout.encoding, errors=stdout.errors) as report:
            os.dup2(2, 1)
            try:
                yield report
            finally:
                flush_prints(stdout)
                os.dup2(report.fileno(), 1)
