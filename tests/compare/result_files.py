"""Made-up result files, and a way to run the commands on them."""

import importlib
import json
from typing import NamedTuple

from lapmark.runner.program import exit_on_usage_error

WOBBLE = (1.0, 1.004, 0.997, 1.002, 0.997)


def rows(name, *times, unit="ns", **keys):
    return [
        {
            "name": name,
            "run_name": name,
            "run_type": "iteration",
            "repetitions": len(times),
            "repetition_index": index,
            "iterations": 100,
            "real_time": time,
            "cpu_time": time,
            "time_unit": unit,
            **keys,
        }
        for index, time in enumerate(times)
    ]


def steady(name, time, **keys):
    """Five repetitions within half a percent of `time`."""
    return rows(name, *[time * factor for factor in WOBBLE], **keys)


def failed(name):
    return rows(name, 0, error_occurred=True, error_message="out of memory")


def skipped(name):
    return rows(name, 0, skipped=True, skip_message="no GPU")


def save(path, entries, **context):
    path.write_text(json.dumps({"context": context, "benchmarks": entries}, indent=2))
    return path


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def entries(self):
        return json.loads(self.out)["benchmarks"]

    @property
    def verdicts(self):
        return {entry["name"]: entry["verdict"] for entry in self.entries}


def lapmark_command(capsys, command, *arguments):
    main = importlib.import_module(f"lapmark.runner.commands.{command}").main
    try:
        with exit_on_usage_error():
            code = main(list(map(str, arguments)))
    except SystemExit as ending:
        code = ending.code
    return Outcome(code, *capsys.readouterr())
