"""Bodies that wait for the GPU while its stream is held, and bodies that fail there."""

import itertools

import pytest
from pytest import approx
from timed import codes, run_body, time_loop


def test_a_body_that_synchronises_is_measured_unblocked_within_milliseconds(sim, clock):
    row = time_loop(lambda state: (sim.launch(20e-6), sim.synchronize()))
    assert (row.details["blocked"], codes(row)) == (False, ["not_blocked"])
    assert row.real_time == approx(4 + 2 + 20.8, abs=1)
    assert sim["timeouts"] == 3 and clock.elapsed < 0.05


def test_a_slow_body_that_synchronises_stalls_only_twice(sim):
    row = time_loop(lambda state: (sim.launch(0.2), sim.synchronize()))
    assert (sim["timeouts"], row.real_time) == (2, approx(200_000, abs=10))


def test_a_pass_that_overfills_the_queue_is_measured_unblocked(sim, clock):
    row = time_loop(lambda state: [sim.launch(1e-6) for _ in range(1100)])
    assert (codes(row), row.real_time) == (["not_blocked"], approx(4400, rel=0.01))
    assert clock.elapsed < 1


def test_compiling_in_the_first_call_stalls_nothing(sim, clock):
    calls = itertools.count()
    row = time_loop(lambda state: (next(calls) or (clock.work(3), sim.synchronize()), sim.launch(10e-6)))
    assert (row.real_time, sim["timeouts"]) == (approx(10.8, abs=0.01), 0)


def test_a_kernel_first_used_late_costs_one_restart_and_stays_blocked(sim):
    calls = itertools.count()
    row = time_loop(lambda state: (next(calls) == 30 and sim.synchronize(), sim.launch(10e-6)))
    assert (row.details["blocked"], sim["timeouts"], codes(row)) == (True, 1, [])
    assert row.details["max"] == approx(10.8, abs=0.01)


def test_a_batch_too_long_for_the_framework_is_made_smaller(sim):
    in_flight = 0

    def work(state):
        nonlocal in_flight
        in_flight = in_flight + 1 if sim["unfinished"] > 2 else 1
        if in_flight > 12:
            sim.synchronize()
        sim.launch(3e-6)

    row = time_loop(work)
    assert (row.details["blocked"], row.real_time) == (True, approx(3.8, abs=0.01))


def test_hiccups_of_the_host_do_not_unblock_a_long_run(sim, clock):
    calls = itertools.count(1)
    row = time_loop(
        lambda state: (next(calls) % 200 or clock.wait(5e-3), sim.launch(100e-6)),
        lambda each: each.use_cuda_time().min_time(0.2),
    )
    assert (row.details["blocked"], row.real_time) == (True, approx(100.8, abs=0.01))


def test_a_body_that_is_slow_on_every_20th_call_has_those_calls_in_its_mean(sim):
    calls = itertools.count(1)
    row = time_loop(lambda state: sim.launch(10e-6 if next(calls) % 20 else 500e-6))
    assert row.real_time == approx(35.3, rel=0.02)


def test_a_body_that_synchronises_on_every_20th_call_has_those_calls_in_its_mean(sim, clock):
    calls = itertools.count(1)

    def work(state):
        sim.launch(10e-6)
        if next(calls) % 20 == 0:
            sim.synchronize()
            clock.work(400e-6)

    row = time_loop(work)
    assert (codes(row), row.real_time) == (["not_blocked"], approx(10.8 + 20, rel=0.03))


@pytest.mark.parametrize(("setting", "cause"), [("launch_blocking", "profiler"), ("no_jit", "PTX")])
def test_a_process_that_cannot_hold_a_stream_says_why(sim, clock, setting, cause):
    sim[setting] = 1
    row = time_loop(lambda state: sim.launch(100e-6))
    assert not row.details["blocked"] and cause in row.notes[0].message
    assert row.real_time == approx(104, abs=4) and clock.elapsed < 0.05


def test_an_exception_releases_and_drains_the_stream_without_the_timeout(sim):
    def work(state):
        sim.launch(10e-6)
        if sim["holds"]:
            raise ValueError("in a span")

    assert time_loop(work).skip == ("ValueError: in a span", True)
    assert (sim["holds"], sim["unfinished"], sim["timeouts"]) == (0, 0, 0)


def test_ctrl_c_releases_the_stream(sim):
    def work(state):
        if sim["holds"]:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        time_loop(work)
    assert (sim["holds"], sim["timeouts"]) == (0, 0)


@pytest.mark.parametrize("leave", ["skip", "break"])
def test_leaving_the_loop_releases_the_stream(sim, leave):
    def body(state):
        for _ in state:
            if sim["holds"] and leave == "break":
                break
            if sim["holds"]:
                state.skip_with_message("enough")
                sim.synchronize()

    assert run_body(body)[0].skip.is_error == (leave == "break")
    assert (sim["holds"], sim["timeouts"]) == (0, 0)


def test_a_rare_stall_that_was_seen_is_not_lost_in_the_restart(sim):
    calls = itertools.count(1)
    row = time_loop(lambda state: (sim.launch(100e-6), next(calls) % 35 or sim.synchronize()))
    assert not row.details["blocked"]


@pytest.mark.parametrize("period", [55, 70])
def test_a_stall_rarer_than_a_repetition_is_not_dropped_from_each(sim, period):
    calls = itertools.count(1)

    def body(state):
        for _ in state:
            sim.launch(2e-6)
            if next(calls) % period == 0:
                sim.launch(1e-3)
                sim.synchronize()

    assert all(row.real_time > 10 for row in run_body(body, repetitions=6)[1:6])


def test_a_rank_stops_blocking_when_another_has(sim, monkeypatch):
    monkeypatch.setattr("lapmark.timing.team.Team.all_block", False)
    row = time_loop(lambda state: sim.launch(100e-6))
    assert not row.details["blocked"] and "another rank" in row.notes[0].message
