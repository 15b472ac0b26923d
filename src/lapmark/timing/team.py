"""The threads or ranks of one run, and the one seam through which they decide things together."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from lapmark.results.rows import Row
    from lapmark.timing.job import Job
    from lapmark.timing.measurement import Measurement

Value = TypeVar("Value")
Decision = TypeVar("Decision")


class Team:
    """One member alone, and the base of larger teams."""

    # This process's place among the ranks.
    rank = 0
    size = 1
    # With several ranks, the host's seconds per iteration in the last batch, on the slowest.
    host_pace = 0.0
    # False once the timer of any rank has given up holding its stream.
    all_block = True

    def run(self, work: Callable[[int], Value], interrupt: Callable[[], None]) -> list[Value]:
        """The results of `work(index)` on every member. `interrupt` asks the others to finish early."""
        return [work(0)]

    def decide(self, value: Value, judge: Callable[[list[Value]], Decision]) -> Decision:
        """Wait for every member still at work, and give all the one verdict of `judge` on their values."""
        return judge([value])

    def lateness(self) -> float:
        """Seconds since the last decision let the first member go on, if that was another."""
        return 0.0

    def conclude_run(self, job: Job, own: Measurement) -> Measurement:
        """The measurement of all ranks together, the same on each."""
        return own

    def conclude_row(self, row: Row) -> None:
        """Add to `row` what the other ranks have to say."""


SOLO = Team()
