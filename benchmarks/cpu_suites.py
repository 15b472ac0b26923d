"""The suites that `cpu.py` runs under either library: cpu_suites.py LIBRARY SUITE[:SIZE] [FLAG...]"""

import itertools
import sys
import time

benchmark = __import__(sys.argv[1])


def while_loop(state):
    while state:
        pass


def unrolled(name, statement, count):
    """A benchmark that repeats `statement` in each pass, so that the loop's own cost hardly counts."""
    source = "def body(state):\n    while state:\n" + f"        {statement}\n" * count
    scope = {}
    exec(source, scope)
    benchmark.register(benchmark.option.arg(1)(scope["body"]), name=name)


def calls(count):
    def itertools_repeat(state):
        while state.keep_running_batch(state.max_iterations):
            for _ in itertools.repeat(None, state.max_iterations):
                pass

    def for_loop(state):
        for _ in state:
            pass

    def pause(state):
        while state:
            state.pause_timing()
            state.resume_timing()

    # The official binding's state is not iterable.
    only_ours = [itertools_repeat, for_loop] if benchmark.__name__ == "lapmark" else []
    for body in (*only_ours, while_loop, pause):
        benchmark.register(body)
    unrolled("set_iteration_time", "state.set_iteration_time(0.5)", count)
    unrolled("range", "state.range(0)", count)
    unrolled("counter_store", "state.counters['hits'] = 1.0", count)


def family(count):
    benchmark.register(benchmark.option.dense_range(1, count)(while_loop))


def functions(count):
    for index in range(count):
        benchmark.register(lambda state: while_loop(state), name=f"function_{index}")


def mixed():
    import hashlib
    import json
    import random
    import re

    import numpy as np

    numbers = random.Random(0).sample(range(10**6), 100_000)
    few, text = numbers[:1000], " ".join(map(str, numbers[:2000]))
    vector, matrix, data = np.ones(10**6), np.ones((48, 48)), bytes(1 << 16)
    bodies = {
        "sum_100": lambda: sum(range(100)),
        "sort_1k": lambda: sorted(few),
        "sort_100k": lambda: sorted(numbers),
        "dict_1k": lambda: {number: number for number in few},
        "join_1k": lambda: ",".join(map(str, few)),
        "json_1k": lambda: json.loads(json.dumps(few)),
        "regex": lambda: re.findall(r"\b1\d+", text),
        "sha256_64k": lambda: hashlib.sha256(data).digest(),
        "power": lambda: pow(3, 10**40, 10**80 + 1),
        "numpy_sum_1m": vector.sum,
        "numpy_matmul_48": lambda: matrix @ matrix,
        "sleep_1ms": lambda: time.sleep(0.001),
    }
    for name, call in bodies.items():

        def body(state, call=call):
            while state:
                call()

        benchmark.register(body, name=name)


suite, *size = sys.argv[2].split(":")
{each.__name__: each for each in (calls, family, functions, mixed)}[suite](*map(int, size))
benchmark.main([sys.argv[0], *sys.argv[3:]])
