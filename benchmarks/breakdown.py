"""Measures regions, kernel time and GPU counters. The GPU parts need CuPy, PyTorch and Triton.

python benchmarks/breakdown.py [PART...]
"""

import statistics
import sys
import time
from pathlib import Path

import numpy as np

import lapmark
from lapmark.results.attribution import Attribution, Series

MIB = 1 << 20


def timed(function, *arguments):
    started = time.perf_counter()
    return function(*arguments), time.perf_counter() - started


def row_of(work, option, **settings):
    """Of a benchmark whose every pass calls `work(state)`, in microseconds."""

    def body(state):
        for _ in state:
            work(state)

    lapmark.clear_registered_benchmarks()
    getattr(lapmark.BENCHMARK(body).unit("us"), option)()
    row = lapmark.run(**settings).rows[0]
    if row.skip:
        raise RuntimeError(row.skip.message)
    return row


def _many_regions(region, count):
    for _ in range(count):
        with region("inner"):
            pass


def region_cost():
    def work(state):
        with state.region("outer"):
            _many_regions(state.region, 1000)

    row = row_of(work, "use_real_time")
    print(f"state.region, in the reported run: {row.real_time:.0f} ns")
    print(
        f"state.region, while measured:      {row.details['regions'][0]['per_iteration']:.0f} ns (goal: 500)"
    )
    seconds = timed(_many_regions, lapmark.Regions("host").region, 10**6)[1]
    print(f"Regions on the host:               {seconds * 1e3:.0f} ns (goal: 500)")


def attribution():
    generator = np.random.default_rng(0)
    for count, goal in ((10**6, 2), (10**7, 30)):
        # Overlapping slices of 100 kernels, in no order.
        start = generator.integers(0, 2000 * count, count)
        end, kernel = start + generator.integers(100, 6000, count), generator.integers(0, 100, count)
        edges = 2000 * np.arange(count + 1)
        for is_level in (False, True):
            series = Series(edges[:-1], edges[1:], generator.random(count), is_level)
            shares, preparing = timed(Attribution, start, end, series)
            seconds = preparing + timed(shares.by_group, kernel, 100)[1]
            kind = "a level" if is_level else "an amount"
            print(f"{count:,} slices against as many samples of {kind}: {seconds:.2f} s (goal: {goal})")


def kernel_time():
    import gpu
    import gpu_references
    from triton.testing import do_bench_cudagraph
    from workloads import APPLIED, WORKLOADS, ready

    # The profiler's forty calls say too little of a body that varies, and the other one is only slow.
    left_out = {"two_modes", "slow_every_20th", "spin50ms", *gpu.UNCAPTURABLE}
    names = [name for name in WORKLOADS | APPLIED if name not in left_out]
    references, calls = gpu_references.cupti(names), {name: ready(name) for name in names}
    suites = [gpu.through_register(calls, lapmark.Benchmark.use_kernel_time) for _ in range(3)]
    rows = {}
    for name, call in calls.items():
        runs = [timed(lapmark.measure, call, "kernel") for _ in range(5)]
        theirs, their_wall = timed(do_bench_cudagraph, gpu.on_torchs_stream(call))
        rows[name] = {
            "profiler us": references[name]["seconds"] * 1e6,
            "lapmark us": statistics.median(timing.mean for timing, _ in runs) * 1e6,
            "cudagraph us": theirs * 1e3,
            "register ms": statistics.median(suite[name] for suite in suites) * 1e3,
            "measure ms": statistics.median(seconds for _, seconds in runs) * 1e3,
            "cudagraph ms": their_wall * 1e3,
        }
    gpu.table("Kernel time, and the wall time to it", rows)
    for interface in ("register", "measure"):
        ratio = statistics.geometric_mean(
            row[f"{interface} ms"] / row["cudagraph ms"] for row in rows.values()
        )
        print(f"{interface}: {ratio:.2f} of do_bench_cudagraph's wall time (goal: 0.5)")


def overlap():
    from workloads import on_streams

    call = on_streams(2)()
    details = row_of(lambda state: call(), "use_cuda_time", kernels=True).details
    print(f"two 100 us kernels on two streams: GPU time {details['gpu_time']:.1f} us, ", end="")
    print(f"GPU wall time {details['gpu_wall_time']:.1f} us")


def counters():
    import torch

    source = torch.randn(256 * MIB // 4, device="cuda")
    target = torch.empty_like(source)
    names = [
        "dram_read_bytes",
        "dram_write_bytes",
        "sm_activity",
        "l2_hit_rate",
        "energy",
        "power",
        "sm_clock",
    ]
    row, seconds = timed(
        lambda: row_of(lambda state: target.copy_(source), "use_cuda_time", gpu_counters=names)
    )
    print(f"a 256 MiB copy, {row.real_time:.1f} us, sampled in {seconds:.1f} s (goal: reads within 3 %)")
    for name, entry in row.details["gpu_counters"].items():
        unit = MIB if "bytes" in name else 1
        estimate, lower, upper = (entry[key] / unit for key in ("estimate", "lower", "upper"))
        print(f"  {name}: {estimate:.5g} [{lower:.5g}, {upper:.5g}]")
    for note in row.notes:
        print(f"  note: {note.message}")


def training_step():
    """A step whose backward pass, which autograd's thread launches, has kernels that no other part has."""
    import torch

    model = torch.nn.Sequential(
        torch.nn.Linear(1024, 1024), torch.nn.GELU(), torch.nn.Linear(1024, 1024)
    ).cuda()
    batch, optimiser = torch.randn(1024, 1024, device="cuda"), torch.optim.SGD(model.parameters(), lr=1e-6)

    def work(state):
        with state.region("forward"):
            loss = model(batch).square().mean()
        with state.region("backward"):
            loss.backward()
        with state.region("update"):
            optimiser.step()
            optimiser.zero_grad()

    return work


def training():
    row = row_of(training_step(), "use_cuda_time", kernels=True)
    print(f"a training step: CUDA time {row.real_time:.1f} us, GPU time {row.details['gpu_time']:.1f} us")
    for region in row.details["regions"]:
        names = " ".join(kernel["name"] for kernel in region["kernels"])
        marks = [mark for mark in ("GeluCUDAKernel", "GeluBackward", "multi_tensor_apply") if mark in names]
        times = f"CUDA time {region['per_iteration']:.1f}, GPU time {region['gpu_time']:.1f}"
        print(f"  {region['name']}: {times}, {marks}")


def disturbance():
    from workloads import ready

    for name in ("null", "add1K", "chain20"):
        call, times = ready(name), []
        for settings in ({}, {"kernels": True, "gpu_counters": ["dram_bytes"]}, {}):
            times.append(row_of(lambda state, call=call: call(), "use_cuda_time", **settings).real_time)
        lapmark.measure(call, "kernel")
        times.append(lapmark.measure(call, "cuda").mean * 1e6)
        print(f"{name}, CUDA time in us: {times[0]:.3f}; after counters {times[2]:.3f}, ", end="")
        print(f"after kernel time {times[3]:.3f}")


def _resident_kib():
    return int(Path("/proc/self/status").read_text().partition("VmRSS:")[2].split()[0])


def gpu_regions():
    from workloads import spin

    for timer in ("cuda", "kernel"):
        with lapmark.Regions(timer) as regions:
            spin(20_000)  # The GPU has a queue, as in a program that it bounds.
            for _ in range(50):
                with regions.region("spin10"):
                    spin(10)
            mean = regions.times()[0].mean
            _many_regions(regions.region, 50_000)
            before = _resident_kib()
            seconds = timed(_many_regions, regions.region, 10**6)[1]
            growth = _resident_kib() - before
        print(f"Regions({timer!r}): spin10 reads {mean * 1e6:.2f} us; ", end="")
        print(f"a million cost {seconds:.2f} us each, and {growth} KiB in all")


GPU_PARTS = [disturbance, gpu_regions, kernel_time, overlap, counters, training]
PARTS = {part.__name__: part for part in [region_cost, *GPU_PARTS, attribution]}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(PARTS):
        sys.exit(f"there is no part {unknown.pop()}; choose from {', '.join(PARTS)}")
    for name in sys.argv[1:] or PARTS:
        if PARTS[name] not in GPU_PARTS or lapmark.cuda.is_available():
            print(f"\n{name}", flush=True)
            PARTS[name]()
