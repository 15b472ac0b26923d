"""Memory, profiles and perf counters."""

import errno
import mmap
import pstats
import tracemalloc

import numpy as np
import pytest
from host.tools import empty, error_of, looping, manual, only_row, rows

import lapmark
from lapmark import BENCHMARK, _core
from lapmark.timing.perf_counters import refusal

MEGABYTE = 10**6


def test_an_empty_loop_allocates_nothing():
    BENCHMARK(empty).iterations(100)
    assert only_row(memory=True).memory["allocs_per_iter"] == 0
    assert not tracemalloc.is_tracing()


@pytest.mark.parametrize("threads", [1, 3])
def test_allocations_are_those_of_the_timed_part(threads):
    def body(state):
        for _ in state:
            object(), object()
            state.pause_timing()
            object()
            state.resume_timing()

    BENCHMARK(body).iterations(100).threads(threads)
    assert only_row(memory=True).memory["allocs_per_iter"] == 2


def test_sizes_include_numpy_and_leave_out_setup():
    kept = []
    benchmark = BENCHMARK(
        looping(lambda state: kept.append(np.ones(3 * MEGABYTE, np.int8)[:MEGABYTE].copy()))
    )
    benchmark.iterations(2).setup(lambda state: kept.append(bytearray(20 * MEGABYTE)))
    memory = only_row(memory=True).memory
    assert (memory["max_bytes_used"], memory["net_heap_growth"]) == pytest.approx((5e6, 2e6), rel=0.02)


def test_a_failing_manager_makes_an_error_row():
    lapmark.register_memory_manager(lapmark.MemoryManager())
    manual()
    assert "NotImplementedError" in error_of(only_row())


def test_a_profile_per_instance_holds_the_loops_of_all_repetitions(tmp_path):
    def timed():
        pass

    def untimed():
        pass

    def body(state):
        untimed()
        for _ in state:
            timed()

    BENCHMARK(body, "../f").params(p=["a:b", "a/b"]).iterations(5).repetitions(2)
    rows(profile=tmp_path / "new")
    files = list((tmp_path / "new").iterdir())
    assert len(files) == 2
    for file in files:
        calls = pstats.Stats(str(file)).get_stats_profile().func_profiles
        assert (calls["timed"].ncalls, "untimed" in calls) == ("10", False)


@pytest.mark.parametrize("threads", [1, 2])
def test_page_faults_are_counted_per_iteration_while_the_clocks_run(threads):
    if reason := refusal("page-faults"):
        pytest.skip(reason)

    def touch(pages):
        with mmap.mmap(-1, pages * mmap.PAGESIZE) as memory:
            memory[:: mmap.PAGESIZE] = bytes(pages)

    def work(state):
        touch(20)
        with state.paused():
            touch(100)

    BENCHMARK(looping(work)).iterations(50).threads(threads)
    assert only_row(perf_counters="PAGE_FAULTS").counters == {"PAGE_FAULTS": pytest.approx(20, abs=2)}


@pytest.mark.parametrize(
    ("code", "reason"), [(errno.EACCES, "perf_event_paranoid"), (errno.ENOENT, "does not offer")]
)
def test_a_refused_event_is_explained_and_the_run_goes_on(code, reason, monkeypatch, capsys):
    def refuse(*event):
        raise OSError(code, "refused")

    monkeypatch.setattr(_core, "open_perf_event", refuse)
    manual()
    row = only_row(perf_counters=["cycles"])
    assert (row.skip, row.counters) == (None, {})
    assert reason in capsys.readouterr().err
