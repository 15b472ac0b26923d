"""A fixture, and a fit of time against the problem's size."""

import heapq
import random

import lapmark as benchmark


class Numbers(benchmark.Fixture):
    def set_up(self, state):
        state.complexity_n = state.range(0)
        self.values = [random.random() for _ in range(state.range(0))]

    def ten_smallest(self, state):
        for _ in state:
            heapq.nsmallest(10, self.values)


benchmark.BENCHMARK_F(Numbers, "ten_smallest").range_multiplier(4).range(1 << 10, 1 << 16).complexity()

if __name__ == "__main__":
    benchmark.main()
