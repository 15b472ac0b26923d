"""What the flags say, as one value that is passed down."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


class UsageError(ValueError):
    """A bad flag, an empty selection or an unusable output. Nothing has run; the exit code is 2."""


@dataclass(frozen=True)
class Settings:
    """One field for each `--benchmark_*` flag, under its name."""

    list_tests: bool = False
    filter: str = ""
    # Seconds if a float, a fixed count if an int.
    min_time: float | int | None = None
    max_time: float | None = None
    min_warmup_time: float = 0.0
    repetitions: int = 1
    stop: str | None = None
    cache: str | None = None
    param: Mapping[str, Sequence[str]] = field(default_factory=dict)
    dry_run: bool = False
    enable_random_interleaving: bool = False
    report_aggregates_only: bool = False
    display_aggregates_only: bool = False
    format: str = "console"
    out: str = ""
    out_format: str = "json"
    # None means only on a terminal.
    color: bool | None = None
    counters_tabular: bool = False
    context: Mapping[str, str] = field(default_factory=dict)
    # Empty until the program fills in its default.
    time_unit: str = ""
    perf_counters: Sequence[str] = ()
    memory: bool = False
    profile: str = ""
    kernels: bool = False
    gpu_counters: Sequence[str] = ()
    trace: str = ""
    timeout: float | None = None
    # None leaves it to the command and the other flags.
    isolation: str | None = None
    resume: bool = False
    # None is the current device alone; an empty tuple is all of them.
    devices: tuple[int, ...] | None = None
    # This shard's index, and how many there are.
    shard: tuple[int, int] | None = None
    v: int = 0
