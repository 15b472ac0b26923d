"""Whether the host may queue a span while the GPU runs the one before it."""

from __future__ import annotations

from lapmark.timing.timers import Lap

# As many spans are compared with one that ran in peace.
_TRIALS = 4
# The share by which they may be slower, and the seconds by which any two spans can differ.
_TOLERANCE, _JITTER = 0.005, 0.3e-6


class RunAhead:
    """It saves a third of the wall time, but the host's launches disturb some bodies, so it is on trial."""

    def __init__(self, is_cold: bool) -> None:
        # They add about 0.3 us to a cold span, which is too little to be caught and too much to accept.
        self.is_allowed = not is_cold
        self._undisturbed: Lap | None = None
        self._trials: list[float] = []

    def disturbs(self, lap: Lap) -> bool:
        """Call for each held lap that has been read. True once, and then it is no longer allowed."""
        trials = self._trials
        if not (lap.is_pending or trials):
            self._undisturbed = lap
        reference = self._undisturbed
        if len(trials) > _TRIALS or not (lap.is_pending and reference and reference.passes == lap.passes):
            return False
        trials.append(lap.seconds)
        if len(trials) <= _TRIALS:
            return False
        # The first was still queued on an idle GPU.
        fastest, slowest, calm = min(trials[1:]), max(trials[1:]), reference.seconds
        is_slower = fastest - calm > _TOLERANCE * calm + _JITTER + (slowest - fastest) / 2
        self.is_allowed &= not is_slower
        return is_slower
