"""Where a report goes. An output that fails goes quiet, so that the others and the run go on."""

from __future__ import annotations

import os
import stat
import sys
from typing import TextIO


class Output:
    """A stream, which can only be appended to."""

    can_rewrite = False

    def __init__(self, stream: TextIO, name: str = "standard output") -> None:
        self.name = name
        self.error: OSError | None = None
        self._stream = stream
        self._ending = ""

    def write(self, text: str, ending: str = "") -> None:
        """Add `text`. `ending` is what would complete the report if nothing more were written."""
        self._ending = ending
        if self.error is None:
            try:
                self._append(text)
            except OSError as error:
                self.error = error

    def rewrite(self, text: str) -> None:
        """Replace all that was written. Only if `can_rewrite`."""
        raise NotImplementedError

    def close(self) -> None:
        self.write(self._ending)

    def _append(self, text: str) -> None:
        try:
            self._stream.write(text)
        except UnicodeEncodeError:
            self._stream.write(text.encode("ascii", "backslashreplace").decode())
        self._stream.flush()


class FileOutput(Output):
    """A file that is complete after every write: its ending is written each time, and then over."""

    def __init__(self, path: str) -> None:
        self.name = path
        self.error = None
        self._ending = ""
        self._file = open(path, "wb", buffering=0)  # noqa: SIM115
        self._position = 0
        self.can_rewrite = stat.S_ISREG(os.fstat(self._file.fileno()).st_mode)

    def rewrite(self, text: str) -> None:
        self._position = 0
        self.write(text)

    def close(self) -> None:
        if not self.can_rewrite:
            super().close()
        self._file.close()

    def _append(self, text: str) -> None:
        data = text.encode("utf-8", "backslashreplace")
        position = self._position
        self._position += len(data)
        if self.can_rewrite:
            data += self._ending.encode()
        while (written := self._write_at(position, data)) < len(data):
            data, position = data[written:], position + written

    def _write_at(self, position: int, data: bytes) -> int:
        if self.can_rewrite:
            if sys.platform != "win32":
                return os.pwrite(self._file.fileno(), data, position)  # One system call, not two.
            self._file.seek(position)
        return self._file.write(data)
