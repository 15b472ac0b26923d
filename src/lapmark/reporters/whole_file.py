"""A file that changes all at once or not at all, even if the process is killed or the disk fills.

Linux looks for a fatal signal between the pages of a write, so only a change within one page is made in
place. Any other goes to a shadow copy, which then trades names with the file. The former file is the next
shadow and lags by only the latest changes, so the cost does not grow with the file.
"""

from __future__ import annotations

import contextlib
import functools
import os
import stat
import sys
from collections.abc import Callable
from io import FileIO

# The smallest page of any system.
_PAGE = 4096
_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


def _write(file: FileIO, position: int, data: bytes) -> None:
    while data:
        if sys.platform == "win32":
            file.seek(position)
            written = file.write(data)
        else:
            written = os.pwrite(file.fileno(), data, position)
        data, position = data[written:], position + written


def _read(file: FileIO, start: int, end: int) -> bytes:
    file.seek(start)
    data = b""
    while len(data) < end - start and (more := file.read(end - start - len(data))):
        data += more
    return data


@functools.cache
def _renameat2() -> Callable[[int, bytes, int, bytes, int], int] | None:
    import ctypes

    return getattr(ctypes.CDLL(None), "renameat2", None) if sys.platform == "linux" else None


def _trade_names(shadow: bytes, path: bytes) -> None:
    """`path` names a whole file at every moment."""
    rename = _renameat2()
    if rename and rename(_AT_FDCWD, shadow, _AT_FDCWD, path, _RENAME_EXCHANGE) == 0:
        return
    spare = shadow + b"~"
    _remove(spare)
    os.link(path, spare)
    try:
        os.replace(shadow, path)
        os.replace(spare, shadow)
    except OSError:
        _remove(spare)
        raise


def _remove(path: bytes) -> None:
    with contextlib.suppress(OSError):
        os.unlink(path)


class WholeFile:
    """Opening changes nothing: an old file stays as it is, and a new one appears with its first content."""

    def __init__(self, path: str) -> None:
        self._path = os.fsencode(os.path.realpath(path))
        folder, name = os.path.split(self._path)
        self._shadow_path = os.path.join(folder, b"." + name + b".shadow")
        self._shadow: FileIO | None = None
        # Windows cannot rename a file that is open.
        self._may_shadow = sys.platform != "win32"
        self._is_new = self._may_shadow and not os.path.exists(self._path)
        _remove(self._shadow_path)  # That of a run which was killed.
        if self._is_new:
            self._file = FileIO(self._shadow_path, "x+")
        else:
            self._file = FileIO(os.open(self._path, os.O_RDWR | os.O_CREAT, 0o666), "r+")
        self._original = self._file
        self._size = os.fstat(self._file.fileno()).st_size
        # How many bytes at the shadow's start equal the file's, and how many it has.
        self._agreed = self._shadow_size = 0
        # The end of the file, to undo a failed write with.
        self._tail = b""

    def replace_from(self, position: int, data: bytes) -> None:
        """Make `data` all that follows `position`."""
        end = position + len(data)
        if position < self._agreed:
            self._agreed = position
        if self._is_new:
            _write(self._file, position, data)
            os.replace(self._shadow_path, self._path)
            self._is_new = False
        elif (end >= self._size and position // _PAGE == (end - 1) // _PAGE) or not self._swap(
            position, data
        ):
            self._overwrite(position, data)
        self._size, self._tail = end, data

    def close(self) -> None:
        if self._file is not self._original:
            self._swap(self._size, b"")  # The original has the owner, and any other links.
        self._drop_shadow()
        self._file.close()

    def _overwrite(self, position: int, data: bytes) -> None:
        offset = len(self._tail) - (self._size - position)
        before = self._tail[offset:] if offset >= 0 else _read(self._file, position, self._size)
        try:
            _write(self._file, position, data)
            if position + len(data) < self._size:
                self._file.truncate(position + len(data))
        except OSError:
            self._file.truncate(self._size)
            _write(self._file, position, before)
            raise

    def _swap(self, position: int, data: bytes) -> bool:
        """False where the folder or the disk does not allow it."""
        if not self._may_shadow:
            return False
        try:
            if not self._shadow:
                self._shadow = FileIO(self._shadow_path, "x+")
                os.chmod(self._shadow_path, stat.S_IMODE(os.fstat(self._file.fileno()).st_mode))
            _write(self._shadow, self._agreed, _read(self._file, self._agreed, position) + data)
            if position + len(data) < self._shadow_size:
                self._shadow.truncate(position + len(data))
            _trade_names(self._shadow_path, self._path)
        except OSError:
            if self._shadow and _is_at(self._shadow, self._path):
                self._file, self._shadow = self._shadow, self._file
                self._size, self._tail = position + len(data), b""
            self._drop_shadow()
            return False
        self._file, self._shadow = self._shadow, self._file
        self._agreed, self._shadow_size = position, self._size
        return True

    def _drop_shadow(self) -> None:
        self._may_shadow = False
        _remove(self._shadow_path)
        if self._shadow:
            self._shadow.close()
            self._shadow = None


def _is_at(file: FileIO, path: bytes) -> bool:
    return os.path.exists(path) and os.path.samestat(os.fstat(file.fileno()), os.stat(path))
