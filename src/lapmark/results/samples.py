"""The samples of one repetition so far, summarised at constant cost per sample."""

from __future__ import annotations

import math

from lapmark.results.statistics import stddev

_MAX_BLOCKS = 32


def _student_t(degrees: int) -> float:
    """The two-sided 95 % quantile by its Cornish-Fisher series: within 1 % from 2 degrees on."""
    return 1.96 + 2.372 / degrees + 2.823 / degrees**2 + 2.556 / degrees**3 + 1.59 / degrees**4


class Samples:
    """What a stop rule judges. All times are seconds; `values`, `mean` and the spreads are per iteration."""

    def __init__(self) -> None:
        self.values: list[float] = []
        self.iterations = 0
        self.passes = 0
        self.total = 0.0  # Measured time.
        self.wall = 0.0  # Time on the host's clock, pauses included.
        self.resolution = 0.0  # The timer's step, divided by the latest sample's iterations.
        self._running_mean = 0.0
        self._squares = 0.0
        self._blocks: list[float] = []
        self._block_size = 1
        self._open_block = 0.0
        self._interval: float | None = None

    def add(self, seconds: float, iterations: int, passes: int) -> None:
        value = seconds / iterations
        self.values.append(value)
        self.iterations += iterations
        self.passes += passes
        self.total += seconds
        count = len(self.values)
        step = value - self._running_mean
        self._running_mean += step / count
        self._squares += step * (value - self._running_mean)
        self._open_block += value
        if count % self._block_size == 0:
            self._close_block()

    def _close_block(self) -> None:
        self._blocks.append(self._open_block / self._block_size)
        self._open_block = 0.0
        self._interval = None
        if len(self._blocks) == _MAX_BLOCKS:
            self._blocks = [(a + b) / 2 for a, b in zip(self._blocks[::2], self._blocks[1::2], strict=True)]
            self._block_size *= 2

    @property
    def count(self) -> int:
        return len(self.values)

    @property
    def mean(self) -> float:
        return self.total / self.iterations

    @property
    def stddev(self) -> float | None:
        return math.sqrt(self._squares / (self.count - 1)) if self.count > 1 else None

    @property
    def noise(self) -> float | None:
        """The relative standard deviation; None for one sample, or a mean of zero."""
        spread = self.stddev
        return spread / self.mean if spread is not None and self.total > 0 else None

    @property
    def interval(self) -> float:
        """Half the width of the mean's 95 % interval; infinite below three samples.

        It comes from the means of consecutive blocks, since neighbouring samples are not independent:
        drift makes the mean less certain than their number suggests, and a regular pattern more.
        """
        if self._interval is None:
            blocks = len(self._blocks)
            if blocks < 3:
                return math.inf
            self._interval = _student_t(blocks - 1) * stddev(self._blocks) / math.sqrt(blocks)
        return self._interval
