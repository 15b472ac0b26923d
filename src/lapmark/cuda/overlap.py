"""Passes that each take a stream of their own run side by side, so they cannot share a span."""

from __future__ import annotations

from typing import NamedTuple

from lapmark.timing.timers import Lap

# The share that a pass may gain from following another without being taken to overlap it.
_GAIN, _GAIN_WITH_SIDE_STREAMS = 0.2, 0.03
# And the seconds: over a smaller batch, and over a fenced one, whose fences cost up to a microsecond each.
_SUSPICIOUS, _PROVEN = 1e-6, 2e-6
# Fences only add time. A longer batch that gains this many seconds a pass in spite of them shares a start.
_LEAST_START, _MOST_START = 0.3e-6, 3e-6
# A body that is suspected this often varies too much to tell, and spans of one pass are right for any.
_MOST_TRIALS = 4


class _Seen(NamedTuple):
    passes: int
    seconds_per_pass: float
    is_fenced: bool


class OverlapCheck:
    """Suspects overlap when passes get faster as their batch grows.

    That proves little: a copy starts its engine only once a span, and any pass may be slow. So the verdict
    comes from a batch with fences between its passes, which slow only those that overlap. It is compared
    with the batch before it, and with the one after, in case the body itself has got faster.
    """

    def __init__(self) -> None:
        self.is_found = self.has_start_cost = self.wants_fences = False
        self._last = _Seen(0, 0.0, is_fenced=False)
        self._trials = 0

    def lets_stand(self, lap: Lap, is_fenced: bool, uses_side_streams: bool) -> bool:
        """Take account of a held batch, and say whether it is a sound sample."""
        share = _GAIN_WITH_SIDE_STREAMS if uses_side_streams else _GAIN
        seconds, last = lap.seconds / lap.passes, self._last
        self._last, gain = _Seen(lap.passes, seconds, is_fenced), last.seconds_per_pass - seconds
        if is_fenced:
            self._trials += 1
            self.is_found = -gain > max(_PROVEN, share * seconds) or self._trials == _MOST_TRIALS
            self.has_start_cost |= _LEAST_START < gain < _MOST_START
            self.wants_fences = False
        elif lap.passes > 1 and (last.is_fenced or lap.passes >= 2 * last.passes):
            least = _PROVEN if last.is_fenced else _SUSPICIOUS
            # Only a lone pass can clear a body without a trial, and not one with side streams.
            is_untried = not self._trials and (uses_side_streams or last.passes != 1)
            self.wants_fences |= is_untried or gain > max(least, share * last.seconds_per_pass)
        return not (is_fenced or self.wants_fences)
