"""Fixtures: set-up shared by several benchmarks."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lapmark.timing.state import State


class Fixture:
    """One object serves a whole family. In every run, each thread calls both hooks around the body."""

    def set_up(self, state: State) -> None:
        pass

    def tear_down(self, state: State) -> None:
        pass
