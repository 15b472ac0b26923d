"""The progress bar. It has no thread, and is drawn only when the suite is between two measurements."""

from __future__ import annotations

import datetime
import os
import sys
import time

from lapmark.reporters.output import Output
from lapmark.reporters.text import printable
from lapmark.runner.prints import is_pipe
from lapmark.runner.settings import Settings

_BAR_CELLS = 20
_ERASE = "\r\x1b[2K"


def is_wanted(settings: Settings) -> bool:
    if not sys.stderr.isatty() or os.environ.get("TERM", "dumb") == "dumb":
        return False
    if sys.stdout.isatty():
        return settings.format != "json"  # Its lines end only with the next row, so erasing would cut one.
    return not is_pipe(sys.stdout)  # What goes into one may reach the same terminal at any moment.


class Progress:
    def __init__(self, total: int, done: int, turns: int) -> None:
        """`total` and `done` count instances. `turns` is how many repetitions are left to run."""
        from rich.console import Console
        from rich.progress_bar import ProgressBar

        console = Console(stderr=True)
        self._bars = []
        for filled in range(_BAR_CELLS + 1):
            with console.capture() as capture:
                console.print(bar := ProgressBar(_BAR_CELLS, filled, _BAR_CELLS), end="")
            cells = sum(segment.cell_length for segment in console.render(bar))
            self._bars.append(capture.get() + " " * (_BAR_CELLS - cells))
        self._terminal = Output(sys.stderr)
        self._total, self._done, self._turns = total, done, turns
        self._started = 0
        self._began = time.monotonic()
        self._is_drawn = False

    def starting(self, name: str, others: int = 0) -> None:
        """A repetition of `name` is about to start, while `others` are running."""
        from rich.cells import set_cell_size

        finished, left = self._started - others, "-:--:--"
        if finished > 0:
            seconds = (time.monotonic() - self._began) * max(self._turns - finished, 1) / finished
            left = str(datetime.timedelta(seconds=round(seconds)))
        self._started += 1
        text = f" {self._done:,}/{self._total:,} done, {left} left, running {printable(name)}"
        width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
        bar = self._bars[self._done * _BAR_CELLS // self._total] if width > 3 * _BAR_CELLS else ""
        # The line is full, so that whatever a body prints starts on the next one.
        self._terminal.write(_ERASE + bar + set_cell_size(text, width - _BAR_CELLS * bool(bar)))
        self._is_drawn = True

    def finished(self) -> None:
        self._done += 1
        self.erase()

    def erase(self) -> None:
        if self._is_drawn:
            self._terminal.write(_ERASE)
            self._is_drawn = False
