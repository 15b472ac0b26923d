"""Passes that each take a stream of their own run side by side, so they cannot share a span."""

from __future__ import annotations

from lapmark.timing.timers import Lap

# The share that a pass may gain from following another without being taken to overlap it.
_GAIN, _GAIN_WITH_SIDE_STREAMS = 0.2, 0.03
# And the seconds: over a lone pass, and over a fenced one, whose fence costs up to a microsecond.
_SUSPICIOUS, _PROVEN = 1e-6, 2e-6
# Fences only add time. A longer batch that gains this many seconds a pass in spite of them shares a start.
_LEAST_START, _MOST_START = 0.3e-6, 3e-6


class OverlapCheck:
    """Compares a pass that had its span to itself with those of the next batch.

    A gain proves little: a copy starts its engine only once a span, and any lone pass may be slow. So the
    verdict comes from one more batch, with fences between its passes, which slow only those that overlap.
    """

    def __init__(self) -> None:
        self.is_found = self.has_start_cost = self._is_settled = False
        self._lone: float | None = None
        # The seconds per pass of the batch that raised the suspicion.
        self._suspect: float | None = None

    @property
    def wants_fences(self) -> bool:
        return self._suspect is not None

    def lets_stand(self, lap: Lap, is_fenced: bool, uses_side_streams: bool) -> bool:
        """Take account of a held batch, and say whether it is a sound sample."""
        if self._is_settled:
            return True
        seconds = lap.seconds / lap.passes
        share = _GAIN_WITH_SIDE_STREAMS if uses_side_streams else _GAIN
        lone, self._lone = self._lone, seconds if lap.passes == 1 else None
        if is_fenced and self._suspect is not None:
            self.is_found = seconds - self._suspect > max(_PROVEN, share * seconds)
            self.has_start_cost = _LEAST_START < self._suspect - seconds < _MOST_START
            self._suspect, self._is_settled = None, True
        elif lap.passes > 1 and lone is not None and lone - seconds > max(_SUSPICIOUS, share * lone):
            self._suspect = seconds
        return not (is_fenced or self.wants_fences)
