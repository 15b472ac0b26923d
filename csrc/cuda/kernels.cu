// After a change, run tools/build_ptx.py: the build embeds kernels.ptx and never reads this file.

__device__ unsigned long long now_ns() {
  unsigned long long now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

// `slot` is in host memory: the newest ticket released, then the newest that timed out. The kernel
// must time out by itself, because a host that waits for the GPU can no longer release it.
extern "C" __global__ void lapmark_block(volatile unsigned long long* slot,
                                         unsigned long long ticket, unsigned long long timeout_ns) {
  const unsigned long long started = now_ns();
  while (slot[0] < ticket) {
    if (now_ns() - started > timeout_ns) {
      slot[1] = ticket;
      __threadfence_system();
      return;
    }
  }
}

extern "C" __global__ void lapmark_flush(uint4* buffer, unsigned long long count) {
  unsigned mixed = 0;
  const unsigned long long stride = 1ull * gridDim.x * blockDim.x;
  for (unsigned long long i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += stride) {
    const uint4 value = buffer[i];
    mixed ^= value.x ^ value.y ^ value.z ^ value.w;
  }
  // A store that might happen keeps the compiler from dropping the loads.
  if (mixed == 0x6c61706du) buffer[0].x = 0;
}

extern "C" __global__ void lapmark_empty() {}
