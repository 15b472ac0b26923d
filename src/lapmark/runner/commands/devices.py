"""`lapmark devices`: what a report's context says about the GPUs and the clocks."""

from __future__ import annotations

import argparse
from collections.abc import Sequence

from lapmark import _core
from lapmark.cuda.facts import describe_all
from lapmark.reporters.output import say
from lapmark.results.units import format_seconds


def _shown(name: str, value: object) -> str:
    if not isinstance(value, int | float):
        return str(value)
    if name.endswith(("_seconds", "_resolution")):
        return format_seconds(value)
    if name.endswith("_bytes"):
        return f"{value / 2**20:,.0f} MiB"
    return f"{value / 1e9:,.0f} GB/s" if name.endswith("_per_second") else str(value)


def main(arguments: Sequence[str]) -> int:
    argparse.ArgumentParser("lapmark devices", description="Describe the GPUs and the clocks.").parse_args(
        arguments
    )
    sections = {
        "Host": {"real_resolution": _core.wall_resolution(), "cpu_resolution": _core.cpu_resolution()}
    }
    problem = None
    try:
        sections |= {f"GPU {facts.pop('index')}": facts for facts in describe_all(measure=True)}
    except RuntimeError as error:
        problem = error
    for title, facts in sections.items():
        print(title)
        print("\n".join(f"  {name:<23}{_shown(name, value)}" for name, value in facts.items()))
    if problem:
        say(f"no GPU to describe: {problem}")
    return 1 if problem else 0
