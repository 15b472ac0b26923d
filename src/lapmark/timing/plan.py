"""How long to measure an instance, once options and flags have been weighed against each other."""

from __future__ import annotations

from typing import NamedTuple

from lapmark.definition.stop_rules import StopRule
from lapmark.results.rows import Note


class Plan(NamedTuple):
    """Times are seconds. With fixed `iterations`, `min_time` and `max_time` do not apply."""

    iterations: int | None
    min_time: float
    max_time: float
    # None for the search, which host and manual time use by default.
    rule: StopRule | None
    warmup_time: float
    warmup_passes: int
    warmup_max_time: float
    dry_run: bool

    @property
    def has_warmup(self) -> bool:
        return bool(self.warmup_passes or self.warmup_time)

    @property
    def max_time_note(self) -> Note:
        return Note("max_time", f"stopped early, at the max_time of {self.max_time:g} s")
