"""Triton: a softmax kernel against PyTorch's, over its number of warps."""

import torch
import triton
import triton.language as tl

import lapmark as benchmark

ROWS, COLUMNS = 8192, 2048


@triton.jit
def softmax_rows(source, target, columns: tl.constexpr):
    offsets = tl.program_id(0) * columns + tl.arange(0, columns)
    row = tl.load(source + offsets)
    weights = tl.exp(row - tl.max(row))
    tl.store(target + offsets, weights / tl.sum(weights))


@benchmark.register
@benchmark.option.params(warps=[1, 4, 16])
@benchmark.option.use_cuda_time()
def softmax_triton(state):
    source = torch.randn(ROWS, COLUMNS, device="cuda")
    target = torch.empty_like(source)
    warps = state.params["warps"]
    for _ in state:
        softmax_rows[(ROWS,)](source, target, COLUMNS, num_warps=warps)
    state.bytes_processed = state.iterations * 2 * source.nbytes


@benchmark.register
@benchmark.option.use_cuda_time()
def softmax_pytorch(state):
    source = torch.randn(ROWS, COLUMNS, device="cuda")
    for _ in state:
        torch.softmax(source, dim=1)
    state.bytes_processed = state.iterations * 2 * source.nbytes


if __name__ == "__main__":
    benchmark.main()
