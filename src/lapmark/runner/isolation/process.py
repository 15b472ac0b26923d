"""One worker process, as its parent sees it."""

from __future__ import annotations

import contextlib
import glob
import os
import signal
import subprocess
import sys
import time
from collections.abc import Mapping
from multiprocessing.connection import Pipe
from pathlib import Path
from typing import Any

from lapmark.runner.isolation import policy
from lapmark.runner.isolation.messages import Greeting, send

# How often to look whether a worker has died while a child of its own keeps the connection open.
POLL_SECONDS = 0.5


def _command() -> list[str]:
    """The one that started this process, with the script's path made proof against a change of folder."""
    arguments, script = sys.orig_argv[1:], getattr(sys.modules["__main__"], "__file__", None) or ""
    for index, argument in enumerate(arguments):
        if argument in ("-m", "-c"):
            break
        if script.endswith(os.sep + argument):
            arguments[index] = script
            break
    command = [sys.executable, *arguments]
    if sys.platform != "linux":
        return command
    return [
        sys.executable,
        "-I",
        "-S",
        str(Path(__file__).with_name("tether.py")),
        str(os.getpid()),
        *command,
    ]


def _descendants(pid: int) -> list[int]:
    found = []
    for path in glob.glob(f"/proc/{pid}/task/*/children"):
        with contextlib.suppress(OSError):
            for child in map(int, Path(path).read_text().split()):
                found += [child, *_descendants(child)]
    return found


class Worker:
    def __init__(
        self, call: int, greeting: Greeting, variables: Mapping[str, str], prints_to: int | None
    ) -> None:
        self.connection, theirs = Pipe()
        self.variables = variables
        self.is_ready = False
        with theirs:
            assignment = policy.Assignment(os.getpid(), theirs.fileno(), call)
            self._process = subprocess.Popen(
                _command(),
                cwd=policy.START_FOLDER,
                env={**os.environ, **variables, policy.VARIABLE: ":".join(map(str, assignment))},
                stdout=prints_to,
                pass_fds=[theirs.fileno()],
            )
        self.send(greeting)

    def send(self, message: object) -> None:
        with contextlib.suppress(ConnectionError):  # `receive` will find that it has died.
            send(self.connection, message)

    def has_news(self, wait: float = 0.0) -> bool:
        return self.connection.poll(wait) or self._process.poll() is not None

    def receive(self) -> Any:
        """Its message, or None if it has died. Call only if it `has_news`."""
        try:
            message = (
                self.connection.recv() if self._process.poll() is None or self.connection.poll() else None
            )
        except (EOFError, OSError):
            return None
        if isinstance(message, BaseException):
            raise message
        return message

    def show_stack(self) -> None:
        self._process.send_signal(signal.SIGUSR2)
        time.sleep(0.1)

    def interrupt(self) -> None:
        """Lets a body unwind, so that its teardown runs."""
        self._process.send_signal(signal.SIGINT if self.is_ready else signal.SIGTERM)

    def end(self, patience: float) -> int:
        """Let it exit, or else kill it and all that it started. Returns its exit code."""
        self.connection.close()
        try:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(patience)
        finally:
            if self._process.poll() is None:
                descendants = _descendants(self._process.pid)
                self._process.kill()
                for pid in descendants:
                    with contextlib.suppress(OSError):
                        os.kill(pid, signal.SIGKILL)
        return self._process.wait()


def fate(code: int) -> str:
    if code >= 0:
        return f"exited with code {code}"
    hint = ", perhaps for want of memory" if -code == signal.SIGKILL else ""
    name = signal.Signals(-code).name if -code in set(signal.Signals) else f"signal {-code}"
    return f"was killed by {name}{hint}"
