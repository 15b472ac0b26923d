"""The times of named regions. A region's path has `/` between its levels; the empty path is no region."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple


class RegionTime(NamedTuple):
    """A region with all that is inside it."""

    name: str
    count: int  # type: ignore[assignment]
    total: float
    mean: float
    max: float
    per_iteration: float


class Tally:
    """Adds up the visits to regions. Times are nanoseconds."""

    def __init__(self) -> None:
        self._visits: dict[str, tuple[int, float, float]] = {}

    def add(self, path: str, count: int, total: float, longest: float) -> None:
        before = self._visits.get(path, (0, 0.0, 0.0))
        self._visits[path] = (before[0] + count, before[1] + total, max(before[2], longest))

    def times(self, paths: Iterable[str], iterations: int, per_second: float) -> list[RegionTime]:
        """The regions that were visited, each before its children, and siblings in the order of `paths`."""
        rank = {path: index for index, path in enumerate(dict.fromkeys(paths))}
        # A region that is still open has no finished visit, but its children need a line to hang from.
        shown = {each for path, visits in self._visits.items() if visits[0] for each in lineage(path)}
        scale, times = per_second / 1e9, []
        for path in sorted(shown, key=lambda path: [rank[each] for each in lineage(path)]):
            count, total, longest = self._visits.get(path, (0, 0.0, 0.0))
            total *= scale
            times.append(
                RegionTime(path, count, total, total / max(count, 1), longest * scale, total / iterations)
            )
        return times


def lineage(path: str) -> list[str]:
    """`a/b` gives `a` and `a/b`."""
    names = path.split("/") if path else []
    return ["/".join(names[: depth + 1]) for depth in range(len(names))]


def paths_of(nodes: Sequence[tuple[int, str, int, int, int]]) -> list[str]:
    """The path of each node of a `RegionTree`."""
    paths: list[str] = []
    for parent, name, *_ in nodes:
        paths.append(f"{paths[parent]}/{name}" if parent else name)
    return paths
