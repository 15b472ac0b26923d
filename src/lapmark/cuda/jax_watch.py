"""Times JAX on its own stream, to leave out the host callback that a context-wide span waits for."""

from __future__ import annotations

from dataclasses import dataclass

from lapmark import _cuda
from lapmark.cuda.spans import EventPair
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
    # The body works without JAX, so the watch would only add noise.
    is_absent: bool = False
    # Of the spans that were taken for JAX's: how many, and how many had a long wait for other streams.
    spans: int = 0
    long_waits: int = 0

    def watch(self, place: Place) -> JaxWatch | None:
        stream = None if self.is_absent or not _cuda.has_context_events() else jax_stream(place.device)
        return JaxWatch(place, stream, self) if stream else None

    @property
    def note(self) -> Note | None:
        """No event tells a slow callback from work on a side stream."""
        return _UNSURE if self.long_waits > max(2, self.spans / 5) else None


class JaxWatch:
    """Events on JAX's stream and on the held one, inside a context-wide span."""

    def __init__(self, place: Place, stream: int, signs: JaxSigns) -> None:
        self._held_stream = place.stream
        self._stream = stream
        self._on_jax = EventPair(place.device)
        self._held_stop = _cuda.Event(place.device.context)
        self.signs = signs

    def start(self) -> None:
        self._on_jax.start.record(self._stream)

    def stop(self) -> None:
        self._on_jax.stop.record(self._stream)
        self._held_stop.record(self._held_stream)

    def choose(self, everywhere: float, start: _cuda.Event, cost: float) -> float:
        """The seconds of a span that began at `start`, and read `everywhere` across all streams."""
        signs = self.signs
        on_jax = self._on_jax.seconds() - cost
        on_held = self._held_stop.seconds_since(start) - cost
        if on_jax <= _CROSSTALK:
            signs.is_absent = not signs.is_used and max(on_held, everywhere - 3 * _CROSSTALK) > cost
            return on_held if everywhere - on_held < 3 * _CROSSTALK else everywhere
        signs.is_used, signs.is_absent = True, False
        # The held stream is never quite idle: each of JAX's calls takes about a microsecond of it.
        watched = max(on_jax, on_held)
        if everywhere - watched >= (_LATE_CALLBACK if signs.spans else _CALLBACK):
            return everywhere
        signs.spans += 1
        signs.long_waits += everywhere - watched > _SLOW_CALLBACK
        return watched
