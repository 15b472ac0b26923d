import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from host.tools import empty, error_of, looping, manual, only_row, rows

from lapmark import BENCHMARK
from lapmark.timing import threads


def test_threads_are_real_and_meet_at_both_ends_of_the_loop():
    events, identities, together = [], {}, threading.Barrier(4, timeout=30)

    def body(state):
        identities[state.thread_index] = threading.get_ident()
        events.append("before")
        for _ in state:
            together.wait()
            events.append("inside")
        events.append("after")

    BENCHMARK(body).threads(4).iterations(1)
    assert only_row().iterations == 4
    assert events == ["before"] * 4 + ["inside"] * 4 + ["after"] * 4
    assert (len(set(identities.values())), identities[0]) == (4, threading.get_ident())


@pytest.mark.parametrize("stop", ["min_time", "samples"])
@pytest.mark.parametrize("where", ["before", "inside", "after"])
def test_a_failing_thread_leaves_nobody_waiting(where, stop):
    def body(state):
        def reach(place):
            if state.thread_index == 1 and place == where:
                raise ValueError(place)

        reach("before")
        for _ in state:
            reach("inside")
            state.set_iteration_time(0.1)
        reach("after")

    BENCHMARK(body).threads(3).use_manual_time()
    assert error_of(only_row(stop=stop)) == f"ValueError: {where}"


def test_waiting_for_the_gil_after_the_barrier_is_on_the_clock(clock, monkeypatch):
    # Whichever thread is let go first keeps the other from running until it has done its pass.
    first, done, decide = threading.Lock(), threading.Event(), threads.Threads.decide

    def decide_in_turns(team, *values):
        decision = decide(team, *values)
        if team._decided_by != threading.get_ident():
            assert done.wait(30)
        return decision

    def work(state):
        if first.acquire(blocking=False):
            clock.work(1)
            done.set()

    monkeypatch.setattr(threads.Threads, "decide", decide_in_turns)
    BENCHMARK(looping(work)).threads(2).iterations(1)
    assert only_row().real_seconds == pytest.approx(1)


def test_process_cpu_time_counts_once(clock):
    together = threading.Barrier(2, action=lambda: clock.work(0.5), timeout=30)
    BENCHMARK(looping(lambda state: together.wait())).threads(2).iterations(1).measure_process_cpu_time()
    row = only_row()
    assert (row.iterations, row.real_seconds, row.cpu_seconds) == pytest.approx((2, 0.5, 0.25))


def test_thread_counts():
    manual().thread_range(3, 9).dense_thread_range(1, 6, 2).thread_per_cpu()
    assert [row.threads for row in rows(dry_run=True)] == [3, 4, 8, 9, 1, 3, 5, 6, os.cpu_count()]


class Pool:
    def __init__(self, count, workers=None):
        self.count, self.workers = count, workers or count

    def run_threads(self, function):
        with ThreadPoolExecutor(self.workers, thread_name_prefix="pool") as pool:
            list(pool.map(function, range(self.count)))


@pytest.mark.parametrize("count", [1, 3])
def test_a_thread_runner_supplies_the_threads(count):
    seen = set()
    body = looping(lambda state: seen.add(threading.current_thread().name))
    BENCHMARK(body).threads(count).thread_runner(Pool).iterations(2)
    assert only_row().iterations == 2 * count
    assert seen == {f"pool_{index}" for index in range(count)}


@pytest.mark.parametrize(
    ("factory", "message"),
    [
        (lambda count: Pool(count, 1), "must run all at once"),
        (lambda count: Pool(0, 1), "must run every index"),
    ],
)
def test_a_runner_that_holds_threads_back_is_an_error_and_no_hang(monkeypatch, factory, message):
    monkeypatch.setattr(threads, "_START_SECONDS", 0.01)
    BENCHMARK(empty).threads(2).thread_runner(factory)
    assert message in error_of(only_row())


def test_threads_share_what_is_made_once():
    seen = []
    BENCHMARK(looping(lambda state: seen.append(state.once(object)))).threads(3).iterations(1)
    only_row()
    assert seen == [seen[0]] * 3
