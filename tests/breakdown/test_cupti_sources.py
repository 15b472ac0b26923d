"""Our declarations of CUPTI against NVIDIA's headers."""

import os
import re
import subprocess
from pathlib import Path

from lapmark.cuda.cupti import library

CSRC = Path(__file__).parents[2] / "csrc"
HEADERS = ["activity", "pmsampling", "profiler_host", "profiler_target", "target", "version"]

CHECKS = """
#include "../tests/same_abi.hpp"
#include "cupti/api.hpp"
using namespace lapmark::cupti;

#define CHECK(name, ...) static_assert(same_abi(Api{}.name, decltype(&::name){}), #name);
LAPMARK_CUPTI_FUNCTIONS(CHECK)
LAPMARK_SAMPLING_FUNCTIONS(CHECK)
static_assert(same_abi(Clock{}, CUpti_TimestampCallbackFunc{}));

template <typename Record>
constexpr bool lies_at(Layout at) {
  return offsetof(Record, start) == at.start && offsetof(Record, end) == at.end &&
         offsetof(Record, deviceId) == at.device && offsetof(Record, streamId) == at.stream &&
         offsetof(Record, correlationId) == at.correlation;
}
static_assert(lies_at<CUpti_ActivityKernel9>(kKernelLayout));
static_assert(lies_at<CUpti_ActivityKernel10>(kKernelLayout));
static_assert(lies_at<CUpti_ActivityMemcpy5>(kCopyLayout));
static_assert(lies_at<CUpti_ActivityMemcpy6>(kCopyLayout));
static_assert(lies_at<CUpti_ActivityMemset4>(kCopyLayout));
static_assert(lies_at<CUpti_ActivityMemcpyPtoP4>(kPeerCopyLayout));
"""

EQUAL = {
    "kKernelName": ["offsetof(CUpti_ActivityKernel9, name)", "offsetof(CUpti_ActivityKernel10, name)"],
    "kCopyDirection": ["offsetof(CUpti_ActivityMemcpy6, copyKind)"],
    "kCallStart": ["offsetof(CUpti_ActivityAPI, start)"],
    "kCallThread": ["offsetof(CUpti_ActivityAPI, threadId)"],
    "kCallCorrelation": ["offsetof(CUpti_ActivityAPI, correlationId)"],
    "kKernel": ["CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL"],
    "kCopy": ["CUPTI_ACTIVITY_KIND_MEMCPY"],
    "kPeerCopy": ["CUPTI_ACTIVITY_KIND_MEMCPY2"],
    "kMemset": ["CUPTI_ACTIVITY_KIND_MEMSET"],
    "kDriverCall": ["CUPTI_ACTIVITY_KIND_DRIVER"],
    "kRuntimeCall": ["CUPTI_ACTIVITY_KIND_RUNTIME"],
    "kOutOfMemory": ["CUPTI_ERROR_OUT_OF_MEMORY"],
    "kNoMoreRecords": ["CUPTI_ERROR_MAX_LIMIT_REACHED"],
    "kForcedFlush": ["CUPTI_ACTIVITY_FLAG_FLUSH_FORCED"],
    "kPmSamplingProfiler": ["CUPTI_PROFILER_TYPE_PM_SAMPLING"],
    "kTriggerByClocks": ["CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_SYSCLK_INTERVAL"],
    "kTriggerByTime": ["CUPTI_PM_SAMPLING_TRIGGER_MODE_GPU_TIME_INTERVAL"],
}

ERRORS = {
    15: "NOT_INITIALIZED",
    26: "HARDWARE_BUSY",
    35: "INSUFFICIENT_PRIVILEGES",
    39: "MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED",
    40: "VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES",
}


def compiler(includes, *options, text=""):
    source = "".join(f"#include <cupti_{name}.h>\n" for name in HEADERS) + text
    command = [os.environ.get("CXX", "c++"), "-std=c++17", *options, *includes, f"-I{CSRC}", "-xc++", "-"]
    return subprocess.run(command, input=source, text=True, stdout=subprocess.PIPE)


def fields(source, struct):
    return re.findall(r"(\w+);", re.search(rf"struct {struct}\s*{{(.*?)}}", source, re.S)[1])


def struct_checks(ours, theirs):
    """Field by field, after the two that all begin with."""
    for function, mine in re.findall(r"X\((cupti\w+), (\w+)\*\)", ours.partition("SAMPLING_FUNCTIONS(X)")[2]):
        other = re.search(rf"{function}\((\w+)", theirs)[1]
        yield f"kSizeOf<{mine}> == {other}_STRUCT_SIZE"
        for a, b in zip(fields(ours, mine)[1:], fields(theirs, other)[2:], strict=True):
            yield f"offsetof({mine}, {a}) == offsetof({other}, {b})"
            yield f"alike<decltype({mine}::{a}), decltype({other}::{b})>"


def test_our_cupti_declarations_match_the_headers(cupti_includes):
    ours, theirs = (CSRC / "cupti" / "api.hpp").read_text(), compiler(cupti_includes, "-E", "-P").stdout
    claims = list(struct_checks(ours, theirs))
    assert len(claims) > 100
    claims += [f"long({name}) == long({value})" for name, values in EQUAL.items() for value in values]
    claims += [f"CUPTI_ERROR_{ERRORS[code]} == {code}" for code in library.REMEDIES]
    copies = re.findall(r'"Memcpy (\w+)"', (CSRC / "cupti" / "activity.cpp").read_text())
    claims += [f"CUPTI_ACTIVITY_MEMCPY_KIND_{name.upper()} == {i}" for i, name in enumerate(copies, 1)]
    text = CHECKS + "".join(f"static_assert({claim});\n" for claim in claims)
    assert compiler(cupti_includes, "-fsyntax-only", text=text).returncode == 0
