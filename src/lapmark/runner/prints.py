"""What bodies print must spoil neither a report on standard output nor their own rows."""

from __future__ import annotations

import contextlib
import os
import select
import stat
import sys
from collections.abc import Iterator
from typing import TextIO

from lapmark.reporters.output import silence
from lapmark.runner.settings import Settings


def need_diverting(settings: Settings) -> bool:
    return settings.format in ("json", "csv")


def flush_prints(stream: TextIO) -> None:
    """Those of Python, and those that wait in C's own buffer."""
    import ctypes

    try:
        stream.flush()
    except OSError:
        silence(stream)
    (ctypes.CDLL("ucrtbase") if sys.platform == "win32" else ctypes.CDLL(None)).fflush(None)


def is_pipe(stream: TextIO) -> bool:
    try:
        return stat.S_ISFIFO(os.fstat(stream.fileno()).st_mode)
    except (OSError, ValueError, AttributeError):
        return False


class Pipes:
    """Once the reader of standard output or error has left, a print would fail the body that makes it."""

    def __init__(self) -> None:
        streams = (sys.stdout, sys.stderr) if sys.platform != "win32" else ()
        self._open = {stream.fileno(): stream for stream in streams if is_pipe(stream)}
        if self._open:
            self._poll = select.poll()
            for descriptor in self._open:
                self._poll.register(descriptor, 0)  # Errors only.

    def silence_closed(self) -> None:
        for descriptor, _ in self._poll.poll(0) if self._open else ():
            self._poll.unregister(descriptor)
            silence(self._open.pop(descriptor))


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
        with open(os.dup(1), "w", encoding=stdout.encoding, errors=stdout.errors) as report:
            flush_prints(stdout)
            os.dup2(2, 1)
            try:
                yield report
            finally:
                flush_prints(stdout)
                os.dup2(report.fileno(), 1)
