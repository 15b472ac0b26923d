"""Where a report goes. An output that fails goes quiet, so that the others and the run go on."""

from __future__ import annotations

import contextlib
import os
import sys
from typing import TextIO

from lapmark.reporters.whole_file import WholeFile


def silence(stream: TextIO) -> None:
    """Send a broken stream nowhere, or every later print would fail, and so would Python's flush at exit."""
    with contextlib.suppress(OSError, ValueError), open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())


class Output:
    """A stream, which can only be appended to."""

    can_rewrite = False

    def __init__(self, stream: TextIO, name: str = "standard output") -> None:
        self.name = name
        self.error: OSError | None = None
        self._stream = stream
        self._ending = ""

    @property
    def failure(self) -> str:
        """What to tell the user, if anything. A reader that has left is no failure."""
        if not self.error or isinstance(self.error, BrokenPipeError):
            return ""
        return f"writing to {self.name} failed: {self.error.strerror}"

    def write(self, text: str, ending: str = "") -> None:
        """Add `text`. `ending` is what would complete the report if nothing more were written."""
        self._ending = ending
        if self.error is None:
            try:
                self._append(text)
            except OSError as error:
                self.error = error

    def rewrite(self, text: str, ending: str = "") -> None:
        """Replace all that was written. Only if `can_rewrite`."""
        raise NotImplementedError

    def close(self) -> None:
        self.write(self._ending)

    def _append(self, text: str) -> None:
        try:
            try:
                self._stream.write(text)
            except UnicodeEncodeError:
                self._stream.write(text.encode("ascii", "backslashreplace").decode())
            self._stream.flush()
        except OSError:
            silence(self._stream)
            raise


def say(line: str) -> None:
    """Print on standard error, whose reader may have left."""
    Output(sys.stderr).write(line + "\n")


def is_stream(path: str) -> bool:
    """Whether `path` is a pipe, a device, or a name for a file that is open already."""
    is_descriptor = os.path.abspath(path).startswith(("/dev/std", "/dev/fd/", "/proc/"))
    return is_descriptor or (os.path.exists(path) and not os.path.isfile(path))


class FileOutput(Output):
    """A file that is complete after every write: its ending is written each time, and then over."""

    def __init__(self, path: str) -> None:
        self.name = path
        self.error = None
        self._ending = ""
        self._position = 0
        self._file = None if is_stream(path) else WholeFile(path)
        self.can_rewrite = self._file is not None
        if not self._file:
            self._stream = open(path, "a", encoding="utf-8", errors="backslashreplace", newline="")  # noqa: SIM115

    def rewrite(self, text: str, ending: str = "") -> None:
        self._position = 0
        self.write(text, ending)

    def close(self) -> None:
        try:
            if self._file:
                self._file.close()
            else:
                super().close()
                self._stream.close()
        except OSError as error:
            self.error = self.error or error

    def _append(self, text: str) -> None:
        if not self._file:
            return super()._append(text)
        data = text.encode("utf-8", "backslashreplace")
        self._file.replace_from(self._position, data + self._ending.encode())
        self._position += len(data)
