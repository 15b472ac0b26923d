"""Google Benchmark's console table, with noise and notes."""

from __future__ import annotations

from collections.abc import Sequence

from lapmark.reporters.base import Context, Reporter
from lapmark.reporters.output import Output
from lapmark.reporters.text import printable, time_cell, with_prefix
from lapmark.results.counters import PLAIN_STYLE
from lapmark.results.rows import Row

_RED, _GREEN, _YELLOW, _BLUE, _CYAN, _WHITE = 1, 2, 3, 4, 6, 7
_BREAKDOWN = frozenset({"regions", "kernels", "gpu_counters"})


def _coloured(text: str, colour: int = 0) -> str:
    return f"\x1b[0;3{colour}m{text}\x1b[m" if colour else f"{text}\x1b[m"


def _plain(text: str, colour: int = 0) -> str:
    return text


def counter_text(row: Row, name: str) -> str:
    if row.is_ratio:
        return f"{100 * row.counters[name]:.2f}%"
    suffix, base = row.counter_styles.get(name, PLAIN_STYLE)
    return with_prefix(row.counters[name], base) + suffix


class ConsoleReporter(Reporter):
    def __init__(self, output: Output, *, colour: bool = False, tabular: bool = False) -> None:
        self._output = output
        self._paint = _coloured if colour else _plain
        self._tabular = tabular
        # The counters under the last header; None before the first.
        self._columns: list[str] | None = None
        # A note is shown once per instance, not for each repetition.
        self._said: set[tuple[str, str]] = set()
        self._name_width = 10
        self._sampled = False

    def report_context(self, context: Context) -> bool:
        self._name_width, self._sampled = context.name_width, context.sampled
        self._said.clear()
        return True

    def report_runs(self, rows: Sequence[Row]) -> None:
        text = ""
        for row in rows:
            if self._columns is None or (self._tabular and self._columns != list(row.counters)):
                text += self._header(row)
            text += self._line(row)
            if row.details or row.memory:
                text += self._details(row)
        self._output.write(text)

    def _header(self, row: Row) -> str:
        self._columns = list(row.counters)
        noise = f"{'Noise':>11} {'CPU':>12}" if self._sampled else f"{'CPU':>15}"
        header = f"{'Benchmark':<{self._name_width}} {'Time':>13} {noise} {'Iterations':>12}"
        if self._tabular:
            header += "".join(f" {printable(name):>10}" for name in row.counters)
        elif row.counters:
            header += " UserCounters..."
        rule = "-" * len(header)
        return f"{rule}\n{header}\n{rule}\n"

    def _line(self, row: Row) -> str:
        paint = self._paint
        line = paint(printable(row.name).ljust(self._name_width) + " ", _BLUE if row.big_o else _GREEN)
        if row.skip:
            marker, colour = ("ERROR OCCURRED", _RED) if row.skip.is_error else ("SKIPPED", _WHITE)
            return line + paint(f"{marker}: '{printable(row.skip.message)}'", colour) + paint("\n")
        line += paint(self._times(row), _YELLOW)
        if not row.big_o:
            line += paint(str(row.iterations).rjust(10), _CYAN)
        elif not row.is_ratio:
            line += paint(f"in {row.time_unit}".rjust(10), _CYAN)
        for name in row.counters:
            text, title = counter_text(row, name), printable(name)
            line += paint(f" {text:>{max(10, len(title))}}" if self._tabular else f" {title}={text}")
        if row.details and "peak_bandwidth_share" in row.details:
            line += paint(f" ({row.details['peak_bandwidth_share']:.0%} of peak)")
        if row.label:
            line += paint(f" {printable(row.label)}")
        return line + paint("\n")

    def _times(self, row: Row) -> str:
        if row.is_ratio:
            digits = 0 if row.big_o else 2
            real, cpu, unit = f"{100 * row.real_time:10.{digits}f}", f"{100 * row.cpu_time:10.{digits}f}", "%"
            if row.big_o and real.endswith("nan"):
                real = "-".rjust(10)  # A file keeps only the CPU fit's RMS.
        elif row.big_o:
            real, cpu, unit = f"{row.real_time:10.2f}", f"{row.cpu_time:10.2f}", row.big_o
        else:
            real, cpu, unit = time_cell(row.real_time), time_cell(row.cpu_time), row.time_unit
        noise = ""
        if self._sampled:
            noise = f"{row.details['noise']:8.2%} " if "noise" in row.details else " " * 9
        unit = unit.ljust(4)
        return f"{real} {unit} {noise}{cpu} {unit} "

    def _details(self, row: Row) -> str:
        lines = []
        if statistics := row.details.get("statistics"):
            lines.append("samples: " + " ".join(f"{name}={value:.4g}" for name, value in statistics.items()))
        if row.memory:
            sizes = row.memory | {
                key: row.details[key] for key in row.details.keys() & {"gpu_max_bytes_used"}
            }
            lines.append("memory: " + " ".join(f"{name}={with_prefix(size)}" for name, size in sizes.items()))
        if not _BREAKDOWN.isdisjoint(row.details):
            from lapmark.reporters.breakdown import breakdown_lines

            lines += breakdown_lines(row.details, row.time_unit)
        for note in row.notes:
            if (row.run_name, note.code) not in self._said:
                self._said.add((row.run_name, note.code))
                lines.append(f"note: {note.message}")
        return "".join(f"  {printable(line)}\n" for line in lines)
