"""Notices a GPU that lowered its clock during a measurement. The samples are kept either way."""

from __future__ import annotations

from lapmark._core import now
from lapmark.cuda import nvml
from lapmark.cuda.device import Device
from lapmark.results.rows import Note

# From nvml.h. Idling and application clocks are no throttling.
_REASONS = {0x4: "power cap", 0x8: "hardware slowdown", 0x60: "temperature", 0x80: "power brake"}
_SECONDS_BETWEEN_LOOKS = 0.05


class ThrottleWatch:
    def __init__(self) -> None:
        self._next_look = now() + _SECONDS_BETWEEN_LOOKS
        self._slowest: tuple[int, str] | None = None

    def look_now_and_then(self, device: Device) -> None:
        if now() >= self._next_look:
            self._look(device)

    def _look(self, device: Device) -> None:
        mask = nvml.clock_event_reasons(device)
        reasons = ", ".join(reason for bits, reason in _REASONS.items() if mask & bits)
        if reasons and (megahertz := nvml.sm_megahertz(device)):
            self._slowest = min(self._slowest or (megahertz, reasons), (megahertz, reasons))
        self._next_look = now() + _SECONDS_BETWEEN_LOOKS

    def verdict(self, device: Device) -> Note | None:
        """On the time since the last verdict."""
        self._look(device)
        slowest, self._slowest = self._slowest, None
        full = device.max_sm_megahertz
        if slowest is None or slowest[0] > 0.98 * full:
            return None
        return Note("throttled", f"throttled ({slowest[1]}): the SM clock fell to {slowest[0]} of {full} MHz")
