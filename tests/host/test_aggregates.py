"""Statistics over repetitions, and complexity fits."""

import math

import pytest
from host.tools import error_of, looping, manual, only_row, rows

import lapmark
from lapmark import BENCHMARK


def counter_statistics(values):
    remaining = iter(values)
    BENCHMARK(looping(lambda state: state.counters.update(c=next(remaining)))).iterations(1)
    return {row.aggregate_name: row.counters["c"] for row in rows(repetitions=len(values))}


@pytest.mark.parametrize(("values", "stddev"), [([1e9, 1e9 + 1, 1e9 + 2], 1), ([0.1] * 3, 0)])
def test_the_standard_deviation_is_numerically_stable(values, stddev):
    assert counter_statistics(values)["stddev"] == pytest.approx(stddev, rel=1e-12, abs=0)


def test_a_nan_is_not_sorted_out_of_sight():
    assert math.isnan(counter_statistics([math.nan, 1, 2])["median"])


def test_an_error_is_shown_even_with_aggregates_only():
    calls = iter([lambda state: state.skip_with_error("cold"), id, id])
    manual().iterations(1).repetitions(3).report_aggregates_only().setup(lambda state: next(calls)(state))
    failed, mean, *_ = rows()
    assert (error_of(failed), mean.iterations, mean.real_seconds) == ("cold", 2, 0.25)


def test_a_failing_statistic_leaves_the_built_in_ones():
    manual().repetitions(2).compute_statistics("bad", lambda values: values[5])
    *_, cv, failed = rows()
    assert cv.aggregate_name == "cv"
    assert "IndexError" in error_of(failed)


def test_a_statistic_without_repetitions_asks_for_them():
    manual().compute_statistics("max", max)
    assert [note.code for note in only_row().notes] == ["no_repetitions"]


@pytest.mark.parametrize(
    ("curve", "text"), [(lambda n: 5, "(1)"), (math.log2, "lgN"), (lambda n: n**3, "N^3")]
)
def test_the_best_curve_is_found_on_cpu_time(clock, curve, text):
    def work(state):
        state.complexity_n = state.range(0)
        clock.work(curve(state.range(0)) * 1e-6)
        clock.wait(state.range(0) * 1.0)

    BENCHMARK(looping(work)).range(2, 512).iterations(1).use_real_time().complexity()
    fit, rms = rows(enable_random_interleaving=True)[-2:]
    assert (fit.big_o, rms.cpu_time) == (text, pytest.approx(0, abs=1e-9))


def test_a_fit_needs_the_problem_size():
    manual().arg(1).arg(2).complexity(lapmark.oN)
    assert "set state.complexity_n" in error_of(rows()[-1])


def test_a_family_that_is_all_skipped_has_no_fit():
    BENCHMARK(lambda state: state.skip_with_message("no"), "f").arg(1).arg(2).complexity()
    assert [row.name for row in rows()] == ["f/1", "f/2"]


def test_a_fit_hides_no_lone_repetition():
    manual().arg(1).arg(2).complexity(lapmark.o1).report_aggregates_only()
    assert [row.aggregate_name for row in rows()] == ["", "", "BigO", "RMS"]
