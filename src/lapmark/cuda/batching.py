"""How many iterations of a body should share a span."""

from __future__ import annotations

from lapmark.timing.timers import Lap, batch_for

# An open span has ragged ends, which take this many seconds to drown. No span needs more.
_LONG_SPAN = 1e-3
# A shorter pass shares its span, whose ends can add a few microseconds for copies or side streams.
_SHORT_PASS = 100e-6
# Below this many seconds on the host and on the GPU, a pass costs less than the span around it.
_CHEAP_PASS = 30e-6

# Starting a copy engine adds anything from nothing to this many seconds to a span, however long that is.
_ENGINE_START = 15e-6
# Spans that scatter by over a microsecond and this share would take longer to average than longer ones.
_SCATTER, _SCATTER_SHARE = 1e-6, 0.03
# Scatter is judged in groups of spans, and only early on, since a verdict throws the samples away.
_GROUP, _JUDGED_SPANS = 8, 32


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
        self._spans: list[float] = []
        self._span_size = 0
        self.is_scattered = False

    def learn(self, lap: Lap, stalled: bool) -> None:
        self._pass_size = lap.iterations // lap.passes
        if stalled:
            return
        # The very first pass may have compiled, which says nothing of the next.
        self._host_pace = (min(lap.real, 0.01) if self._host_pace is None else lap.real) / lap.iterations
        self._gpu_pace = lap.seconds / lap.iterations
        self._pace = max(lap.seconds, lap.real) / lap.iterations

    def learn_held(self, lap: Lap) -> None:
        """Take account of a held batch that did not stall."""
        if lap.iterations != self._span_size:
            self._spans, self._span_size = [], lap.iterations
        if len(self._spans) == _JUDGED_SPANS:
            return
        self._spans.append(lap.seconds)
        if len(self._spans) % _GROUP == 0:
            _, low, *_, high, _ = sorted(self._spans[-_GROUP:])
            self.is_scattered |= max(_SCATTER, _SCATTER_SHARE * low) < high - low < _ENGINE_START

    def host_seconds(self, iterations: int) -> float | None:
        """What the host should need to queue a batch, once that is known."""
        return None if self._host_pace is None else self._host_pace * max(iterations, self._pass_size)

    def limit_to(self, iterations: int) -> None:
        self._limit = max(1, min(self._limit, iterations))

    def back_off(self, iterations: int) -> None:
        """After stalls with so many: to a quarter, or to the last batch of several that went through."""
        self.limit_to(min(iterations // 4, self._span_size if self._span_size > 1 else iterations))

    def open_batch(self) -> int:
        return 1 if self._is_cold else batch_for(_LONG_SPAN, self._pace)

    def held_batch(self, seconds: float, passes: int) -> int:
        """At least that much GPU time and that many passes, if the host can queue them in reasonable time."""
        pace = self._pace
        wanted = max(batch_for(seconds, self._gpu_pace), passes * self._pass_size)
        wanted = min(wanted, batch_for(seconds + _LONG_SPAN, pace))
        if self._gpu_pace <= _SHORT_PASS:
            wanted = max(wanted, 4 if pace < _CHEAP_PASS else floor_batch(_LONG_SPAN, pace))
        return min(wanted, self._limit)
