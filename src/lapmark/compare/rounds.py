"""Compares two programs by running them in turns, so that the machine's drift falls on both."""

from __future__ import annotations

import math
import random
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from lapmark.compare import conditions, estimates
from lapmark.compare.comparison import Comparison, Finding, Verdict
from lapmark.compare.criteria import Criteria, Metric
from lapmark.compare.pairing import Pair, pair_up
from lapmark.compare.verdicts import Trial, check_comparable, judge, triage
from lapmark.results.instances import Readings
from lapmark.results.statistics import median
from lapmark.results.table import Results

# Runs one process, for the instances with the given run names or, with None, for all.
Program = Callable[[Collection[str] | None], Results]

_LEAST_ROUNDS = 6
# Standard errors between a change and the threshold before measuring stops. Stopping at the first
# verdict would favour the rounds in which noise had carried the change across.
_CLEARANCE = 2.0
_OUT_OF_TIME = "Time ran out: raise --max-time or, for code that never waits, use --time=cpu."


@dataclass
class _Contest:
    """One trial over the rounds."""

    first: Trial
    run_names: tuple[str, str]
    old: list[float] = field(default_factory=list)
    new: list[float] = field(default_factory=list)

    def add(self, trial: Trial) -> None:
        # One process is one observation, however many repetitions it ran.
        self.old.append(median(trial.old.values))
        self.new.append(median(trial.new.values))

    @property
    def trial(self) -> Trial:
        rounds = len(self.old)
        return self.first._replace(old=Readings(self.old, rounds), new=Readings(self.new, rounds))

    def assess(self, criteria: Criteria, tests: int) -> tuple[Finding, bool]:
        """The finding so far, and whether it is final."""
        trial = self.trial
        estimate = estimates.paired(self.old, self.new) if trial.has_ratio else None
        finding = judge(trial, estimate, criteria, tests)
        if len(self.old) < _LEAST_ROUNDS:
            return finding, False
        if estimate is None or trial.obstacle:
            return finding, True
        gap = abs(estimate.new - estimate.old) - math.log1p(criteria.threshold_for(trial.name))
        is_clear = abs(gap) > _CLEARANCE * estimate.standard_error
        return finding, is_clear and finding.verdict is not Verdict.INCONCLUSIVE


class Rounds:
    def __init__(self, old: Program, new: Program, criteria: Criteria, order: random.Random) -> None:
        self._programs = (old, new)
        self._criteria = criteria
        self._order = order
        self._findings: dict[tuple[str, Metric], Finding] = {}
        self._contests: dict[tuple[str, Metric], _Contest] = {}
        self._warnings: list[str] = []
        self.undecided: set[tuple[str, Metric]] = set()
        self.played = 0

    def play(self) -> None:
        """Run both programs once, for the benchmarks that are undecided."""
        results = {}
        for side in self._order.sample((0, 1), 2):
            names = {self._contests[key].run_names[side] for key in self.undecided}
            results[side] = self._programs[side](names if self.played else None)
        pairs = pair_up(results[0], results[1])
        if not self.played:
            self._warnings = conditions.warnings(results[0].context, results[1].context, pairs)
            self._enter(pairs)
        self.played += 1
        for outcome in triage(pairs, self._criteria):
            key = (outcome.name, outcome.metric)
            if isinstance(outcome, Trial) and key in self.undecided:
                self._contests[key].add(outcome)
                self._findings[key], is_final = self._contests[key].assess(
                    self._criteria, len(self._contests)
                )
                if is_final:
                    self.undecided.remove(key)
            elif isinstance(outcome, Finding) and outcome.worse and key in self._contests:
                self._findings[key] = outcome
                self.undecided -= {(outcome.name, metric) for metric in self._criteria.metrics}

    def _enter(self, pairs: list[Pair]) -> None:
        check_comparable(pairs, self._criteria)
        run_names = {
            name: (old.first.run_name, new.first.run_name) for name, old, new in pairs if old and new
        }
        for outcome in triage(pairs, self._criteria):
            key = (outcome.name, outcome.metric)
            if isinstance(outcome, Trial):
                self._contests[key] = _Contest(outcome, run_names[outcome.name])
                outcome = Finding(*key, Verdict.INCONCLUSIVE)
            self._findings[key] = outcome
        self.undecided = set(self._contests)

    def play_for(
        self,
        seconds: float,
        clock: Callable[[], float] = time.monotonic,
        after_round: Callable[[Rounds], None] = lambda rounds: None,
    ) -> None:
        """Play one round, and more until all is decided or another as long as the last would not fit."""
        deadline = clock() + seconds
        while True:
            start = clock()
            self.play()
            after_round(self)
            if not self.undecided or 2 * clock() - start > deadline:
                return

    def comparison(self) -> Comparison:
        trials = {key: each.trial for key, each in self._contests.items() if self._findings[key].counts}
        ranks = estimates.rank_p_values([(trial.old, trial.new) for trial in trials.values()])
        for key, rank_p_value in zip(trials, ranks, strict=True):
            self._findings[key].rank_p_value = rank_p_value
        method = f"Sequential t test on the log ratios of up to {self.played} paired rounds"
        advice = _OUT_OF_TIME if self.undecided else ""
        return Comparison(list(self._findings.values()), self._criteria, method, self._warnings, advice)
