"""Frees what an instance left in reference cycles, such as its arrays, before the next one starts."""

from __future__ import annotations

import gc
import time

# A full collection that nothing calls for comes at most this often, and takes at most this share of the time.
_SECONDS, _SHARE = 1.0, 0.01


def _promotions() -> int:
    """How many collections so far have moved their survivors into the oldest generation."""
    _, middle, oldest = gc.get_stats()
    return int(middle["collections"] + oldest["collections"])


class Sweeper:
    """A full collection takes tens of milliseconds beside a large framework; a young one, a microsecond."""

    def __init__(self) -> None:
        self._promotions = _promotions()
        self._due = time.monotonic() + _SECONDS

    def sweep(self) -> None:
        # Unless something was promoted since the last sweep, all that the instance made is still young.
        promotions, began = _promotions(), time.monotonic()
        if promotions == self._promotions and began < self._due:
            gc.collect(1)
        else:
            gc.collect()
            self._due = began + max(_SECONDS, (time.monotonic() - began) / _SHARE)
        self._promotions = promotions + 1
