"""What lasts for as long as one instance is being measured."""

from __future__ import annotations

from _thread import RLock
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

from lapmark._core import RegionTree
from lapmark.definition.instance import Instance
from lapmark.results.rows import Note
from lapmark.timing.probes import Probe
from lapmark.timing.team import SOLO
from lapmark.timing.timers import Timer

_T = TypeVar("_T")

# Makes a probe for the thread with a given index, if that needs one.
ProbeFactory = Callable[[int], Probe | None]


class Job:
    """One instance, its timer and probes, and what its runs share."""

    __slots__ = (
        "_cache",
        "_lock",
        "dry_run",
        "has_regions",
        "instance",
        "notes",
        "probes",
        "region_trees",
        "spoiled",
        "team",
        "timer",
        "verbosity",
    )

    # The job whose body is running, for timers that the body makes by hand.
    current: Job | None = None

    def __init__(
        self, instance: Instance, timer: Timer, probes: Sequence[ProbeFactory] = (), dry_run: bool = False
    ) -> None:
        self.instance = instance
        self.timer = timer
        self.probes = probes
        self.dry_run = dry_run
        self.verbosity = 0
        self.team = SOLO
        # For the row of the repetition in progress, by code.
        self.notes: dict[str, Note] = {}
        # Set when a time that the body took by hand turns out wrong, so that it is measured again.
        self.spoiled = False
        self.has_regions = False
        # One for each thread, in an extra run that measures regions.
        self.region_trees: Sequence[RegionTree] = ()
        self._cache: dict[Hashable, Any] = {}
        self._lock = RLock()

    def note(self, note: Note) -> None:
        self.notes[note.code] = note

    def once(self, key: Hashable, make: Callable[[], _T]) -> _T:
        with self._lock:
            if key not in self._cache:
                self._cache[key] = make()
            value: _T = self._cache[key]
            return value

    def extra(self, probes: Sequence[ProbeFactory]) -> Job:
        """This job for an extra run: it shares `state.once`, but holds no stream and leaves no note."""
        extra = Job(self.instance, Timer(), probes, dry_run=True)
        extra._cache, extra.team = self._cache, self.team
        return extra

    def release(self) -> None:
        self._cache.clear()
