"""An all-reduce on every rank: torchrun --nproc-per-node=2 all_reduce.py"""

import os

import torch
import torch.distributed as dist

import lapmark as benchmark

ON_GPU = torch.cuda.device_count() >= int(os.environ.get("LOCAL_WORLD_SIZE", 1))


def all_reduce(state):
    values = torch.zeros(state.range(0), device="cuda" if ON_GPU else "cpu")
    for _ in state:
        dist.all_reduce(values)
    # Counters are summed over the ranks, so this is the size of one rank's tensor per second.
    state.bytes_processed = state.iterations * values.nbytes / state.world_size


collective = (
    benchmark.BENCHMARK(all_reduce).distributed().range(1 << 15, 1 << 21).unit(benchmark.kMicrosecond)
)

if __name__ == "__main__":
    if ON_GPU:
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
        collective.use_cuda_time()
    else:
        collective.use_real_time()
    dist.init_process_group("nccl" if ON_GPU else "gloo")
    benchmark.main()
    dist.destroy_process_group()
