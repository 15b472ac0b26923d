"""CuPy: a cold cache, input that is reset off the clock, and work on a side stream."""

import cupy as cp

import lapmark as benchmark


@benchmark.register
@benchmark.option.params(dtype=[cp.float16, cp.float32], n=[1 << 20, 1 << 24])
@benchmark.option.use_cuda_time(cache="cold")
def scale(state):
    values = cp.ones(state.params["n"], dtype=state.params["dtype"])
    for _ in state:
        cp.negative(values, out=values)
    state.bytes_processed = state.iterations * 2 * values.nbytes


@benchmark.register
@benchmark.option.use_cuda_time()
def running_sum_in_place(state):
    original = cp.random.default_rng(0).random(1 << 22, dtype=cp.float32)
    values = cp.empty_like(original)
    for _ in state:
        with state.paused():
            values[...] = original
        cp.cumsum(values, out=values)


@benchmark.register
@benchmark.option.use_cuda_time()
def side_stream(state):
    values = cp.ones(1 << 24, dtype=cp.float32)
    stream = cp.cuda.Stream(non_blocking=True)
    for _ in state:
        with stream:
            cp.sqrt(values, out=values)


if __name__ == "__main__":
    benchmark.main()
