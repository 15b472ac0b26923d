"""Ctrl-C and SIGTERM end a script's suite promptly, with its reports completed."""

from __future__ import annotations

import _thread
import contextlib
import functools
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

from lapmark.reporters.output import say

_USUAL: dict[signal.Signals, Any] = {
    signal.SIGINT: signal.default_int_handler,
    signal.SIGTERM: signal.SIG_DFL,
}
# Seconds for the body to unwind, and then for the reports to be completed without it.
_UNWIND, _RESCUE = 1.4, 0.3


class Interrupts:
    def __init__(self) -> None:
        # While set, a signal waits for `allow`, so that no report is left half written.
        self.deferred = False
        # Completes the reports, if the main thread does not come back to do it.
        self.rescue: Callable[[], object] = lambda: None
        self.arrived = 0

    def allow(self) -> None:
        """Also raises for a signal whose exception a body has swallowed."""
        self.deferred = False
        if self.arrived:
            raise KeyboardInterrupt

    def handle(self, number: int, frame: object) -> None:
        self.arrived = self.arrived or number
        if not self.deferred:
            raise KeyboardInterrupt


class _Watchdog:
    """Python runs no handler while the main thread waits in C, say for a kernel that never ends."""

    current: _Watchdog | None = None

    def __init__(self, interrupts: Interrupts, signals: list[signal.Signals]) -> None:
        self._interrupts, self.signals = interrupts, signals
        self._reader, self._writer = os.pipe()
        os.set_blocking(self._writer, False)
        self._earlier = signal.set_wakeup_fd(self._writer, warn_on_full_buffer=False)
        _Watchdog.current = self
        _spare_forked_children()
        _thread.start_new_thread(self._watch, ())

    def _watch(self) -> None:
        while (byte := os.read(self._reader, 1)) and byte[0]:
            if byte[0] in self.signals and signal.getsignal(byte[0]) == self._interrupts.handle:
                time.sleep(_UNWIND)
                if _Watchdog.current is self:
                    if not self._interrupts.deferred:
                        # In a thread, since it may wait for ever on a full pipe.
                        _thread.start_new_thread(self._interrupts.rescue, ())
                        time.sleep(_RESCUE)
                    os._exit(128 + byte[0])
                break
        os.close(self._reader)

    def detach(self) -> None:
        _Watchdog.current = None
        signal.set_wakeup_fd(self._earlier)

    def stop(self) -> None:
        self.detach()
        with contextlib.suppress(OSError):
            os.write(self._writer, b"\0")
        os.close(self._writer)


@functools.cache
def _spare_forked_children() -> None:
    """A child that a body forks and terminates must simply die, and must not wake the watchdog."""
    masks: dict[int, Any] = {}

    def before() -> None:
        if _Watchdog.current:
            masks[_thread.get_ident()] = signal.pthread_sigmask(signal.SIG_BLOCK, _USUAL)

    def after() -> None:
        if (mask := masks.pop(_thread.get_ident(), None)) is not None:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def in_child() -> None:
        if watchdog := _Watchdog.current:
            watchdog.detach()
            for number in watchdog.signals:
                signal.signal(number, _USUAL[number])
        after()

    os.register_at_fork(before=before, after_in_parent=after, after_in_child=in_child)


@contextlib.contextmanager
def ending_the_process() -> Iterator[Interrupts]:
    """Exits with 130 or 143. A signal that the script handles or ignores itself is left to it."""
    interrupts = Interrupts()
    try:
        with contextlib.ExitStack() as stack:
            signals = [number for number, usual in _USUAL.items() if signal.getsignal(number) == usual]
            with contextlib.suppress(ValueError):  # Only the main thread may set handlers.
                for number in signals:
                    stack.callback(signal.signal, number, signal.signal(number, interrupts.handle))
                if sys.platform != "win32":
                    stack.callback(_Watchdog(interrupts, signals).stop)
            yield interrupts
            interrupts.allow()
    except KeyboardInterrupt:
        number = signal.Signals(interrupts.arrived or signal.SIGINT)
        say(f"stopped by {number.name}; with --benchmark_out, --benchmark_resume runs the rest")
        raise SystemExit(128 + number) from None
