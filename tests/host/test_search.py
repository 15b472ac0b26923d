"""The iteration search, warm-up and `max_time`, on the scripted clock."""

import pytest
from host.tools import error_of, manual, only_row, rows

from lapmark import BENCHMARK
from lapmark.timing.search import predict


@pytest.fixture
def asked():
    return []


@pytest.fixture
def costing(clock, asked):
    def register(work=0.0, wait=0.0, paused=0.0, manual=None):
        def body(state):
            asked.append(state.max_iterations)
            for _ in state:
                clock.work(work)
                clock.wait(wait)
                with state.paused():
                    clock.wait(paused)
                if manual is not None:
                    state.set_iteration_time(manual)

        return BENCHMARK(body) if manual is None else BENCHMARK(body).use_manual_time()

    return register


def test_cpu_time_decides_by_default(costing, asked):
    costing(work=1e-3, wait=1e-3)
    assert only_row().iterations == 700
    assert asked == [1, 10, 100, 700]


def test_real_time_decides_on_request(costing, asked):
    costing(work=1e-3, wait=1e-3).use_real_time()
    only_row()
    assert asked == [1, 10, 100, 350]


def test_a_body_that_only_waits_stops_at_five_times_the_goal(costing, asked):
    costing(wait=3e-3)
    assert only_row().notes == []
    assert asked == [1, 10, 100, 1000]


@pytest.mark.parametrize(
    ("done", "seconds", "goal", "count"),
    [(1, 0.1, 1, 10), (1, 0.11, 1, 13), (1, 1.4, 2.5, 3), (1, 0.99, 1, 2), (10**12 - 1, 0, 1, 10**12)],
)
def test_prediction(done, seconds, goal, count):
    assert predict(done, seconds, goal) == count


@pytest.mark.parametrize("manual_time", [None, 0.0, 1e-9])
def test_a_goal_out_of_reach_ends_at_max_time_with_a_result(costing, clock, manual_time):
    costing(work=1e-9, paused=1e-3, manual=manual_time)
    row = only_row()
    assert (row.skip, [note.code for note in row.notes]) == (None, ["max_time"])
    assert 2.5 < clock.elapsed <= 5


@pytest.mark.parametrize(
    ("configure", "flags", "cap"),
    [
        (lambda benchmark: benchmark.max_time(1), {"max_time": 3}, 1),
        (lambda benchmark: benchmark, {"max_time": "3000ms"}, 3),
        (lambda benchmark: benchmark.min_time(2), {}, 20),
    ],
)
def test_the_cap_comes_from_option_flag_or_min_time(costing, clock, configure, flags, cap):
    configure(costing(paused=2e-3))
    assert f"of {cap} s" in only_row(**flags).notes[0].message
    assert cap / 3 < clock.elapsed <= cap


def test_max_time_never_shortens_a_fixed_count(costing):
    costing(work=1).iterations(20).max_time(2)
    row = only_row()
    assert (row.iterations, row.notes) == (20, [])


def test_later_repetitions_reuse_a_capped_count_and_say_so(costing):
    costing(paused=0.01).max_time(1).repetitions(2)
    first, second, mean, *_ = rows()
    assert first.iterations == second.iterations
    assert first.notes == second.notes == mean.notes != []


@pytest.mark.parametrize(("cap", "least", "most"), [(None, 50, 50), (0.1, 10, 12)])
def test_warmup_by_count_has_a_cap(costing, clock, cap, least, most):
    costing(work=0.01).warmup(50, cap).iterations(1)
    assert only_row().iterations == 1
    assert least <= round(clock.elapsed / 0.01) - 1 <= most


def test_a_dry_run_is_one_iteration_whatever_the_options(costing, asked):
    costing(work=1e-3).min_time(9).min_warmup_time(1).warmup(5).repetitions(4)
    assert only_row(dry_run=True, stop="precision").repetitions == 1
    assert asked == [1]


def test_a_min_time_of_zero_accepts_the_first_run(costing):
    costing(work=1e-9)
    assert only_row(min_time=0).iterations == 1


def test_interleaving_mixes_repetitions_but_not_their_rows():
    order = []
    for name in "ab":
        manual(name=name).iterations(1).setup(lambda state: order.append(state.name))
    reported = [
        row for row in rows(repetitions=40, enable_random_interleaving=True) if not row.aggregate_name
    ]
    assert order != sorted(order) == ["a"] * 40 + ["b"] * 40
    assert [row.repetition_index for row in reported] == [*range(40)] * 2
    assert len({row.name for row in reported[:40]}) == 1


def test_setup_gets_a_stand_in_and_teardown_follows_a_failure():
    seen = []
    benchmark = BENCHMARK(lambda state: 1 / 0, "f").arg(4).threads(2).iterations(7)
    benchmark.teardown(
        lambda s: seen.append((s.name, s.range(0), s.threads, s.thread_index, s.max_iterations))
    )
    assert "ZeroDivisionError" in error_of(only_row())
    assert seen == [("f", 4, 2, 0, 1)]


def test_a_skip_in_setup_keeps_the_body_from_running():
    BENCHMARK(lambda state: 1 / 0).setup(lambda state: state.skip_with_message("no data"))
    assert only_row().skip == ("no data", False)
