"""Parameters of any type, data that is made once, untimed work inside the loop, and rates."""

import random

import lapmark as benchmark


@benchmark.register
@benchmark.option.params(kind=[list, set], size=[10, 1000])
def lookup(state):
    container = state.params["kind"](range(state.params["size"]))
    hits = 0
    for _ in state:
        hits += -1 in container
    state.counters["hits"] = hits


@benchmark.register
@benchmark.option.range(1 << 8, 1 << 14)
@benchmark.option.unit(benchmark.kMicrosecond)
def sort_in_place(state):
    size = state.range(0)
    shuffled = state.once(lambda: random.sample(range(size), size))
    for _ in state:
        with state.paused():
            values = shuffled.copy()
        values.sort()
    state.items_processed = state.iterations * size


if __name__ == "__main__":
    benchmark.main()
