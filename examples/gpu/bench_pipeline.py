"""Manual time: 64 launches between one pair of events, reported per launch."""

import cupy as cp

import lapmark as benchmark


def pipeline(state):
    values = cp.ones(1 << 20, dtype=cp.float32)
    timer = benchmark.cuda.EventTimer()
    state.pipeline_size = 64
    for _ in state:
        with timer:
            for _ in range(64):
                cp.sqrt(values, out=values)
        state.set_iteration_time(timer.elapsed)


benchmark.BENCHMARK(pipeline).use_manual_time().min_time(0.05).repetitions(5).compute_statistics("max", max)

if __name__ == "__main__":
    benchmark.main()
