import gc
import math
import weakref

import pytest
from host.tools import empty, error_of, looping, only_row, rows

import lapmark
from lapmark import BENCHMARK, Counter


def passes_of_for(state):
    return (None for _ in state)


def passes_of_while(state):
    while state:
        yield


def passes_of_property(state):
    while state.keep_running:
        yield


@pytest.mark.parametrize("passes", [passes_of_for, passes_of_while, passes_of_property])
def test_only_the_loop_is_timed_and_its_count_is_live(clock, passes):
    counts = []

    def body(state):
        clock.work(5)
        counts.append(state.iterations)
        for _ in passes(state):
            counts.append(state.iterations)
            clock.work(1e-6)
            clock.wait(2e-6)
        clock.work(5)

    BENCHMARK(body).iterations(3)
    row = only_row()
    assert counts == [0, 1, 2, 3]
    assert (row.iterations, row.real_time, row.cpu_time) == pytest.approx((3, 3000, 1000))


def test_paused_work_is_on_neither_clock(clock):
    def work(state):
        state.pause_timing()
        clock.work(1e-3)
        state.resume_timing()
        clock.work(1e-6)
        with state.paused():
            clock.work(1e-3)

    BENCHMARK(looping(work)).iterations(4)
    row = only_row()
    assert (row.real_time, row.cpu_time) == pytest.approx((1000, 1000))


def test_an_exception_caught_outside_a_pause_resumes_timing(clock):
    def work(state):
        with pytest.raises(KeyError), state.paused():
            raise KeyError
        clock.work(1e-6)

    BENCHMARK(looping(work)).iterations(2)
    assert only_row().real_time == pytest.approx(1000)


def test_state_describes_its_instance():
    seen = []

    def body(state):
        seen.extend([state.name, state.range(), state.range(pos=1), state.range_size(), dict(state.params)])
        seen.extend([state.max_iterations, state.threads, state.thread_index, state.skipped])
        seen.extend([state.error_occurred, state.complexity_n, state.items_processed, state.bytes_processed])
        empty(state)

    BENCHMARK(body).args([True, -7]).params(kind=["a"]).iterations(5)
    assert only_row().name == "body/1/-7/kind:a/iterations:5"
    assert seen == ["body", 1, -7, 2, {"kind": "a"}, 5, 1, 0, False, False, 0, 0, 0]


def returns_on_last_pass(state):
    while state:
        if state.iterations == 3:
            return


def second_for(state):
    empty(state)
    empty(state)


def second_while(state):
    empty(state)
    bool(state)


def ends_paused(state):
    for _ in state:
        if state.iterations == 3:
            state.pause_timing()


MISUSES = {
    "no loop": (lambda state: None, "has no loop"),
    "return": (returns_on_last_pass, "left its loop early"),
    "second for": (second_for, "second loop"),
    "second while": (second_while, "second loop"),
    "nested loop": (looping(empty), "second loop"),
    "if state": (looping(bool), "would use up iterations"),
    "paused twice": (looping(lambda state: state.pause_timing()), "paused twice"),
    "resume": (looping(lambda state: state.resume_timing()), "without pause_timing"),
    "pause before": (lambda state: state.pause_timing(), "outside the loop"),
    "pause after": (lambda state: (empty(state), state.pause_timing()), "outside the loop"),
    "ends paused": (ends_paused, "while paused"),
    "range": (lambda state: state.range(3), "has 0 argument"),
    "negative range": (lambda state: state.range(-1), "IndexError"),
    "batch of 0": (lambda state: state.keep_running_batch(0), "must be 1 to"),
    "label": (lambda state: state.set_label(3), "must be a string"),
    "once": (lambda state: state.once([1]), "must be callable"),
    "misspelt attribute": (lambda state: setattr(state, "items_procesed", 1), "items_procesed"),
    "exit": (lambda state: exec("raise SystemExit(0)"), "SystemExit"),
}


@pytest.mark.parametrize(("body", "message"), MISUSES.values(), ids=MISUSES)
def test_misuse_is_an_error_row_that_says_which(body, message):
    BENCHMARK(body).iterations(3)
    BENCHMARK(empty).iterations(3)
    bad, good = rows()
    assert message in error_of(bad)
    assert not good.skip


@pytest.mark.parametrize("seconds", [math.nan, math.inf, -1.0, "1"])
def test_a_bad_manual_time_fails_at_once(seconds):
    passes = []
    BENCHMARK(looping(lambda state: (passes.append(1), state.set_iteration_time(seconds)))).use_manual_time()
    assert "Error" in error_of(only_row())
    assert passes == [1]


def test_manual_time_must_be_set():
    BENCHMARK(empty).use_manual_time()
    assert "never called state.set_iteration_time" in error_of(only_row())


def test_manual_time_without_its_option_is_noted(clock):
    BENCHMARK(looping(lambda state: state.set_iteration_time(1))).iterations(2)
    row = only_row()
    assert (row.real_time, [note.code for note in row.notes]) == (0, ["manual_time_ignored"])


@pytest.mark.parametrize(("method", "is_error"), [("skip_with_error", True), ("skip_with_message", False)])
def test_a_skip_ends_the_loop_and_the_first_one_counts(method, is_error):
    seen = []

    def work(state):
        with state.paused():
            getattr(state, method)("first")
        state.skip_with_message("second")
        state.set_label("kept")
        seen.append((state.skipped, state.error_occurred))

    BENCHMARK(looping(work)).iterations(9)
    row = only_row()
    assert (seen, row.skip, row.iterations, row.label) == ([(True, is_error)], ("first", is_error), 9, "kept")


def test_an_exception_is_not_hidden_by_an_earlier_skip():
    BENCHMARK(lambda state: (state.skip_with_message("later"), 1 / 0))
    assert "ZeroDivisionError" in error_of(only_row())


@pytest.mark.parametrize(
    "use",
    [bool, iter, next, lambda s: s.counters, lambda s: s.set_label(""), lambda s: s.set_iteration_time(1)],
)
def test_a_state_is_dead_after_its_run(use):
    kept = []
    BENCHMARK(lambda state: (kept.append(state), empty(state))).iterations(1)
    only_row()
    with pytest.raises(RuntimeError, match="run is over"):
        use(kept[0])


def test_counters_work_like_a_dictionary_of_numbers(clock):
    def body(state):
        state.counters = {"assigned": 1}
        state.counters["rate"] = Counter(0, Counter.kIsRate)
        for _ in state:
            clock.wait(0.5)
            state.counters["fresh"] += 1
            state.counters["rate"] += 3
            state.counters["assigned"].value += 1
            state.items_processed += 5

    BENCHMARK(body).iterations(4)
    assert only_row().counters == {"assigned": 5, "fresh": 4, "items_per_second": 10, "rate": 6}


@pytest.mark.parametrize(
    ("name", "value"), [("c", "3"), ("c", None), ("real_time", 1), ("lapmark", 1), (3, 1)]
)
def test_a_bad_counter_is_an_error_row(name, value):
    BENCHMARK(lambda state: (empty(state), state.counters.update({name: value}))).iterations(1)
    assert repr(name) in error_of(only_row())


@pytest.mark.parametrize(("options", "rate"), [([], 25), (["measure_process_cpu_time"], 100)])
def test_rates_divide_by_the_time_column_unless_process_time_decides(clock, options, rate):
    def work(state):
        clock.work(0.01)
        clock.wait(0.03)
        state.items_processed = state.iterations

    benchmark = BENCHMARK(looping(work)).iterations(2)
    for option in options:
        getattr(benchmark, option)()
    assert only_row().counters["items_per_second"] == pytest.approx(rate)


def test_once_runs_once_per_instance_and_is_dropped_after_it():
    class Data:
        pass

    made = []

    def make():
        assert not any(reference() for reference in made)
        data = Data()
        made.append(weakref.ref(data))
        return data

    def body(state):
        data = state.once(make)
        for _ in state:
            assert state.once(make) is data
            state.set_iteration_time(0.01)

    BENCHMARK(body).use_manual_time().arg(1).arg(2).repetitions(2)
    assert not any(row.skip for row in rows(memory=True))
    assert len(made) == 2


def test_once_keeps_apart_calls_from_one_line():
    made, seen = [], set()

    def body(state):
        def ask(size):
            return state.once(lambda: made.append(size) or size)

        early = (ask(1), ask(2))
        for _ in state:
            seen.add((*early, ask(3), ask(4)))

    BENCHMARK(body).iterations(3).repetitions(2)
    rows()
    assert (made, seen) == ([1, 2, 3, 4], {(1, 2, 3, 4)})


def test_the_collector_is_on_unless_asked_and_is_restored():
    seen = []
    watch = looping(lambda state: seen.append(gc.isenabled()))
    BENCHMARK(watch, "off").disable_gc()
    BENCHMARK(looping(lambda state: gc.disable()), "meddles")
    BENCHMARK(watch, "on")
    lapmark.run(min_time="1x")
    assert seen == [False, True]
