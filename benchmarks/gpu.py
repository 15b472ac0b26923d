"""The GPU scoreboard: lapmark beside every peer that is installed, on one card, in one run.

Needs CuPy and PyTorch. Triton, JAX, cuda-bench (NVBench) and Nsight Compute's `ncu` are used if present.
"""

import argparse
import importlib.util
import math
import statistics
import time
import warnings

import cupyx.profiler
import gpu_references
import torch
import torch.utils.benchmark
import workloads

import lapmark

RERUNS = 7
# These wait for the GPU or use streams of their own, which hangs or escapes NVBench and graph capture.
UNHOLDABLE = {"cupy_sort", "jax_step", "jax_softmax", *workloads.AWKWARD}
UNCAPTURABLE = {"cupy_fft", "cupy_cumsum", *UNHOLDABLE}


def _peers():
    """Each gives seconds per call. A `fast` one has settings that ask for about lapmark's sampling floor."""
    peers = {
        "cupyx": lambda call: cupyx.profiler.benchmark(call, max_duration=1).gpu_times.mean(),
        "cupyx fast": lambda call: cupyx.profiler.benchmark(
            call, n_repeat=32, max_duration=0.1
        ).gpu_times.mean(),
        "torch Timer": lambda call: (
            torch.utils.benchmark.Timer("f()", globals={"f": call}).blocked_autorange().mean
        ),
    }
    if importlib.util.find_spec("triton"):
        from triton.testing import do_bench, do_bench_cudagraph

        peers["do_bench"] = lambda call: do_bench(call) / 1e3
        peers["do_bench fast"] = lambda call: do_bench(call, warmup=1, rep=5) / 1e3
        peers["cudagraph"] = lambda call: do_bench_cudagraph(on_torchs_stream(call)) / 1e3
    return {name: _or_nan(name, peer) for name, peer in peers.items()}


def _or_nan(name, peer):
    def run(call):
        try:
            return float(peer(call))
        except Exception as error:
            print(f"{name} failed: {error!r:.200}")
            return math.nan

    return run


def on_torchs_stream(call):
    def redirected():
        with workloads.cp.cuda.ExternalStream(torch.cuda.current_stream().cuda_stream):
            call()

    return redirected


def timed(function, *arguments, **keywords):
    torch.cuda.synchronize()
    started = time.perf_counter()
    return function(*arguments, **keywords), time.perf_counter() - started


def table(title, rows):
    columns = list({column: None for row in rows.values() for column in row})
    lines = [
        ["", *columns],
        *[[name, *[cell(row.get(key)) for key in columns]] for name, row in rows.items()],
    ]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    print(f"\n{title}")
    for line in lines:
        print(" ".join([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])]), flush=True)


def cell(value):
    if isinstance(value, float):
        return f"{value:.2f}" if abs(value) < 1000 else f"{value:.0f}"
    return "-" if value is None else str(value)


def through_register(calls, option=lapmark.Benchmark.use_cuda_time):
    """The wall time of each result in one suite, from one report to the next."""

    class Stopwatch(lapmark.Reporter):
        def report_context(self, context):
            self.times = [time.perf_counter()]

        def report_runs(self, rows):
            self.times.append(time.perf_counter())

    def body(state, call):
        for _ in state:
            call()

    lapmark.clear_registered_benchmarks()
    for name, call in calls.items():
        option(lapmark.register_benchmark(name, body, call))
    lapmark.run_benchmarks(stopwatch := Stopwatch())
    return {name: stopwatch.times[i + 1] - stopwatch.times[i] for i, name in enumerate(calls)}


def warm(names, criteria):
    references = gpu_references.cupti(names)
    holdable = [name for name in names if name not in UNHOLDABLE]
    nvbench = {f"NVBench {each}": gpu_references.nvbench(each, holdable) for each in criteria}
    calls = {name: workloads.ready(name) for name in names}
    suites = [through_register(calls) for _ in range(RERUNS)]
    times, walls = {}, {}
    for name, call in calls.items():
        reruns = [timed(lapmark.measure, call) for _ in range(RERUNS if name != "spin50ms" else 2)]
        means = [timing.mean for timing, _ in reruns]
        times[name] = {
            "CUPTI": references[name]["seconds"] * 1e6,
            "launches": round(references[name]["launches"]),
            "lapmark": statistics.median(means) * 1e6,
            "rerun cv %": 100 * statistics.stdev(means) / statistics.mean(means),
        }
        walls[name] = {
            "register": statistics.median(suite[name] for suite in suites) * 1e3,
            "measure": statistics.median(wall for _, wall in reruns) * 1e3,
        }
    for name, call in calls.items():
        for peer, run in _peers().items():
            if not (peer == "cudagraph" and name in UNCAPTURABLE):
                seconds, wall = timed(run, call)
                if not math.isnan(seconds):
                    times[name][peer], walls[name][peer] = seconds * 1e6, wall * 1e3
        for peer, results in nvbench.items():
            if "warm" in results.get(name, {}):
                times[name][peer], walls[name][peer] = (
                    results[name]["warm"] * 1e6,
                    results[name]["wall"] * 1e3,
                )
    table("Warm cache, us", times)
    print(f"median rerun cv: {statistics.median(row['rerun cv %'] for row in times.values()):.2f} %")
    table("Wall time to a result, ms", walls)
    _print_speedups(list(walls.values()))


def _print_speedups(walls):
    for title, counts in (
        ("as it comes", lambda peer: "fast" not in peer),
        ("at any setting", lambda peer: True),
    ):
        fastest = [min(wall for peer, wall in list(row.items())[2:] if counts(peer)) for row in walls]
        for interface in ("register", "measure"):
            ours = statistics.geometric_mean(row[interface] for row in walls)
            theirs = statistics.geometric_mean(fastest)
            print(f"{interface}: {ours:.2f} ms; fastest peer {title}: {theirs:.1f} ms; {theirs / ours:.1f}x")


def cold():
    names = list(workloads.COLD)
    references = gpu_references.nsight_compute(names)
    nvbench = gpu_references.nvbench("entropy", names)
    do_bench = _peers().get("do_bench", lambda call: math.nan)
    rows = {}
    for name in names:
        call = workloads.ready(name)
        rows[name] = {
            "Nsight Compute": references.get(name, math.nan) * 1e6,
            "lapmark": statistics.median(lapmark.measure(call, cache="cold").mean for _ in range(3)) * 1e6,
            "NVBench": nvbench.get(name, {}).get("cold", math.nan) * 1e6,
            "do_bench": do_bench(call) * 1e6,
        }
    table("Cold cache, us", rows)


def by_hand(call, launches=1):
    """The row of the pipeline example, with `launches` calls in each span."""

    def body(state):
        timer = lapmark.cuda.EventTimer()
        state.pipeline_size = launches
        for _ in state:
            with timer:
                for _ in range(launches):
                    call()
            state.set_iteration_time(timer.elapsed)

    lapmark.clear_registered_benchmarks()
    lapmark.BENCHMARK(body).use_manual_time().min_time(0.02).max_time(0.5)
    return lapmark.run().rows[0]


def awkward(names):
    references = gpu_references.cupti([*names, "spin2", "spin10"])
    rows, peers = {}, _peers()
    for name in ["spin10", *names]:
        call = workloads.ready(name)
        timing, wall = timed(lapmark.measure, call)
        rows[name] = {
            "CUPTI": references[name]["seconds"] * 1e6,
            "launches": round(references[name]["launches"]),
            "lapmark": timing.mean * 1e6,
            "wall ms": wall * 1e3,
            "EventTimer": by_hand(call).real_seconds * 1e6,
            **{peer: peers[peer](call) * 1e6 for peer in ("do_bench", "cupyx fast") if peer in peers},
            "notes": ",".join(note.code for note in timing.notes),
        }
    table("Awkward bodies, us", rows)
    row = by_hand(workloads.ready("spin2"), launches=64)
    ours, reference = row.real_seconds * 1e6, references["spin2"]["seconds"] * 1e6
    print(f"pipeline of 64 spin2: {ours:.2f} us against {reference:.2f} by CUPTI,", end=" ")
    print(f"for {row.real_seconds * row.iterations / 0.02:.2f} times min_time")


def main():
    tables = {"warm": workloads.WORKLOADS, "applied": workloads.APPLIED, "held_out": workloads.HELD_OUT}
    parts = [*tables, "cold", "awkward"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--quick", action="store_true", help="leave out NVBench's slow default criterion")
    options = parser.parse_args()
    warnings.simplefilter("ignore", DeprecationWarning)
    criteria = ["entropy"] if options.quick else ["entropy", "stdrel"]
    has_jax = importlib.util.find_spec("jax")

    def runnable(names):
        return [name for name in names if has_jax or "jax" not in name]

    _, wall = timed(lapmark.measure, workloads.ready("null"))
    print(f"{torch.cuda.get_device_name()}; lapmark's first result, start-up included: {wall * 1e3:.0f} ms")
    for part in options.parts:
        if part == "cold":
            cold()
        elif part == "awkward":
            awkward(runnable(workloads.AWKWARD))
        else:
            warm(runnable(tables[part]), criteria)


if __name__ == "__main__":
    main()
