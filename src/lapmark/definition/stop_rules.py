"""Rules that say when a sampled repetition has enough samples."""

from __future__ import annotations

import math

from lapmark.definition import checks
from lapmark.results.samples import Samples

DEFAULT_MIN_TIME = 0.5

_FLOOR_SAMPLES, _FLOOR_PASSES = 10, 32


class StopRule:
    """The base of all rules. Whatever a rule says, sampling ends at `max_time`."""

    # `should_stop` is not asked before there are this many samples.
    min_samples = 3
    # Whether to end at the floor when every time is zero, so that noise is undefined.
    needs_noise = True

    def start(self) -> None:
        """Called whenever sampling starts afresh."""

    def should_stop(self, samples: Samples) -> str | bool | None:
        """Called after each sample, or as `samples_until_asked` allows. Return a reason, or True, to stop."""
        raise NotImplementedError

    def samples_until_asked(self, samples: Samples) -> int:
        """How many may be taken before `should_stop` is due, which lets a GPU timer keep its device busy."""
        return self.min_samples - samples.count


def past_floor(samples: Samples) -> bool:
    """Enough passes to have met one that is slow now and then; for slow bodies, enough time."""
    count = samples.count
    return (count >= _FLOOR_SAMPLES and samples.passes >= _FLOOR_PASSES) or (
        count >= 3 and samples.total >= 0.05
    )


class Precision(StopRule):
    """Until the mean's 95 % interval is within `within` of it, or has stopped improving."""

    def __init__(self, within: float = 0.005) -> None:
        self._within = checks.amount("within", within)
        # An interval shrinks with the root of the effort, so a tighter one earns a longer wait.
        self._patience = 0.02 * max(1.0, 0.005 / self._within) ** 2

    def start(self) -> None:
        self._last_look = (0, 0.0, math.inf)

    def samples_until_asked(self, samples: Samples) -> int:
        count = samples.count
        for_passes = math.ceil((_FLOOR_PASSES - samples.passes) * count / samples.passes)
        to_floor = max(_FLOOR_SAMPLES - count, for_passes)
        return to_floor if to_floor > 0 else count // 4

    def should_stop(self, samples: Samples) -> str | None:
        if not past_floor(samples):
            return None
        interval = samples.interval
        if interval <= self._within * samples.mean:
            return "precision"
        if interval <= samples.resolution:
            return "resolution"
        if samples.count >= 10 and samples.wall >= 5 * self._patience:
            return "plateau"  # Even ideal samples would now narrow it by less than a tenth per look.
        count, wall, last_interval = self._last_look
        if samples.count >= count + 3 and samples.wall >= wall + self._patience:
            self._last_look = (samples.count, samples.wall, interval)
            if interval > 0.9 * last_interval:
                return "plateau"
        return None


class RelativeDeviation(StopRule):
    """After `min_time`, until the relative standard deviation is under `max_noise` or has levelled off."""

    min_samples = 10

    def __init__(self, max_noise: float = 0.005) -> None:
        self._max_noise = checks.amount("max_noise", max_noise)

    def start(self) -> None:
        self._last_look = (0, math.inf)

    def should_stop(self, samples: Samples) -> str | None:
        noise = samples.noise or 0.0
        if noise < self._max_noise:
            return "stdrel"
        count, last_noise = self._last_look
        if samples.count >= 1.25 * count + 10:
            self._last_look = (samples.count, noise)
            if abs(noise - last_noise) < 0.05 * noise:
                return "plateau"
        return None


class SampleCount(StopRule):
    needs_noise = False

    def __init__(self, count: int = 100) -> None:
        self.min_samples = checks.integer("count", count, least=1)

    def should_stop(self, samples: Samples) -> str:
        return "samples"


class MinTime(StopRule):
    """Adds nothing to `min_time`, which every rule waits for."""

    def should_stop(self, samples: Samples) -> str | None:
        return "min_time" if past_floor(samples) else None


RULES: dict[str, type[StopRule]] = {
    "min_time": MinTime,
    "precision": Precision,
    "stdrel": RelativeDeviation,
    "samples": SampleCount,
}


def make_rule(rule: str | StopRule, **settings: float) -> StopRule:
    if isinstance(rule, StopRule):
        if settings:
            raise TypeError("settings go with a rule's name; pass them to your StopRule's constructor")
        return rule
    return RULES[checks.choice("the stop rule", rule, *RULES)](**settings)
