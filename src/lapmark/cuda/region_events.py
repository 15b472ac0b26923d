"""Times a program's regions with events, without holding or awaiting the GPU."""

from __future__ import annotations

from collections import deque

from lapmark import _cuda
from lapmark._core import RegionTree
from lapmark.cuda import calibration
from lapmark.cuda.streams import locate
from lapmark.definition.family import StreamLike
from lapmark.results.regions import Tally, paths_of

# Their events would overfill the launch queue, so the oldest has completed and reading it is no wait.
_MOST_UNREAD = 1024


class RegionEvents:
    def __init__(self, tree: RegionTree, stream: StreamLike | int | None) -> None:
        self._tree = tree
        self._device, self._stream = device, _ = locate(stream)
        covers_all_streams = stream is None and _cuda.has_context_events()
        self._join = _cuda.Event(device.context, timed=False) if covers_all_streams else None
        can_hold = not device.holds and not calibration.obstacle_to_holding(device)
        self._event_seconds = calibration.held_spans(device).cost if can_hold else 0.0
        self._spare: list[_cuda.Event] = []
        self._marks = 0
        # Each open region's event, and the number of marks up to it.
        self._open: list[tuple[_cuda.Event, int]] = []
        # Each finished visit's node, its two events, and how many events it is charged for.
        self._unread: deque[tuple[int, _cuda.Event, _cuda.Event, int]] = deque()
        self._paths: list[str] = []
        self._tally = Tally()

    def edge(self, node: int, name: str, begins: bool) -> None:
        event = self._mark()
        if begins:
            self._open.append((event, self._marks))
            return
        start, marks = self._open.pop()
        self._unread.append((node, start, event, self._marks - marks))
        if len(self._unread) > _MOST_UNREAD:
            self._read_oldest()

    def _mark(self) -> _cuda.Event:
        """An event after all work so far, and before all that is to come."""
        event = self._spare.pop() if self._spare else _cuda.Event(self._device.context)
        if self._join:
            self._join.record_all_streams()
            self._join.precede(self._stream)
        event.record(self._stream)
        if self._join:
            event.precede_all_streams()
        self._marks += 1
        return event

    def _read_oldest(self) -> None:
        node, start, stop, marks = self._unread.popleft()
        stop.wait()
        nanoseconds = max(stop.seconds_since(start) - marks * self._event_seconds, 0.0) * 1e9
        if node >= len(self._paths):
            self._paths = paths_of(self._tree.nodes())
        self._tally.add(self._paths[node], 1, nanoseconds, nanoseconds)
        self._spare += (start, stop)

    def tally(self) -> Tally:
        while self._unread:
            self._read_oldest()
        return self._tally

    def reset(self) -> None:
        self.tally()
        self._tally = Tally()
        self._open = [(self._mark(), self._marks) for _ in self._open]

    def close(self) -> None:
        self.tally()
        self._spare.clear()
