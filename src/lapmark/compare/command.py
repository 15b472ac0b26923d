"""Runs a shell command that takes Google Benchmark's flags, and reads its results."""

from __future__ import annotations

import contextlib
import os
import re
import shlex
import signal
import subprocess
import tempfile
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from lapmark.compare.criteria import CannotCompare
from lapmark.reporters.text import printable
from lapmark.results.reading import ResultFileError, load
from lapmark.results.table import Results

# Variables and not flags: a command's own flags then win, and a version that lacks one ignores it.
_SHORT_RUNS = {
    # With no unit, since Google Benchmark before 1.8 refuses one.
    "BENCHMARK_MIN_TIME": "0.01",
    # At least one pass. Else a slow first pass would meet the short time, and be all that is measured.
    "BENCHMARK_MIN_WARMUP_TIME": "0.001",
}
# C++'s regular expressions run out of stack on long patterns.
_LONGEST_FILTER = 8000
_OUTPUT_TAIL = 2000
_SECONDS_TO_END = 2


def filter_for(names: Collection[str]) -> str | None:
    """A pattern for just these names, both as POSIX and as Python reads it; None if there can be none."""
    escaped = [re.sub(r"[.\[\\()*+?{|^$]", r"\\\g<0>", name).replace("]", "[]]") for name in sorted(names)]
    pattern = f"^({'|'.join(escaped)})$"
    return pattern if len(pattern) <= _LONGEST_FILTER and pattern.isprintable() else None


@dataclass(frozen=True)
class Command:
    line: str
    # Flags for every run, after the command's own.
    flags: Sequence[str]
    timeout: float

    def __call__(self, names: Collection[str] | None) -> Results:
        with tempfile.TemporaryDirectory(prefix="lapmark-ab-") as folder:
            out, log = Path(folder, "results.json"), Path(folder, "output")
            status = self._run(f"{self.line.strip()} {shlex.join(self._flags(names, out))}", log)
            try:
                results = load(out)
            except ResultFileError as error:
                problem = f"left no results ({error})" if out.exists() else "wrote no --benchmark_out file"
                raise self._failure(f"exited with {status} and {problem}", log) from None
            # lapmark exits with 1 after an error row; any other failure may have cut the run short.
            if status and not (status == 1 and any(row.skip and row.skip.is_error for row in results)):
                raise self._failure(f"exited with {status}", log)
            if not results.rows:
                raise self._failure("ran no benchmark", log)
            return results

    def _flags(self, names: Collection[str] | None, out: Path) -> list[str]:
        flags = list(self.flags)
        if names and (pattern := filter_for(names)):
            flags.append(f"--benchmark_filter={pattern}")
        return [*flags, f"--benchmark_out={out}", "--benchmark_out_format=json"]

    def _run(self, line: str, log: Path) -> int:
        with contextlib.ExitStack() as cleanup:
            with _signals_deferred(), open(log, "wb") as output:
                process = subprocess.Popen(
                    line,
                    shell=True,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    env={**_SHORT_RUNS, **os.environ},
                    start_new_session=True,
                )
                cleanup.callback(_end_group, process)
            try:
                status = process.wait(self.timeout)
            except subprocess.TimeoutExpired:
                late = f"was still running after {self.timeout:g} s; raise --timeout"
                raise self._failure(late, log) from None
            cleanup.pop_all()
        return status

    def _failure(self, what: str, log: Path) -> CannotCompare:
        with open(log, "rb") as output:
            output.seek(max(0, log.stat().st_size - _OUTPUT_TAIL))
            lines = output.read().decode(errors="replace").splitlines()
        tail = "".join(f"\n  {printable(line)}" for line in lines)
        return CannotCompare(f"the command {self.line!r} {what}{'. Its output ended:' if tail else ''}{tail}")


@contextlib.contextmanager
def _signals_deferred() -> Iterator[None]:
    """An exception between starting a process and holding it would leave it running."""
    arrived: list[int] = []
    handlers = {
        ending: signal.signal(ending, lambda number, frame: arrived.append(number))
        for ending in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    finally:
        for ending, handler in handlers.items():
            signal.signal(ending, handler)
        for number in arrived:
            signal.raise_signal(number)


def _end_group(process: subprocess.Popen[bytes]) -> None:
    """Ends the shell and all that it started, with a moment to clean up."""
    for ending in (signal.SIGTERM, signal.SIGKILL):
        with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, ending)
            process.wait(_SECONDS_TO_END)
