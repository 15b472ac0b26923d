"""The ranks' protocol, with threads standing in for processes."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from timed import time_loop

import lapmark
from lapmark.definition.instance import Instance
from lapmark.runner.execution import Execution
from lapmark.runner.instruments import Managers
from lapmark.runner.planning import plan_for
from lapmark.runner.settings import Settings
from lapmark.timing.job import Job
from lapmark.timing.ranks import Ranks


class ThreadNetwork:
    def __init__(self, rank, values, barrier):
        self.rank, self.size, self.collectives = rank, len(values), 0
        self._values, self._barrier = values, barrier

    def allgather(self, value):
        self.collectives += 1
        self._values[self.rank] = value
        self._barrier.wait()
        gathered = list(self._values)
        self._barrier.wait()
        return gathered


@pytest.fixture
def on_ranks(monkeypatch):
    monkeypatch.setattr(Job, "current", None)  # The threads overwrite it in any order.

    def run(size, benchmark):
        family, settings = benchmark._family, Settings(time_unit="s")
        values, barrier = [None] * size, threading.Barrier(size, timeout=20)
        networks = [ThreadNetwork(rank, values, barrier) for rank in range(size)]

        def rank(network):
            instance, plan = Instance(family, "body", (), {}, 1), plan_for(family, settings)
            return (
                Execution(instance, plan, settings, Managers(), Ranks(network, None)).repeat().repetitions[0]
            )

        with ThreadPoolExecutor(size) as pool:
            rows = list(pool.map(rank, networks))
        return rows[0], networks[0].collectives

    return run


def test_each_sample_costs_two_collectives_however_many_ranks_there_are(on_ranks, clock):
    def body(state):
        for _ in state:
            state.set_iteration_time(1.0)

    def collectives(size, count):
        return on_ranks(size, lapmark.BENCHMARK(body).use_manual_time().stop("samples", count=count))[1]

    assert [collectives(size, 30) - collectives(size, 20) for size in (2, 16)] == [20, 20]


def test_each_span_takes_its_own_slowest_rank(on_ranks, clock):
    def body(state):
        for _ in state:
            state.set_iteration_time(3.0 if (state.iterations + state.rank) % 2 else 1.0)

    row, _ = on_ranks(2, lapmark.BENCHMARK(body).use_manual_time().stop("samples", count=10))
    assert (row.real_time, row.details["ranks"]) == (3, [2, 2])


def test_a_rule_that_disagrees_between_ranks_follows_rank_0(on_ranks, clock):
    counts, local = [], threading.local()

    class Fickle(lapmark.StopRule):
        def should_stop(self, samples):
            return samples.count >= 5 + 10 * local.rank

    def body(state):
        local.rank = state.rank
        for _ in state:
            state.set_iteration_time(1.0)
        counts.append(state.iterations)

    row, _ = on_ranks(2, lapmark.BENCHMARK(body).use_manual_time().stop(Fickle()))
    assert len(row.details["samples"]) == 5 and counts[-1] == counts[-2]


def test_without_a_launcher_a_distributed_benchmark_is_one_rank():
    row = time_loop(
        lambda state: state.set_label(f"{state.rank} of {state.world_size}"),
        lambda each: each.distributed().iterations(1),
    )
    assert (row.label, row.details) == ("0 of 1", {})


def test_threads_are_refused():
    with pytest.raises(ValueError, match="one thread on each rank"):
        lapmark.BENCHMARK(print).distributed().threads(2)
