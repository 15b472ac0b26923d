"""Passes that each take a stream of their own run side by side, so they cannot share a span."""

from __future__ import annotations

from lapmark.timing.timers import Lap

# Seconds that handing work to another stream and back can add to a span.
_HANDOVER = 2e-6
# The share that a pass may gain from following another without being taken to overlap it. A copy gains
# much, since it pays once a span to start its engine; where side streams are known, little is allowed.
_GAIN, _GAIN_WITH_SIDE_STREAMS = 0.2, 0.03


class OverlapCheck:
    """Compares a pass that had its span to itself with those of the next batch."""

    def __init__(self) -> None:
        self.is_found = False
        self._lone: float | None = None
        # The seconds per pass of the batch that gave the alarm, until a second lone pass has had its say.
        self._suspect: float | None = None

    def changes_verdict(self, lap: Lap, uses_side_streams: bool) -> bool:
        seconds, before = lap.seconds / lap.passes, self.is_found
        share = _GAIN_WITH_SIDE_STREAMS if uses_side_streams else _GAIN
        lone, suspect, self._lone, self._suspect = self._lone, self._suspect, None, None
        if lap.passes > 1:
            if lone is not None and _gains(lone, seconds, share):
                self.is_found, self._suspect = True, None if uses_side_streams else seconds
        elif suspect is not None and seconds >= suspect and not _gains(seconds, suspect, share):
            self.is_found = False  # The first lone pass was only slow.
        else:
            self._lone = seconds
        return self.is_found != before


def _gains(lone: float, shared: float, share: float) -> bool:
    return lone - shared > max(_HANDOVER, share * lone)
