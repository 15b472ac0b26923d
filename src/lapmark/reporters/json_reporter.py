"""Google Benchmark's JSON."""

from __future__ import annotations

import json
import math
from collections.abc import Sequence
from json.encoder import encode_basestring_ascii
from typing import Any

from lapmark.reporters.base import Context, Reporter
from lapmark.reporters.output import Output
from lapmark.results.rows import Row

_ENDING = "\n  ]\n}\n"
# With `indent`, the encoder is pure Python and ten times slower; this separator gives the same layout.
_one_key_a_line = json.JSONEncoder(
    separators=(",\n      ", ": "), allow_nan=False, check_circular=False
).encode


def _finite(value: Any) -> Any:
    """`value` with null for each NaN and infinity, which JSON lacks."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _plain_text(row: Row) -> str:
    """What `_layout` makes of the commonest row, in a quarter of the time."""
    name = encode_basestring_ascii(row.run_name)
    return f"""    {{
      "name": {name},
      "family_index": {row.family_index},
      "per_family_instance_index": {row.per_family_instance_index},
      "run_name": {name},
      "run_type": "iteration",
      "repetitions": {row.repetitions},
      "repetition_index": {row.repetition_index},
      "threads": {row.threads},
      "iterations": {row.iterations},
      "real_time": {row.real_time},
      "cpu_time": {row.cpu_time},
      "time_unit": "{row.time_unit}"
    }}"""


def row_text(row: Row) -> str:
    has_more = row.aggregate_name or row.skip or row.counters or row.memory or row.label or row.details
    if not has_more and math.isfinite(row.real_time + row.cpu_time):
        return _plain_text(row)
    try:
        return _layout(row.to_json())
    except ValueError:
        return _layout(_finite(row.to_json()))


def _layout(values: dict[str, Any]) -> str:
    details = values.pop("lapmark", None)
    text = _one_key_a_line(values)[1:-1]
    if details:
        lines = [f"{json.dumps(key)}: {json.dumps(value, allow_nan=False)}" for key, value in details.items()]
        text += ',\n      "lapmark": {\n        ' + ",\n        ".join(lines) + "\n      }"
    return f"    {{\n      {text}\n    }}"


class JsonReporter(Reporter):
    def __init__(self, output: Output) -> None:
        self._output = output
        self._separator = "\n"

    def report_context(self, context: Context) -> bool:
        self.write_all(context.values, ())
        return True

    def write_all(self, context: dict[str, Any], rows: Sequence[Row]) -> None:
        """Start the report with these rows, in one step. In a file they replace whatever was there."""
        values = json.dumps(context, indent=2).replace("\n", "\n  ")
        text = f'{{\n  "context": {values},\n  "benchmarks": [' + ",".join(
            "\n" + row_text(row) for row in rows
        )
        (self._output.rewrite if self._output.can_rewrite else self._output.write)(text, _ENDING)
        self._separator = ",\n" if rows else "\n"

    def report_runs(self, rows: Sequence[Row]) -> None:
        self._output.write(self._separator + ",\n".join(map(row_text, rows)), _ENDING)
        self._separator = ",\n"
