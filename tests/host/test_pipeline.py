"""With `pipeline_size`, one pass is many iterations."""

import pytest
from host.tools import error_of, looping, only_row, rows

from lapmark import BENCHMARK, Counter

SIZE = 64


@pytest.fixture(params=["host", "manual"])
def pipeline(request, clock):
    """Registers a body whose passes take these seconds, by entry; the last holds for later entries."""

    def register(*seconds):
        remaining = list(seconds)

        def body(state):
            whole = remaining.pop(0) if len(remaining) > 1 else remaining[0]
            state.pipeline_size = SIZE
            passes = 0
            for _ in state:
                passes += 1
                clock.work(whole)
                if request.param == "manual":
                    state.set_iteration_time(whole)
            state.counters["launches"] = Counter(passes * SIZE, Counter.kAvgIterations)
            state.items_processed = state.iterations

        benchmark = BENCHMARK(body).unit("us")
        return benchmark.use_manual_time() if request.param == "manual" else benchmark

    return register


@pytest.mark.parametrize("stop", ["min_time", "precision"])
def test_time_and_counters_are_per_iteration(pipeline, stop):
    pipeline(SIZE * 2e-6).min_time(0.01)
    row = only_row(stop=stop)
    assert row.iterations % SIZE == 0
    assert (row.real_time, row.cpu_time) == pytest.approx((2, 2))
    assert row.counters == pytest.approx({"launches": 1, "items_per_second": 500_000})


def test_every_statistic_is_per_iteration(pipeline):
    benchmark = pipeline(SIZE * 1e-6, SIZE * 6e-6, SIZE * 2e-6).iterations(10 * SIZE).repetitions(3)
    benchmark.compute_statistics("min", min).compute_statistics("max", max)
    benchmark.compute_statistics("median", lambda values: sorted(values)[1])
    statistics = [(row.aggregate_name, round(row.real_time, 3)) for row in rows()[3:]]
    assert statistics == [
        ("mean", 3),
        ("median", 2),
        ("stddev", 2.646),
        ("cv", 0.882),
        ("min", 1),
        ("max", 6),
    ]


def test_min_time_is_met_by_whole_pipelines(pipeline, clock):
    pipeline(1e-3).min_time(1)
    row = only_row()
    assert 1 <= row.real_seconds * row.iterations < 2
    assert clock.elapsed < 3


def test_a_fixed_count_is_rounded_up_to_whole_passes(pipeline):
    pipeline(1e-3).iterations(SIZE + 1)
    assert only_row().iterations == 2 * SIZE


@pytest.mark.parametrize("size", [1, SIZE])
def test_one_manual_time_needs_no_loop(size):
    def body(state):
        state.pipeline_size = size
        state.set_iteration_time(size * 0.5)

    BENCHMARK(body).use_manual_time().iterations(1)
    row = only_row()
    assert (row.iterations, row.real_seconds) == (size, 0.5)


def set_size(state, size=SIZE):
    state.pipeline_size = size


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (looping(set_size), "`state.pipeline_size = n` before"),
        (lambda state: (set_size(state), state.keep_running_batch(4)), "use either"),
        (lambda state: set_size(state, 0), "pipeline_size must be 1 to"),
        (lambda state: set_size(state, 2.5), "integer"),
    ],
)
def test_misuse_shows_the_right_form(body, message):
    BENCHMARK(body)
    assert message in error_of(only_row())
