"""Probes: things that watch one thread's loop from just outside its timed spans."""

from __future__ import annotations

import gc
from collections.abc import Sequence

from lapmark.results.counters import Counter


class Probe:
    """Each hook does nothing until it is overridden."""

    # Whether to call `open`, `close` and `pause`, which makes each pause dearer.
    watches_spans = False

    def begin(self) -> None:
        """The loop is about to start."""

    def open(self) -> None:
        """A span is about to start: at the start of a batch, or on resuming."""

    def close(self) -> None:
        """A span has ended: at the end of a batch, or on pausing."""

    def pause(self) -> None:
        """Follows `close` on pausing: untimed code of the body is about to run."""

    def end(self) -> None:
        """The loop has ended, or was abandoned: a span may still be open. Called once after `begin`."""

    def counters(self) -> dict[str, Counter]:
        """What to add to the thread's counters."""
        return {}


class Nested:
    """The span hooks of several probes, the last one innermost."""

    def __init__(self, probes: Sequence[Probe]) -> None:
        self._probes = probes

    def open(self) -> None:
        for probe in self._probes:
            probe.open()

    def close(self) -> None:
        for probe in reversed(self._probes):
            probe.close()

    def pause(self) -> None:
        for probe in self._probes:
            probe.pause()


class NoGarbageCollection(Probe):
    def begin(self) -> None:
        self._was_enabled = gc.isenabled()
        gc.disable()

    def end(self) -> None:
        if self._was_enabled:
            gc.enable()
