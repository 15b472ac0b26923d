"""Whether a suite runs in workers, and whether this process is one."""

from __future__ import annotations

import builtins
import dataclasses
import os
import sys
from collections.abc import Sequence
from typing import NamedTuple

from lapmark.definition.family import Family
from lapmark.runner.settings import Settings, UsageError

VARIABLE = "LAPMARK_WORKER"

try:
    # A worker starts here, and then changes folder wherever the script does.
    START_FOLDER: str | None = os.getcwd()
except OSError:
    START_FOLDER = None


class Served(SystemExit):
    """Ends a worker's scripts once its parent needs it no more."""


class Assignment(NamedTuple):
    parent: int
    descriptor: int
    # Which of the script's suites to serve, from 0.
    call: int


def assignment() -> Assignment | None:
    """None unless this process is a worker. One that a worker starts inherits the variable, but is none."""
    if VARIABLE not in os.environ:
        return None
    given = Assignment(*map(int, os.environ[VARIABLE].split(":")))
    return given if given.parent == os.getppid() else None


def is_interactive() -> bool:
    return hasattr(builtins, "__IPYTHON__") or hasattr(sys, "ps1") or "ipykernel" in sys.modules


def _flag_for_workers(settings: Settings) -> str:
    if settings.isolation in ("crash", "each"):
        return f"--benchmark_isolation={settings.isolation}"
    if settings.devices is not None:
        return "--benchmark_devices"
    return "--benchmark_timeout" if settings.timeout else ""


def refuse_workers(settings: Settings, where: str) -> None:
    if flag := _flag_for_workers(settings):
        raise UsageError(
            f"{flag} needs worker processes, which {where} cannot start; "
            "put the benchmarks in a script that calls main(), or use lapmark run"
        )


def _is_one_of_many_ranks() -> bool:
    from lapmark.runner.launchers import job_size

    return job_size() > 1


def leaves_loading_to_workers(settings: Settings) -> bool:
    """For `lapmark run`. Under a launcher, only the benchmarks themselves can say whether workers will do."""
    if settings.isolation == "none" or settings.list_tests or sys.platform == "win32":
        return False
    return not (assignment() or is_interactive() or _is_one_of_many_ranks())


def settled(settings: Settings, families: Sequence[Family]) -> Settings:
    """The settings with their isolation decided."""
    flag = _flag_for_workers(settings)
    if not flag or settings.list_tests:
        return dataclasses.replace(settings, isolation="none")
    if any(family.distributed for family in families) and _is_one_of_many_ranks():
        if flag != "--benchmark_timeout":
            raise UsageError(
                f"{flag} needs worker processes, and the ranks of a distributed job cannot be; drop it"
            )
        return dataclasses.replace(settings, isolation="none")
    if settings.isolation == "none":
        raise UsageError(f"{flag} needs worker processes; drop --benchmark_isolation=none")
    if sys.platform == "win32":
        raise UsageError(f"{flag} needs worker processes, which lapmark has on Linux and macOS only")
    if getattr(sys.modules["__main__"], "__file__", "") == "<stdin>":
        refuse_workers(settings, "a script on standard input")
    return dataclasses.replace(settings, isolation=settings.isolation or "crash")
