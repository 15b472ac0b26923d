"""The counters that `--benchmark_gpu_counters` can name, and what their values mean."""

from __future__ import annotations

import re
from typing import NamedTuple


class GpuCounter(NamedTuple):
    name: str
    # A level is averaged by time; an amount is summed, and reported per iteration.
    is_level: bool
    # The PM sampling metrics that give it, of which a GPU may have only one. Empty if NVML does.
    metrics: tuple[str, ...] = ()
    # The value lies between 0 and 1, where the metric is a percentage.
    is_ratio: bool = False
    unit: str = ""

    @property
    def base(self) -> int:
        """Of the k, M and G with which it is shown."""
        return 1024 if "bytes" in self.name else 1000


_HIT_RATE = "lts__average_t_sector_hit_rate_realtime.pct"
# Hopper has the one-pass form only under a group's name.
_L2_HIT_RATE = (_HIT_RATE, f"LTS.TriageCompute.{_HIT_RATE}", "lts__t_sector_hit_rate.pct")

SHORT_NAMES = {
    counter.name: counter
    for counter in (
        GpuCounter("dram_read_bytes", False, ("dram__bytes_read.sum",)),
        GpuCounter("dram_write_bytes", False, ("dram__bytes_write.sum",)),
        GpuCounter("dram_bytes", False, ("dram__bytes.sum",)),
        GpuCounter("l2_bytes", False, ("lts__t_bytes.sum",)),
        GpuCounter("l2_hit_rate", True, _L2_HIT_RATE, is_ratio=True),
        GpuCounter("sm_activity", True, ("sm__cycles_active.avg.pct_of_peak_sustained_elapsed",), True),
        GpuCounter("energy", False, unit="J"),
        GpuCounter("power", True, unit="W"),
        GpuCounter("sm_clock", True, unit="Hz"),
        GpuCounter("memory_clock", True, unit="Hz"),
    )
}


def gpu_counter(name: str) -> GpuCounter:
    """The counter with a short name, or with a metric's full name."""
    if name in SHORT_NAMES:
        return SHORT_NAMES[name]
    if not re.fullmatch(r"(\w+\.)*\w+__\w+(\.\w+)+", name):
        raise ValueError(
            f"there is no GPU counter {name!r}; use {', '.join(SHORT_NAMES)}, "
            "or a metric's full name, such as sm__inst_executed.sum"
        )
    if name.endswith((".min", ".max")):
        raise ValueError(f"{name} cannot be added up over samples; use .sum or .avg")
    # A count ends with its roll-up over the GPU's units. Any further suffix makes it a rate or a share.
    return GpuCounter(name, not name.endswith((".sum", ".avg")), (name,))
