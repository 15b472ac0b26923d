"""The threads of one run, and the one seam through which they decide things together."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

Value = TypeVar("Value")
Decision = TypeVar("Decision")


class Team:
    """One member alone, and the base of larger teams."""

    def run(self, work: Callable[[int], Value], interrupt: Callable[[], None]) -> list[Value]:
        """The results of `work(index)` on every member. `interrupt` asks the others to finish early."""
        return [work(0)]

    def decide(self, value: Value, judge: Callable[[list[Value]], Decision]) -> Decision:
        """Wait for every member still at work, and give all the one verdict of `judge` on their values."""
        return judge([value])

    def lateness(self) -> float:
        """Seconds since the last decision let the first member go on, if that was another."""
        return 0.0


SOLO = Team()
