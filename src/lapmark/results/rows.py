"""The row: one entry of a report, and the seam between measuring and reporting."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from lapmark.results.counters import CounterStyle
from lapmark.results.units import PER_SECOND

# Of the `lapmark` keys, in the context and in rows. Raise it only with a migration in `reading.py`.
FORMAT_VERSION = 1

MEMORY_KEYS = ("allocs_per_iter", "max_bytes_used", "total_allocated_bytes", "net_heap_growth")

# Counters share a JSON object with these, so none may take one of their names.
ROW_KEYS = frozenset(
    {"name", "family_index", "per_family_instance_index", "run_name", "run_type", "repetitions"}
    | {"repetition_index", "threads", "aggregate_name", "aggregate_unit", "error_occurred", "error_message"}
    | {"skipped", "skip_message", "iterations", "real_time", "cpu_time", "time_unit", "cpu_coefficient"}
    | {"real_coefficient", "big_o", "rms", "label", "lapmark", *MEMORY_KEYS}
)


class Note(NamedTuple):
    """Something a reader of the number should know. `code` is stable; `message` is for people."""

    code: str
    message: str


class Skip(NamedTuple):
    message: str
    is_error: bool


@dataclass(slots=True)
class Row:
    """One repetition, one statistic over repetitions, or half of a complexity fit."""

    run_name: str
    family_index: int = 0
    per_family_instance_index: int = 0
    repetitions: int = 1
    repetition_index: int = 0
    threads: int = 1
    iterations: int = 0
    # Per iteration, in `time_unit`. Ratios in a percentage row; coefficients in a BigO row.
    real_time: float = 0.0
    cpu_time: float = 0.0
    time_unit: str = "ns"
    label: str = ""
    skip: Skip | None = None
    counters: dict[str, float] = field(default_factory=dict)
    counter_styles: dict[str, CounterStyle] = field(default_factory=dict)
    # All that Google Benchmark lacks, as JSON-ready values: the `lapmark` key of the file.
    details: dict[str, Any] = field(default_factory=dict)
    memory: dict[str, float] | None = None
    aggregate_name: str = ""
    aggregate_unit: str = "time"
    # The curve of a complexity fit, on both its BigO and its RMS row.
    big_o: str = ""

    @property
    def name(self) -> str:
        return f"{self.run_name}_{self.aggregate_name}" if self.aggregate_name else self.run_name

    @property
    def is_ratio(self) -> bool:
        return self.aggregate_unit == "percentage"

    @property
    def real_seconds(self) -> float:
        return self.real_time / PER_SECOND[self.time_unit]

    @property
    def cpu_seconds(self) -> float:
        return self.cpu_time / PER_SECOND[self.time_unit]

    @property
    def notes(self) -> list[Note]:
        return [Note(note["code"], note["message"]) for note in self.details.get("notes", ())]

    def add_note(self, note: Note) -> None:
        self.details.setdefault("notes", []).append(note._asdict())

    def fail(self, skip: Skip) -> None:
        """Make this a skipped or error row, with no measurement left in it."""
        self.skip, self.real_time, self.cpu_time, self.memory = skip, 0.0, 0.0, None
        self.counters, self.counter_styles = {}, {}
        self.details = {key: value for key, value in self.details.items() if key == "params"}

    def failed_aggregate(self, name: str, skip: Skip) -> Row:
        """An error row in place of an aggregate of this row's instance that could not be computed."""
        place = (self.family_index, self.per_family_instance_index, self.repetitions)
        return Row(
            self.run_name,
            *place,
            threads=self.threads,
            time_unit=self.time_unit,
            skip=skip,
            aggregate_name=name,
        )

    def to_json(self) -> dict[str, Any]:
        """The row as Google Benchmark writes it, key for key and in its order."""
        row: dict[str, Any] = {
            "name": self.name,
            "family_index": self.family_index,
            "per_family_instance_index": self.per_family_instance_index,
            "run_name": self.run_name,
            "run_type": "aggregate" if self.aggregate_name else "iteration",
            "repetitions": self.repetitions,
        }
        if self.aggregate_name:
            row["threads"] = self.threads
            row["aggregate_name"] = self.aggregate_name
            row["aggregate_unit"] = self.aggregate_unit
        else:
            row["repetition_index"] = self.repetition_index
            row["threads"] = self.threads
        if self.skip and self.skip.is_error:
            row.update(error_occurred=True, error_message=self.skip.message)
        elif self.skip:
            row.update(skipped=True, skip_message=self.skip.message)
        if not self.big_o:
            row["iterations"] = self.iterations
            row["real_time"] = self.real_time
            row["cpu_time"] = self.cpu_time
            row["time_unit"] = self.time_unit
        elif self.is_ratio:
            row["rms"] = self.cpu_time
        else:
            row.update(cpu_coefficient=self.cpu_time, real_coefficient=self.real_time)
            row.update(big_o=self.big_o, time_unit=self.time_unit)
        if self.counters:
            row.update(self.counters)
        if self.memory:
            row.update(self.memory)
        if self.label:
            row["label"] = self.label
        if self.details:
            row["lapmark"] = self.details
        return row
