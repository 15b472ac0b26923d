"""`--benchmark_devices`: a worker sees only its own GPU, so even what it allocates at import lands there."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

from lapmark.definition.instance import Instance
from lapmark.runner.isolation.messages import VISIBLE_DEVICES
from lapmark.runner.settings import UsageError


def needs_gpu(instance: Instance) -> bool:
    return instance.family.gpu is not None or instance.family.device is not None


def showing_only(indices: Sequence[int]) -> dict[str, str]:
    """The environment for those of the user's devices. With no index, for all."""
    if not indices:
        return {}
    if VISIBLE_DEVICES not in os.environ:
        return {VISIBLE_DEVICES: ",".join(map(str, indices))}
    visible = os.environ[VISIBLE_DEVICES].split(",")
    return {VISIBLE_DEVICES: ",".join(visible[index].strip() for index in indices if index < len(visible))}


def chosen_gpus(context: dict[str, Any], chosen: Sequence[int]) -> list[dict[str, Any]]:
    """The facts of the GPUs to use. The context's worker saw only those, so they are renumbered."""
    gpus: list[dict[str, Any]] = context["lapmark"].get("gpus", [])
    if len(gpus) < len(chosen):
        raise UsageError(
            f"--benchmark_devices names GPU {chosen[len(gpus)]}, which is not there; see lapmark devices"
        )
    if chosen:
        gpus[:] = [gpu | {"index": index} for gpu, index in zip(gpus, chosen, strict=False)]
    return gpus
