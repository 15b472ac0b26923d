"""JAX: no `block_until_ready` is needed, and the compilation is not timed."""

import jax
import jax.numpy as jnp

import lapmark as benchmark


@jax.jit
def square(matrix):
    return matrix @ matrix


@benchmark.register
@benchmark.option.arg(2048)
@benchmark.option.use_cuda_time()
def jax_product(state):
    n = state.range(0)
    matrix = jax.random.normal(jax.random.key(0), (n, n), jnp.bfloat16)
    for _ in state:
        square(matrix)
    state.counters["flops"] = benchmark.Counter(2 * n**3, benchmark.Counter.kIsIterationInvariantRate)


if __name__ == "__main__":
    benchmark.main()
