"""How a body's spans are taken, and the fallbacks when it does not allow the best way."""

from __future__ import annotations

from lapmark.cuda.calibration import obstacle_to_holding
from lapmark.cuda.device import Device
from lapmark.results.rows import Note

# Seconds of host time in a span, above which a stall is too dear for a third attempt.
_SLOW_HOST = 0.01


class Method:
    """Begins with events behind a held stream, and only ever falls back, so that retries end."""

    def __init__(self, block: bool, clock: str) -> None:
        self.blocks = block and clock != "host"
        self.uses_host_clock = clock == "host"
        self.stalls = 0
        self.note: Note | None = None
        # The seconds that the host is expected to need for the next span.
        self.host_seconds = 1.25e-3
        self._picks_clock = clock == "auto"
        self._invested = 0.0

    def fit_to(self, device: Device) -> None:
        if self._picks_clock and device.batches_launches:
            self.use_host_clock("event times mislead under Windows' display driver and WSL 2")
        if self.blocks and not device.holds and (obstacle := obstacle_to_holding(device)):
            self.stop_blocking(obstacle)

    def use_host_clock(self, reason: str) -> None:
        self.blocks, self.uses_host_clock = False, True
        self.note = Note("host_clock", f"timed by the host's clock, launches included: {reason}")

    def stop_blocking(self, reason: str) -> None:
        self.blocks = False
        self.note = Note("not_blocked", f"includes the GPU's waits for the host: {reason}")

    @property
    def timeout(self) -> float:
        """A stall throws away the samples so far, so the more there are, the longer a hiccup may last."""
        expected = min(8 * self.host_seconds, 2 * self.host_seconds + 0.02)
        return max(0.002, expected, min(2 * self._invested, 0.25))

    def record(self, wall_seconds: float, stalled: bool) -> None:
        """Take account of held spans that lasted this long on the host."""
        # A stall lengthens the next timeout too, in case the host was only slow, but not by much.
        self._invested += min(wall_seconds, 0.02) if stalled else wall_seconds
        self.stalls += stalled
        if stalled and self.stalls >= (2 if self.host_seconds > _SLOW_HOST else 3):
            self.stop_blocking("the body synchronises, or one pass overfills the launch queue")

    def forgive(self) -> None:
        """A new entry into the body may use kernels of its own for the first time."""
        self.stalls, self._invested = 0, 0.0
