"""Builds the simulated `libcuda.so.1`, and drives it as a framework would drive the real one."""

import ctypes
import os
import subprocess
from pathlib import Path

# What the simulation charges, in seconds.
LAUNCH_GAP = 0.8e-6
LAUNCH_CALL = 4e-6
PEAK_BYTES_PER_SECOND = 1e12


def build(folder, *flags, name="libcuda.so.1"):
    folder.mkdir(parents=True, exist_ok=True)
    library = folder / name
    source = Path(__file__).with_name(name.partition(".")[0] + ".cpp")
    options = ["-std=c++17", "-O1", "-shared", "-fPIC", "-Wall", "-Werror", f"-Wl,-soname,{library.name}"]
    subprocess.run([os.environ.get("CXX", "c++"), *options, source, *flags, "-o", library], check=True)
    return library


def environment(library, **variables):
    """For a child process, in which the simulation runs in real time and `import simulator` works."""
    path = os.pathsep.join(filter(None, [str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH")]))
    return {**os.environ, "LD_LIBRARY_PATH": str(library.parent), "PYTHONPATH": path, **variables}


def forget_devices():
    """Drops all that lapmark keeps per device, as a new process would."""
    from lapmark.cuda import calibration, device, nvml, streams

    for module in (calibration, device, nvml, streams):
        for function in vars(module).values():
            getattr(function, "cache_clear", lambda: None)()


class Gpu:
    def __init__(self, library="libcuda.so.1"):
        self._driver = driver = ctypes.CDLL(str(library))
        driver.sim_new_stream.restype = ctypes.c_void_p
        driver.sim_get.restype = ctypes.c_long
        driver.sim_set.argtypes = [ctypes.c_char_p, ctypes.c_long]
        driver.sim_launch.argtypes = [ctypes.c_void_p, *[ctypes.c_int64] * 2, ctypes.c_char_p, ctypes.c_int64]

    def reset(self, clock=None):
        self._driver.sim_reset(clock and clock.nanoseconds)

    def use_device(self, index=0):
        self._driver.sim_use_device(index)

    def use_own_context(self):
        self._driver.sim_use_own_context()

    def new_stream(self, blocking=False):
        return self._driver.sim_new_stream(blocking)

    def launch(self, seconds, stream=0, cold=None, name="kernel", bytes_read=0):
        """Queues a kernel, which takes `cold` seconds instead if the cache was just flushed."""
        nanoseconds = round(seconds * 1e9), round((cold or seconds) * 1e9)
        self._check(self._driver.sim_launch(stream, *nanoseconds, name.encode(), bytes_read))

    def synchronize(self):
        self._check(self._driver.sim_synchronize())

    def __getitem__(self, name):
        """A count, such as `events`, `holds`, `timeouts`, `unfinished`, `calls` or a kernel's launches."""
        return self._driver.sim_get(name.encode())

    def __setitem__(self, name, value):
        """A setting: `devices`, `launch_blocking`, `no_jit`, `sticky`, `fail_at_call` or `fail_with`."""
        self._driver.sim_set(name.encode(), value)

    @staticmethod
    def _check(status):
        if status:
            raise RuntimeError(f"CUDA error {status}")
