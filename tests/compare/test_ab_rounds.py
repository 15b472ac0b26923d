"""The gate's error rates, on a simulated machine whose speed drifts, jumps and stalls."""

import collections
import math
import random

import pytest

from lapmark.compare import estimates
from lapmark.compare.criteria import Criteria
from lapmark.compare.rounds import Rounds
from lapmark.results.rows import Row, Skip
from lapmark.results.table import Results

NAMES = [f"b{number}" for number in range(10)]
SECONDS_A_RUN = 0.03


class Machine:
    def __init__(self, seed, noise=1.0):
        self.random = random.Random(seed)
        self.noise = noise
        self.now = self.drift = 0.0
        self.is_shared = False
        self.calls = []

    def program(self, side, slowdowns):
        def run(names):
            self.calls.append((side, names))
            luck = self.random.gauss(0, 0.02)
            rows = [
                Row(name, real_time=100 * (1 + slowdown) * math.exp(self.noise * (luck + self.disturbance())))
                for name, slowdown in slowdowns.items()
                if names is None or name in names
            ]
            return Results({}, rows)

        return run

    def disturbance(self):
        self.now += SECONDS_A_RUN
        self.drift = 0.995 * self.drift + self.random.gauss(0, 0.01)
        self.is_shared ^= self.random.random() < 0.01
        stall = self.random.expovariate(2) if self.random.random() < 0.05 else 0
        return self.drift + 0.3 * self.is_shared + stall + self.random.gauss(0, 0.03)

    def gate(self, slowdowns, seconds=120, new=None):
        old = self.program("old", dict.fromkeys(slowdowns, 0))
        rounds = Rounds(old, new or self.program("new", slowdowns), Criteria(), self.random)
        rounds.play_for(seconds, clock=lambda: self.now)
        return rounds.comparison()


def tally(slowdown, suites):
    machines = [Machine(seed) for seed in range(suites)]
    comparisons = [machine.gate(dict.fromkeys(NAMES, slowdown)) for machine in machines]
    verdicts = collections.Counter(each.verdict for comparison in comparisons for each in comparison.findings)
    return verdicts, sorted(machine.now for machine in machines)


def test_identical_code_is_called_slower_at_most_once_in_a_hundred():
    verdicts, seconds = tally(0, suites=40)
    assert verdicts["slower"] <= 4
    assert verdicts["same"] >= 390
    assert seconds[35] < 60


def test_a_tenth_slower_is_caught_nine_times_in_ten():
    verdicts, seconds = tally(0.1, suites=20)
    assert verdicts["slower"] >= 180
    assert seconds[17] < 60


def test_a_real_change_below_the_threshold_is_seldom_called_slower():
    assert tally(0.02, suites=10)[0]["slower"] <= 2


@pytest.mark.parametrize("spread", [lambda noise: 1, lambda noise: 1 + 9 * (noise.random() < 0.1)])
def test_looking_after_every_round_keeps_the_error_rate(spread):
    noise, alarms = random.Random(0), 0
    for _ in range(400):
        new = [math.exp(noise.gauss(0, 0.05 * spread(noise))) for _ in range(40)]
        alarms += any(estimates.paired([1] * n, new[:n]).p_value < 0.05 for n in range(2, 41))
    assert 0 < alarms <= 0.05 * 400


def test_the_interval_ends_where_the_p_value_is_five_percent():
    new = [1.1, 1.15, 1.02, 1.3, 1.08, 1.11, 1.09, 1.13, 1.05, 1.12]
    estimate = estimates.paired([1] * 10, new)
    lowest = math.exp(estimate.new - estimate.old - estimate.margin)
    assert estimates.paired([lowest] * 10, new).p_value == pytest.approx(0.05)


def test_only_undecided_benchmarks_go_on_and_either_side_may_start():
    machine = Machine(0, noise=0.3)
    comparison = machine.gate({"doubled": 1.0, "borderline": 0.05})
    assert comparison.findings[0].counts < comparison.findings[1].counts
    assert (machine.calls[0][1], machine.calls[-1][1]) == (None, {"borderline"})
    orders = {
        (first[0], second[0]) for first, second in zip(machine.calls[::2], machine.calls[1::2], strict=True)
    }
    assert orders == {("old", "new"), ("new", "old")}


def test_a_doubled_time_does_not_pass_when_time_runs_out():
    machine = Machine(0, noise=0)
    comparison = machine.gate({"a": 1.0}, seconds=7 * SECONDS_A_RUN)
    assert (comparison.exit_code, comparison.findings[0].counts) == (3, (3, 3))
    assert "--max-time" in comparison.advice


def test_the_repetitions_of_a_process_are_one_observation():
    def new(names):
        return Results({}, [Row("a", real_time=200)] * 1000)

    (finding,) = Machine(0).gate({"a": 0}, seconds=0, new=new).findings
    assert (finding.verdict, finding.counts) == ("inconclusive", (1, 1))


def test_a_failure_in_a_later_round_is_not_lost():
    rows = iter([Row("a", real_time=100)] * 3 + [Row("a", skip=Skip("flaky", is_error=True))])
    comparison = Machine(0).gate({"a": 0}, new=lambda names: Results({}, [next(rows)]))
    assert (comparison.exit_code, comparison.findings[0].note) == (1, "newly fails: flaky")
