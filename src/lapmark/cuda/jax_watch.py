"""Times JAX on its own stream, to leave out the host callback that a context-wide span waits for."""

from __future__ import annotations

from dataclasses import dataclass

from lapmark import _cuda
from lapmark.cuda.streams import Place, jax_stream
from lapmark.results.rows import Note

# Seconds of the callback, which follows each computation on another stream. It needs a turn on the CPU,
# so it is slow on a busy host, and once a body is known to be JAX's it may be later still.
_SLOW_CALLBACK, _CALLBACK, _LATE_CALLBACK = 250e-6, 400e-6, 4e-3

_UNSURE = Note(
    "jax_stream_only",
    "what ran on after JAX's work was left out as its callback; use_kernel_time() counts any side streams",
)


@dataclass(slots=True)
class JaxSigns:
    """What the spans of one body have shown so far."""

    is_used: bool = False
    # Of the spans that were taken for JAX's: how many, and how many had a long wait for other streams.
    spans: int = 0
    long_waits: int = 0

    def watch(self, place: Place) -> JaxWatch | None:
        stream = jax_stream(place.device) if _cuda.has_context_events() else None
        return JaxWatch(place, stream, self) if stream else None

    @property
    def note(self) -> Note | None:
        """No event tells a slow callback from work on a side stream."""
        return _UNSURE if self.long_waits > max(2, self.spans / 5) else None


class JaxWatch:
    """Marks the ends of JAX's stream and of the held one, inside a context-wide span."""

    def __init__(self, place: Place, stream: int, signs: JaxSigns) -> None:
        self._context = place.device.context
        self._stream = stream
        self._ends = [(_cuda.Event(self._context), each) for each in (stream, place.stream)]
        self._signs = signs
        self.has_work = False

    def stop(self) -> None:
        """Call it before the release, and with no earlier span's work left on JAX's stream."""
        # Event times cannot tell: an idle stream may share a hardware queue with a busy one.
        self.has_work = not self._context.is_idle(self._stream)
        for event, stream in self._ends if self.has_work else ():
            event.record(stream)

    def choose(self, everywhere: float, start: _cuda.Event) -> float:
        """The seconds of a span that began at `start`, and read `everywhere` across all streams."""
        if not self.has_work:
            return everywhere
        signs = self._signs
        signs.is_used = True
        # The held stream is never quite idle: each of JAX's calls takes about a microsecond of it.
        watched = max(event.seconds_since(start) for event, _ in self._ends)
        if everywhere - watched >= (_LATE_CALLBACK if signs.spans else _CALLBACK):
            return everywhere
        signs.spans += 1
        signs.long_waits += everywhere - watched > _SLOW_CALLBACK
        return watched
