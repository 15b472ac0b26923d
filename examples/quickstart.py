"""A first suite. The CPU rows run anywhere; the GPU rows need an NVIDIA GPU and CuPy."""

import random

import lapmark as benchmark


@benchmark.register
@benchmark.option.range(1 << 10, 1 << 15)
@benchmark.option.unit(benchmark.kMicrosecond)
def sort(state):
    values = [random.random() for _ in range(state.range(0))]
    for _ in state:
        sorted(values)
    state.items_processed = state.iterations * len(values)


@benchmark.register
@benchmark.option.range(1 << 23, 1 << 27)
@benchmark.option.unit(benchmark.kMicrosecond)
@benchmark.option.use_cuda_time()
def add(state):
    try:
        import cupy as cp
    except ImportError:
        state.skip_with_message('CuPy is not installed; pip install ".[cuda13]" or ".[cuda12]"')
        return
    a, b, out = cp.random.default_rng(0).random((3, state.range(0)), dtype=cp.float32)
    for _ in state:
        cp.add(a, b, out=out)
    state.bytes_processed = state.iterations * 3 * out.nbytes


if __name__ == "__main__":
    benchmark.main()
