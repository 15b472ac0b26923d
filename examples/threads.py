"""Hashing releases the GIL, so its rate grows with the threads. Summing does not."""

import hashlib

import lapmark as benchmark

DATA = bytes(1 << 18)


def digest(state, function):
    for _ in state:
        function(DATA)
    state.bytes_processed = state.iterations * len(DATA)


for name, function in {"sha256": hashlib.sha256, "sum": sum}.items():
    benchmark.BENCHMARK_CAPTURE(digest, name, function).thread_range(1, 4).unit(benchmark.kMicrosecond)

if __name__ == "__main__":
    benchmark.main()
