"""The profiler manager of `--benchmark_profile`."""

from __future__ import annotations

import cProfile
import re
from pathlib import Path

from lapmark.definition.instance import Instance
from lapmark.timing.managers import ProfilerManager


def file_name(instance: Instance) -> str:
    """Safe on any file system. The indices keep apart names that differ only in unsafe characters."""
    readable = re.sub(r"[^\w.-]+", "_", instance.name, flags=re.ASCII)[:150]
    return f"{instance.family_index}-{instance.index_in_family}-{readable}.prof"


class PythonProfile(ProfilerManager):
    """One cProfile file for an instance, summed over its repetitions."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._profile = cProfile.Profile()

    def after_setup_start(self) -> None:
        self._profile.enable()

    def before_teardown_stop(self) -> None:
        self._profile.dump_stats(self._path)
