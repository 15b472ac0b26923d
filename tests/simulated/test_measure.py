import pytest
from pytest import approx

from lapmark import measure


def test_a_host_function_gets_the_host_timer(clock):
    timing = measure(lambda: clock.work(20e-6))
    assert timing.timer == "host"
    assert (timing.mean, timing.median, timing.q1, timing.q3, timing.cpu_time) == approx([20e-6] * 5)
    assert repr(timing) == "20 us of host time (median 20 us, noise 0.00%, CPU 20 us, 10 samples)"


def test_gpu_work_gets_the_cuda_timer(sim):
    timing = measure(lambda: sim.launch(10e-6))
    assert (timing.timer, timing.mean, timing.notes) == ("cuda", approx(10.8e-6, abs=1e-8), [])


def test_a_host_function_in_a_process_that_uses_the_gpu_still_gets_the_host_timer(sim, clock):
    timing = measure(lambda: clock.work(0.1))
    assert (timing.timer, timing.mean) == ("host", approx(0.1))
    assert clock.elapsed < 1


def test_the_host_timer_waits_for_the_gpu(sim):
    assert measure(lambda: sim.launch(100e-6), "host").mean == approx(101.5e-6, abs=1e-6)


def test_a_cold_cache_shows_in_the_repr(sim):
    timing = measure(lambda: sim.launch(10e-6, cold=25e-6), cache="cold")
    assert repr(timing).startswith("25.8 us of cuda time, cold cache")


def test_one_sample_has_no_quartiles(clock):
    timing = measure(lambda: clock.work(1), iterations=1)
    assert (timing.samples, timing.q1, timing.q3) == ([1], None, None)


def test_a_rule_takes_its_settings(clock):
    assert len(measure(lambda: clock.work(1e-3), stop="samples", count=7).samples) == 7


def test_the_functions_own_exception_comes_through(sim):
    with pytest.raises(ZeroDivisionError):
        measure(lambda: 1 / 0)


def test_an_unknown_timer_is_refused():
    with pytest.raises(ValueError, match="auto, host, cuda, kernel"):
        measure(print, timer="gpu")


def test_a_host_function_can_be_measured_after_cuda_has_died(sim, clock):
    sim["sticky"] = 700
    assert measure(lambda: clock.work(1e-3)).mean == approx(1e-3)
