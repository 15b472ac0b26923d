"""One run: a call of the body on every thread, with a pacer to hand out the batches."""

from __future__ import annotations

import sys
from collections.abc import Callable

from lapmark.results.rows import Skip
from lapmark.timing.errors import skip_for
from lapmark.timing.job import Job
from lapmark.timing.measurement import Measurement, combine
from lapmark.timing.member import Member
from lapmark.timing.pacer import OneBatch, Pacer
from lapmark.timing.state import State


class Run:
    __slots__ = ("_members", "job", "label", "pacer", "raised", "skip", "team")

    def __init__(self, job: Job, pacer: Pacer) -> None:
        self.job = job
        self.pacer = pacer
        self.team = job.team
        self.label = ""
        self.skip: Skip | None = None
        self.raised = False
        self._members: list[Member] = []

    def execute(
        self, before: Callable[[], None] | None = None, after: Callable[[], None] | None = None
    ) -> Measurement:
        """Setup, the body on every thread, teardown. `before` and `after` go just around the bodies."""
        family = self.job.instance.family
        result = None
        outer, Job.current = Job.current, self.job
        try:
            if family.setup:
                self._call_with_stand_in(family.setup)
            try:
                if before:
                    before()
                try:
                    if not self.skip:
                        result = self._call_bodies()
                finally:
                    if after:
                        after()
            finally:
                if family.teardown:
                    self._call_with_stand_in(family.teardown)
        except BaseException as error:
            self.fail(error)
        finally:
            Job.current = outer
            self._members.clear()
        result = result or Measurement()
        result.label, result.skip, result.raised = self.label, self.skip, self.raised
        result = self.job.team.conclude_run(self.job, result)
        if self.job.verbosity >= 2:
            times = f"{result.cpu:g} s of CPU time, {result.real:g} s of real time"
            print(f"{self.job.instance.name}: {result.iterations} iterations in {times}", file=sys.stderr)
        return result

    def fail(self, error: BaseException) -> None:
        skip = skip_for(self.job.instance.name, error)
        # An exception outranks an earlier skip, which would otherwise hide it behind exit code 0.
        if not (self.skip and self.skip.is_error):
            self.skip = skip
        self.raised = True

    def _call_with_stand_in(self, callback: Callable[[State], object]) -> None:
        stand_in = Run(self.job, OneBatch(1))
        state = Member(stand_in, 0).state
        state._halt()
        try:
            callback(state)
        finally:
            state._close()
            del state._member
        self.skip = self.skip or stand_in.skip

    def _call_bodies(self) -> Measurement:
        instance = self.job.instance
        if instance.threads == 1 and not instance.family.thread_runner:
            return Member(self, 0).call_body()
        from lapmark.timing.threads import NewThreads, Threads

        self.team = Threads(instance.threads, (instance.family.thread_runner or NewThreads)(instance.threads))
        self._members = [Member(self, index) for index in range(instance.threads)]
        results = self.team.run(lambda index: self._members[index].call_body(), self._interrupt)
        return combine(results, instance.family.process_cpu_time)

    def _interrupt(self) -> None:
        for member in self._members:
            member.skipped = Skip("interrupted", is_error=True)
            member.state._halt()
