"""Times JAX on its own stream, to leave out the host callback that a context-wide span waits for."""

from __future__ import annotations

from dataclasses import dataclass

from lapmark import _cuda
from lapmark.cuda.streams import Place, jax_stream
from lapmark.results.rows import Note

# Streams that are let go together delay each other's events by up to this many seconds.
_CROSSTALK = 2.5e-6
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
    """Events on JAX's stream and on the held one, inside a context-wide span."""

    def __init__(self, place: Place, stream: int, signs: JaxSigns) -> None:
        self._context = context = place.device.context
        self._held_stream, self._stream = place.stream, stream
        self._start, self._stop, self._held_stop = (_cuda.Event(context) for _ in range(3))
        self._signs = signs
        self._has_start = self._has_stop = False

    def start(self) -> None:
        # JAX's stream may get its turn only after the held one's work, so it needs a start of its own.
        self._has_start = self._signs.is_used
        if self._has_start:
            self._start.record(self._stream)

    def stop(self) -> None:
        """Call it before the release, when all that the body queued is still waiting."""
        # Event times cannot tell that JAX is unused: an idle stream may share a busy one's hardware queue.
        self._has_stop = self._has_start or not self._context.is_idle(self._stream)
        if self._has_stop:
            self._signs.is_used = True
            self._stop.record(self._stream)
            self._held_stop.record(self._held_stream)

    def choose(self, everywhere: float, start: _cuda.Event, cost: float) -> tuple[float, bool]:
        """The seconds of a span that began at `start` and read `everywhere`, and whether JAX worked in it."""
        if not self._has_stop:
            return everywhere, False
        on_jax = self._stop.seconds_since(self._start if self._has_start else start) - cost
        on_held = self._held_stop.seconds_since(start) - cost
        if self._has_start and on_jax <= _CROSSTALK:
            return on_held if everywhere - on_held < 3 * _CROSSTALK else everywhere, False
        # The held stream is never quite idle: each of JAX's calls takes about a microsecond of it.
        watched, signs = max(on_jax, on_held), self._signs
        if everywhere - watched >= (_LATE_CALLBACK if signs.spans else _CALLBACK):
            return everywhere, True
        signs.spans += 1
        signs.long_waits += everywhere - watched > _SLOW_CALLBACK
        return watched, True
