"""The results of a run, as an object."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from lapmark.results.rows import Row


@dataclass
class Results:
    context: dict[str, Any]
    rows: list[Row]
