import ctypes
import gc
import os
import sys
import time
from textwrap import dedent

import pytest
import simulator

import lapmark
from lapmark import _core


@pytest.fixture(autouse=True)
def fresh_program(monkeypatch):
    """Each test starts with nothing registered, and with no flag in the environment."""
    for variable in [name for name in os.environ if name.startswith("BENCHMARK_") or name == "V"]:
        monkeypatch.delenv(variable)
    yield
    lapmark.clear_registered_benchmarks()
    lapmark.shutdown()


class ScriptedClock:
    """Stands in for the wall and CPU clocks of the extension. Time moves only when a test moves it."""

    def __init__(self):
        self.nanoseconds = (ctypes.c_int64 * 2)(10**9, 0)

    def work(self, seconds):
        self.wait(seconds)
        self.nanoseconds[1] += round(seconds * 1e9)

    def wait(self, seconds):
        self.nanoseconds[0] += round(seconds * 1e9)

    @property
    def elapsed(self):
        return self.nanoseconds[0] / 1e9 - 1


@pytest.fixture
def clock():
    scripted = ScriptedClock()
    _core.script_clocks(ctypes.addressof(scripted.nanoseconds))
    yield scripted
    _core.script_clocks(0)


@pytest.fixture
def script(tmp_path):
    """Writes a script that imports lapmark as `benchmark`, and returns the command that runs it."""

    def write(source, name="bench_script.py"):
        path = tmp_path / name
        path.write_text("import lapmark as benchmark\n" + dedent(source), encoding="utf-8")
        return [sys.executable, str(path)]

    return write


@pytest.fixture(scope="session")
def libcuda(tmp_path_factory):
    """The path of the simulated driver."""
    if sys.platform != "linux":
        pytest.skip("the simulated driver is a Linux library")
    return simulator.build(tmp_path_factory.mktemp("driver"))


@pytest.fixture(scope="session")
def loaded_simulator(libcuda):
    gpu = simulator.Gpu(libcuda)
    time.sleep(0.01)  # The extension remembers for a moment that no driver was loaded.
    gc.collect()
    gc.freeze()  # So that collecting after each test is quick.
    return gpu


@pytest.fixture
def sim(loaded_simulator, clock):
    """The real extension on a simulated GPU, in scripted time."""
    loaded_simulator.reset(clock)
    loaded_simulator.use_device(0)
    yield loaded_simulator
    lapmark.clear_registered_benchmarks()
    simulator.forget_devices()
    gc.collect()
    loaded_simulator.reset()
