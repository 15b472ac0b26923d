"""What `--benchmark_trace` shows of a repetition. Times are nanoseconds on the host's clock."""

from __future__ import annotations

from dataclasses import dataclass, field

from lapmark.results.rows import Row


@dataclass(slots=True)
class Timeline:
    # By thread or stream: a name, a start and an end.
    tracks: dict[str, list[tuple[str, int, int]]] = field(default_factory=dict)
    # By counter: the value that it has from each time on.
    counters: dict[str, list[tuple[int, float]]] = field(default_factory=dict)


@dataclass(slots=True)
class TracedRow(Row):
    """The timeline travels with its row, but is no part of a result file."""

    timeline: Timeline = field(default_factory=Timeline)
