"""How many iterations of a body should share a span."""

from __future__ import annotations

from lapmark.timing.timers import Lap, batch_for

# An open span has ragged ends, which take this many seconds to drown. No span needs more.
_LONG_SPAN = 1e-3
# A shorter pass shares its span, whose ends can add a few microseconds for copies or side streams.
_SHORT_PASS = 100e-6
# Below this many seconds on the host and on the GPU, a pass costs less than the span around it.
_CHEAP_PASS = 30e-6


def floor_batch(seconds: float, pace: float) -> int:
    """Three passes, which meet the floors on samples and on passes together, or fewer that fill `seconds`."""
    return min(3, batch_for(seconds, pace))


class Batching:
    def __init__(self, is_cold: bool) -> None:
        self._is_cold = is_cold
        self._limit = 1 if is_cold else 256
        # Per iteration, in the last batch: seconds on the host, on the GPU, and the longer of the two.
        self._host_pace: float | None = None
        self._gpu_pace = self._pace = _LONG_SPAN
        self._pass_size = 1

    def learn(self, lap: Lap, stalled: bool) -> None:
        self._pass_size = lap.iterations // lap.passes
        if stalled:
            return
        # The very first pass may have compiled, which says nothing of the next.
        self._host_pace = (min(lap.real, 0.01) if self._host_pace is None else lap.real) / lap.iterations
        self._gpu_pace = lap.seconds / lap.iterations
        self._pace = max(lap.seconds, lap.real) / lap.iterations

    def host_seconds(self, iterations: int) -> float | None:
        """What the host should need to queue a batch, once that is known."""
        return None if self._host_pace is None else self._host_pace * max(iterations, self._pass_size)

    def limit_to(self, iterations: int) -> None:
        self._limit = max(1, min(self._limit, iterations))

    def open_batch(self) -> int:
        return 1 if self._is_cold else batch_for(_LONG_SPAN, self._pace)

    def held_batch(self, seconds: float) -> int:
        """At least `seconds` of the GPU's time, if the host can queue that much in reasonable time."""
        pace = self._pace
        wanted = min(batch_for(seconds, self._gpu_pace), batch_for(seconds + _LONG_SPAN, pace))
        if self._gpu_pace <= _SHORT_PASS:
            wanted = max(wanted, 4 if pace < _CHEAP_PASS else floor_batch(_LONG_SPAN, pace))
        return min(wanted, self._limit)
