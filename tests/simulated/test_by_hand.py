import pytest
from pytest import approx
from timed import codes, run_body

from lapmark.cuda import EventTimer, StreamBlocker


def manual(benchmark):
    return benchmark.use_manual_time().min_time(0.005)


def timed_by_hand(work):
    def body(state):
        timer = EventTimer()
        for _ in state:
            with timer:
                work()
            state.set_iteration_time(timer.elapsed)

    return body


def test_a_span_hides_the_host_and_covers_other_streams(sim, clock):
    with EventTimer() as timer:
        clock.work(500e-6)
        sim.launch(100e-6, sim.new_stream())
    assert sim["holds"] == 0 and sim["unfinished"] > 0
    assert (timer.elapsed, timer.blocked) == (approx(100.8e-6, abs=1e-8), True)


def test_nested_timers_hold_the_stream_once(sim):
    with EventTimer() as outer:
        sim.launch(10e-6)
        with EventTimer() as inner:
            sim.launch(20e-6)
            assert sim["holds"] == 1
    assert inner.elapsed == approx(20.8e-6, abs=1e-8)
    assert outer.elapsed == approx((31.6 + 2 * 1.28) * 1e-6, abs=1e-8)


def test_there_is_no_time_before_a_span_or_after_a_failed_one(sim):
    timer = EventTimer()
    with pytest.raises(RuntimeError, match="no finished span"):
        _ = timer.elapsed
    with pytest.raises(ValueError, match="inside"), timer:
        raise ValueError("inside")
    assert (sim["holds"], sim["timeouts"]) == (0, 0)
    with pytest.raises(RuntimeError, match="no finished span"):
        _ = timer.elapsed


def test_outside_a_benchmark_a_stall_warns_and_three_end_the_blocking(sim):
    timer = EventTimer()
    for _ in range(3):
        with pytest.warns(RuntimeWarning, match="includes host time"), timer:
            sim.synchronize()
        assert not timer.blocked
    with timer:
        sim.synchronize()
    assert sim["timeouts"] == 3


def test_the_pipeline_example_gives_every_statistic_per_launch(sim):
    def body(state):
        timer = EventTimer()
        state.pipeline_size = 64
        for _ in state:
            with timer:
                for _ in range(64):
                    sim.launch(2e-6)
            state.set_iteration_time(timer.elapsed)

    rows = run_body(body, lambda each: manual(each).repetitions(3).compute_statistics("max", max))
    times = {row.aggregate_name or row.repetition_index: row.real_time for row in rows}
    assert [times[key] for key in (0, 1, 2, "mean", "median", "max")] == approx([2.8] * 6, abs=1e-3)
    assert 0.005 <= rows[0].real_seconds * rows[0].iterations <= 0.01


def test_a_first_span_that_compiles_is_measured_again(sim, clock):
    compiled = []

    def work():
        if not compiled:
            compiled.append(clock.work(2))
        sim.launch(100e-6)

    [row] = run_body(timed_by_hand(work), manual)
    assert (row.real_time, codes(row)) == (approx(100.8, abs=0.01), [])


def test_a_body_that_synchronises_leaves_a_note_on_its_row(sim, clock):
    [row] = run_body(timed_by_hand(lambda: (sim.launch(100e-6), sim.synchronize())), manual)
    assert (row.real_time, codes(row)) == (approx(106, abs=2), ["not_blocked"])
    assert sim["timeouts"] == 3 and clock.elapsed < 0.2


def test_a_dry_run_holds_nothing(sim):
    [row] = run_body(timed_by_hand(lambda: sim.launch(100e-6)), manual, dry_run=True)
    assert (row.skip, sim["lapmark_block"]) == (None, 0)


def test_a_blocker_holds_work_back_until_its_block_ends(sim, clock):
    with StreamBlocker() as blocker:
        sim.launch(1e-6)
        clock.work(1e-3)
        assert sim["unfinished"] == 2
    sim.synchronize()
    assert blocker.blocked and sim["timeouts"] == 0


def test_a_blocker_is_released_by_an_exception(sim):
    with pytest.raises(KeyboardInterrupt), StreamBlocker():
        raise KeyboardInterrupt
    assert sim["holds"] == 0


def test_a_timer_made_before_the_benchmark_serves_it_all_the_same(sim):
    timer = EventTimer()

    def body(state):
        for _ in state:
            with timer:
                sim.launch(100e-6)
                sim.synchronize()
            state.set_iteration_time(timer.elapsed)

    assert codes(run_body(body, manual)[0]) == ["not_blocked"]


def test_a_span_with_a_tenth_of_a_second_of_python_stays_blocked(sim, clock):
    [row] = run_body(timed_by_hand(lambda: (clock.work(0.1), sim.launch(2e-3))), manual)
    assert (row.real_time, codes(row)) == (approx(2000.8, abs=0.01), [])


def test_one_span_around_the_whole_loop(sim):
    def body(state):
        with EventTimer() as timer:
            for _ in state:
                sim.launch(10e-6)
        state.set_iteration_time(timer.elapsed)

    [row] = run_body(body, lambda each: each.use_manual_time().iterations(100))
    assert (row.real_time, codes(row)) == (approx(10.8, abs=0.01), [])
