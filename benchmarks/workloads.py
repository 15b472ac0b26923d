"""GPU workloads. Each factory sets up its data and returns the call to time."""

import itertools
import os
import random
import runpy
import time
from pathlib import Path

import cupy as cp
import numpy as np
import torch
from torch.nn import functional

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

_SOURCE = r"""
extern "C" __global__ void spin(unsigned long long nanoseconds) {
  unsigned long long started, now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(started));
  do asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now)); while (now - started < nanoseconds);
}
extern "C" __global__ void nothing() {}
"""
_spin, _nothing = cp.RawKernel(_SOURCE, "spin"), cp.RawKernel(_SOURCE, "nothing")


def spin(microseconds, stream=None):
    _spin((1,), (1,), (np.uint64(microseconds * 1000),), stream=stream)


def busy_host(microseconds):
    end = time.perf_counter() + microseconds / 1e6
    while time.perf_counter() < end:
        pass


def _random(*shape, dtype=torch.float32):
    return torch.randn(*shape, device="cuda", dtype=dtype)


def spinning(microseconds):
    return lambda: lambda: spin(microseconds)


def adding(count):
    def make():
        a, b, out = _random(count), _random(count), _random(count)
        return lambda: torch.add(a, b, out=out)

    return make


def multiplying(n, dtype=torch.bfloat16):
    def make():
        a, b, out = (_random(n, n, dtype=dtype) for _ in range(3))
        return lambda: torch.mm(a, b, out=out)

    return make


def chain():
    start = _random(1024)

    def call():
        values = start
        for _ in range(10):
            values = torch.sin(values) + 1

    return call


# The workloads that the method was developed on.
WORKLOADS = {
    "null": lambda: lambda: _nothing((1,), (1,), ()),
    **{f"spin{microseconds}": spinning(microseconds) for microseconds in (2, 10, 100, 1000)},
    "add1K": adding(1 << 10),
    "add1M": adding(1 << 20),
    "add64M": adding(1 << 26),
    "mm512": multiplying(512),
    "mm4096": multiplying(4096),
    "chain20": chain,
}


def attention():
    q, k, v = (_random(4, 16, 1024, 64, dtype=torch.bfloat16) for _ in range(3))
    return lambda: functional.scaled_dot_product_attention(q, k, v, is_causal=True)


def layer_norm():
    values = _random(2048, 1024)
    return lambda: functional.layer_norm(values, (1024,))


def convolution():
    images, filters = _random(16, 64, 56, 56, dtype=torch.float16), _random(64, 64, 3, 3, dtype=torch.float16)
    return lambda: functional.conv2d(images, filters, padding=1)


def triton_softmax():
    kernel = runpy.run_path(str(Path(__file__).parents[1] / "examples/gpu/bench_triton.py"))["softmax_rows"]
    source, target = _random(2048, 1024), _random(2048, 1024)
    return lambda: kernel[(2048,)](source, target, 1024)


def cupy_sort():
    values = cp.random.default_rng(0).random(1 << 22, dtype=cp.float32)
    return lambda: cp.sort(values)


def cupy_fft():
    values = cp.random.default_rng(0).random(1 << 22, dtype=cp.float32).astype(cp.complex64)
    return lambda: cp.fft.fft(values)


def copying_to_device(count):
    def make():
        source, target = torch.randn(count).pin_memory(), _random(count)
        return lambda: target.copy_(source, non_blocking=True)

    return make


def copy_to_host():
    source, target = _random(1 << 18), torch.empty(1 << 18).pin_memory()
    return lambda: target.copy_(source, non_blocking=True)


def jax_step():
    import jax
    import jax.numpy as jnp

    def loss(weights, batch):
        return jnp.mean(jnp.tanh(batch @ weights) ** 2)

    step = jax.jit(lambda weights, batch: weights - 0.01 * jax.grad(loss)(weights, batch))
    weights, batch = jax.random.normal(jax.random.key(0), (2, 2048, 2048), jnp.bfloat16)
    return lambda: step(weights, batch)


def two_modes():
    generator = random.Random(0)
    return lambda: spin(generator.choice((40, 60)))


def slow_every_20th():
    calls = itertools.count(1)
    return lambda: spin(10 if next(calls) % 20 else 500)


# Library kernels, and bodies whose time varies.
APPLIED = {
    "attention": attention,
    "layer_norm": layer_norm,
    "convolution": convolution,
    "triton_softmax": triton_softmax,
    "cupy_sort": cupy_sort,
    "cupy_fft": cupy_fft,
    "small_copy": copying_to_device(1 << 14),
    "pinned_copy": copying_to_device(1 << 20),
    "copy_to_host": copy_to_host,
    "jax_step": jax_step,
    "spin50ms": spinning(50_000),
    "two_modes": two_modes,
    "slow_every_20th": slow_every_20th,
}


def batched_product():
    a, b = (_random(64, 256, 256, dtype=torch.float16) for _ in range(2))
    return lambda: torch.bmm(a, b)


def cross_entropy():
    logits, labels = _random(4096, 8000), torch.randint(8000, (4096,), device="cuda")
    return lambda: functional.cross_entropy(logits, labels)


def embedding():
    table, words = _random(50_000, 512), torch.randint(50_000, (8192,), device="cuda")
    return lambda: functional.embedding(words, table)


def top_k():
    scores = _random(256, 4096)
    return lambda: torch.topk(scores, 16)


def transpose():
    matrix = _random(1024, 1024)
    return lambda: matrix.t().contiguous()


def cupy_cumsum():
    values = cp.random.default_rng(0).random(1 << 23, dtype=cp.float32)
    return lambda: cp.cumsum(values)


def device_copy():
    source, target = _random(1 << 22), _random(1 << 22)
    return lambda: target.copy_(source)


def jax_softmax():
    import jax

    softmax, values = jax.jit(jax.nn.softmax), jax.random.normal(jax.random.key(0), (4096, 2048))
    return lambda: softmax(values)


# Nothing was tuned on these. One that a change is tuned on belongs in APPLIED.
HELD_OUT = {
    "batched_product": batched_product,
    "cross_entropy": cross_entropy,
    "embedding": embedding,
    "top_k": top_k,
    "transpose": transpose,
    "cupy_cumsum": cupy_cumsum,
    "device_copy": device_copy,
    "jax_softmax": jax_softmax,
    "mm4096_float32": multiplying(4096, torch.float32),
}

# One kernel a call, so that Nsight Compute's flush before each kernel is a flush before each call.
COLD = {
    **{f"add{name}": adding(1 << bits) for name, bits in (("1K", 10), ("1M", 20), ("4M", 22), ("64M", 26))},
    "layer_norm": layer_norm,
    "triton_softmax": triton_softmax,
}


def on_streams(count):
    def make():
        streams = [cp.cuda.Stream(non_blocking=True) for _ in range(count)]
        return lambda: [spin(100, stream) for stream in streams]

    return make


def graph():
    stream = cp.cuda.Stream(non_blocking=True)
    spin(1)
    stream.begin_capture()
    spin(100, stream)
    captured = stream.end_capture()
    return lambda: captured.launch(stream)


def training_step():
    layer = torch.nn.TransformerEncoderLayer(512, 8, batch_first=True).cuda().bfloat16()
    tokens = _random(16, 512, 512, dtype=torch.bfloat16)
    return lambda: layer(tokens).sum().backward()


def jax_product():
    import jax

    matrix = jax.random.normal(jax.random.key(0), (4096, 4096), "bfloat16")
    square = jax.jit(lambda matrix: matrix @ matrix)
    return lambda: square(matrix)


def item():
    values = _random(1 << 20)
    return lambda: values.sum().item()


def waits_every_20th():
    calls = itertools.count(1)

    def call():
        spin(10)
        if next(calls) % 20 == 0:
            torch.cuda.synchronize()
            busy_host(400)

    return call


# Ordinary code that most timers get wrong.
AWKWARD = {
    "host200_spin10": lambda: lambda: (busy_host(200), spin(10)),
    "side_stream": on_streams(1),
    "four_streams": on_streams(4),
    "fresh_stream": lambda: lambda: spin(100, cp.cuda.Stream(non_blocking=True)),
    "per_thread_stream": lambda: lambda: spin(100, cp.cuda.Stream.ptds),
    "graph": graph,
    "training_step": training_step,
    "jax_product": jax_product,
    "item": item,
    "waits_every_20th": waits_every_20th,
    "launches5000": lambda: lambda: [spin(1) for _ in range(5000)],
}

ALL = WORKLOADS | APPLIED | HELD_OUT | COLD | AWKWARD


def ready(name):
    """The workload's call, compiled and warm."""
    call = ALL[name]()
    call()
    torch.cuda.synchronize()
    return call
