"""The lines about the machine that come before a table."""

from __future__ import annotations

from typing import Any

from lapmark.reporters.text import printable
from lapmark.results.context import CONTEXT_KEYS

_WARNINGS = {
    "cpu_scaling_enabled": "CPU scaling is enabled, which adds noise to host times. "
    "Turn it off with: cpupower frequency-set --governor performance",
    "aslr_enabled": "ASLR is enabled, which can add noise to host times. Turn it off with: setarch -R ...",
}


def describe_gpu(gpu: dict[str, Any]) -> str:
    return (
        f"GPU {gpu['index']}: {gpu['name']}, {gpu['l2_bytes'] / 2**20:g} MiB L2, "
        f"{gpu['peak_bytes_per_second'] / 1e9:.0f} GB/s peak, CUDA {gpu['cuda_version']}"
    )


def preamble(context: dict[str, Any]) -> str:
    cpus = context["num_cpus"]
    lines = [
        context["date"],
        f"Running {context['executable']}",
        f"Run on ({cpus} X {context['mhz_per_cpu']:g} MHz CPU {'s' if cpus > 1 else ''})",
    ]
    if context["caches"]:
        lines.append("CPU Caches:")
    for cache in context["caches"]:
        copies = f" (x{cpus // cache['num_sharing']})" if cache["num_sharing"] else ""
        lines.append(f"  L{cache['level']} {cache['type']} {cache['size'] // 1024} KiB{copies}")
    if context["load_avg"]:
        lines.append("Load Average: " + ", ".join(f"{load:.2f}" for load in context["load_avg"]))
    lines += map(describe_gpu, context["lapmark"].get("gpus", ()))
    lines += [f"{key}: {value}" for key, value in context.items() if key not in CONTEXT_KEYS]
    lines += [f"***WARNING*** {warning}" for key, warning in _WARNINGS.items() if context.get(key)]
    if context["library_build_type"] == "debug":
        lines.append("***WARNING*** This is a debug build of Python, which is slower. Use a release build.")
    return "".join(printable(line) + "\n" for line in lines)
