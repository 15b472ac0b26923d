"""Our declarations against NVIDIA's header, and the checked-in PTX against its source."""

import os
import re
import runpy
import subprocess
from importlib import metadata
from pathlib import Path

import pytest

from lapmark.cuda import device

ROOT = Path(__file__).parents[1]

CHECKS = """
#include <cuda.h>
#include "../tests/same_abi.hpp"
#undef cuEventElapsedTime
extern "C" CUresult cuEventElapsedTime(float*, CUevent, CUevent);  // As in 12.x; 13 renames it.
#include "cuda/driver.hpp"
using namespace lapmark::cuda;

#define CHECK(name, ...) static_assert(same_abi(Driver{}.name, decltype(&::name){}), #name);
LAPMARK_DRIVER_FUNCTIONS(CHECK)
LAPMARK_OPTIONAL_DRIVER_FUNCTIONS(CHECK)
static_assert(kNoDevice == CUDA_ERROR_NO_DEVICE && kNotReady == CUDA_ERROR_NOT_READY);
static_assert(kEventDisableTiming == CU_EVENT_DISABLE_TIMING);
static_assert(kHostAllocDeviceMap == CU_MEMHOSTALLOC_DEVICEMAP);
"""


def installed(name):
    try:
        return metadata.distribution(name)
    except metadata.PackageNotFoundError:
        pytest.skip(f"{name} is not installed")


@pytest.fixture
def include():
    return Path(installed("nvidia-cuda-runtime").locate_file("nvidia/cu13/include"))


def test_our_driver_declarations_match_the_header(include):
    attributes = "".join(
        f"static_assert(CU_DEVICE_ATTRIBUTE_{each.name} == {each.value});\n" for each in device.Attribute
    )
    command = [os.environ.get("CXX", "c++"), "-std=c++17", "-fsyntax-only", "-xc++", "-"]
    compiled = subprocess.run(
        [*command, f"-I{include}", f"-I{ROOT / 'csrc'}"], input=CHECKS + attributes, text=True
    )
    assert compiled.returncode == 0


def test_the_sticky_errors_are_those_that_the_header_says_end_the_process(include):
    codes = re.findall(
        r"/\*\*((?:(?!\*/).)*)\*/\s*CUDA_ERROR_\w+\s*=\s*(\d+)", (include / "cuda.h").read_text(), re.S
    )
    fatal = {int(code) for text, code in codes if re.search(r"terminated[\s*]+and[\s*]+relaunched", text)}
    assert fatal == device._STICKY


def test_the_ptx_is_current():
    installed("nvidia-cuda-nvrtc-cu12")
    tool = runpy.run_path(str(ROOT / "tools" / "build_ptx.py"))
    assert tool["compile_ptx"]() == tool["PTX"].read_text(), "run tools/build_ptx.py"
