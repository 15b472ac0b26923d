"""A collective waits for the last rank's release, so all ranks release when the slowest should be ready."""

from __future__ import annotations

from lapmark._core import now
from lapmark.cuda.method import Method
from lapmark.timing.job import Job
from lapmark.timing.team import SOLO
from lapmark.timing.timers import Step


class CommonRelease:
    def __init__(self, method: Method) -> None:
        self._method = method
        self._due = 0.0
        self.has_peers = False

    def plan(self, step: Step) -> None:
        method, team = self._method, Job.current.team if Job.current else SOLO
        self.has_peers, self._due = team.size > 1, 0.0
        if method.blocks and not team.all_block:
            method.stop_blocking("another rank cannot hold its stream")
        if team.host_pace and method.blocks and not step.warming:
            delay = 1.3 * team.host_pace * step.iterations
            method.host_seconds = max(method.host_seconds, delay)
            self._due = now() + delay

    def wait(self) -> None:
        while self._due and now() < self._due:
            pass
