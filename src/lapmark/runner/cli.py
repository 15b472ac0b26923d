"""The `lapmark` command."""

from __future__ import annotations

import importlib
import sys

from lapmark._version import __version__
from lapmark.definition.checks import suggestion
from lapmark.runner.program import exit_on_usage_error
from lapmark.runner.settings import UsageError

# Each module has a `main(arguments)` that returns the exit code.
_COMMANDS = {
    "run": "Run the benchmarks of scripts, or of a folder's bench_*.py and *_benchmark.py.",
    "compare": "Say which benchmarks got faster or slower between two result files.",
    "ab": "Compare two commands in alternating rounds: the gate for noisy machines.",
    "merge": "Join the result files of a sharded run.",
    "show": "Print a result file as a table.",
    "plot": "Draw result files.",
    "devices": "Describe the GPUs.",
}


def main() -> int:
    command, *arguments = sys.argv[1:] or ["--help"]
    if command in ("-h", "--help"):
        print("usage: lapmark COMMAND [ARGUMENT...]\n")
        print("\n".join(f"  {name:<9}{summary}" for name, summary in _COMMANDS.items()))
        return 0
    if command == "--version":
        print(f"lapmark {__version__}")
        return 0
    with exit_on_usage_error():
        if command not in _COMMANDS:
            raise UsageError(f"there is no command {command!r}{suggestion(command, list(_COMMANDS))}")
        return int(importlib.import_module(f"lapmark.runner.commands.{command}").main(arguments))
