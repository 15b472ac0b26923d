"""Linux's generic performance events, as counters."""

from __future__ import annotations

import errno
import os
import struct
from collections.abc import Sequence

from lapmark import _core
from lapmark.results.counters import Counter
from lapmark.timing.probes import Probe

_HARDWARE, _SOFTWARE = 0, 1

# Type and config, from linux/perf_event.h.
EVENTS = {
    "cycles": (_HARDWARE, 0),
    "instructions": (_HARDWARE, 1),
    "cache-references": (_HARDWARE, 2),
    "cache-misses": (_HARDWARE, 3),
    "branches": (_HARDWARE, 4),
    "branch-misses": (_HARDWARE, 5),
    "page-faults": (_SOFTWARE, 2),
    "context-switches": (_SOFTWARE, 3),
    "cpu-migrations": (_SOFTWARE, 4),
}

# These happen only in the kernel, so counting user mode alone would always give zero.
_IN_KERNEL = ("context-switches", "cpu-migrations")


def canonical(name: str) -> str:
    return name.lower().replace("_", "-")


def _open(name: str) -> int:
    return _core.open_perf_event(*EVENTS[canonical(name)], canonical(name) in _IN_KERNEL)


def refusal(name: str) -> str | None:
    """Why the event cannot be counted here, if it cannot."""
    try:
        os.close(_open(name))
    except OSError as error:
        if error.errno in (errno.EACCES, errno.EPERM):
            level = 1 if canonical(name) in _IN_KERNEL else 2
            return f"the kernel forbids it; set kernel.perf_event_paranoid to {level}, or grant CAP_PERFMON"
        if error.errno in (errno.ENOENT, errno.ENODEV, errno.EOPNOTSUPP):
            return "this processor does not offer it, as is usual in a virtual machine"
        return "it needs Linux's perf events" if error.errno == errno.ENOSYS else error.strerror
    return None


class PerfCounters(Probe):
    """Counts one thread's events while its clocks run."""

    watches_spans = True

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._descriptors: dict[str, int] = {}
        self._counters: dict[str, Counter] = {}

    def begin(self) -> None:
        for name in self._names:
            self._descriptors[name] = _open(name)

    def open(self) -> None:
        for descriptor in self._descriptors.values():
            _core.enable_perf_event(descriptor, True)

    def close(self) -> None:
        for descriptor in self._descriptors.values():
            _core.enable_perf_event(descriptor, False)

    def end(self) -> None:
        for name, descriptor in self._descriptors.items():
            count, enabled, running = struct.unpack("3Q", os.read(descriptor, 24))
            os.close(descriptor)
            # With more events than hardware counters the kernel takes turns, and says for how long.
            if running:
                self._counters[name] = Counter(count * enabled / running, Counter.kAvgIterations)

    def counters(self) -> dict[str, Counter]:
        return self._counters
