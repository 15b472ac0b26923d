"""The regions of one extra run: a tree for each thread."""

from __future__ import annotations

from _thread import get_ident

from lapmark._core import RegionTree
from lapmark.results.regions import RegionTime, Tally, paths_of
from lapmark.timing.nvtx import with_ranges
from lapmark.timing.probes import Probe


class Forest:
    def __init__(self, threads: int) -> None:
        self.trees = [RegionTree() for _ in range(threads)]
        self.thread_ids = [0] * threads
        for tree in self.trees:
            tree.listener = with_ranges()

    def probe(self, thread_index: int) -> Probe:
        """Runs a tree's clock whenever its thread's clocks run."""
        self.thread_ids[thread_index] = get_ident()
        return _Spans(self.trees[thread_index])


class _Spans(Probe):
    watches_spans = True

    def __init__(self, tree: RegionTree) -> None:
        # No Python in between, which a region around a pause would be charged for.
        self.open, self.close = tree.open, tree.close  # type: ignore[method-assign]


def times_of(trees: list[RegionTree], iterations: int, per_second: float) -> list[RegionTime]:
    """Summed over the trees, each by its own clock."""
    tally, paths = Tally(), []
    for tree in trees:
        nodes = tree.nodes()
        for path, (_, _, count, total, longest) in zip(paths_of(nodes), nodes, strict=True):
            paths.append(path)
            tally.add(path, count, total, longest)
    return tally.times(paths, iterations, per_second)
