"""Runs one body through `lapmark.run`, with CUDA time unless told otherwise."""

import lapmark


def time_loop(work, configure=lambda benchmark: benchmark.use_cuda_time(), **settings):
    """The row, in microseconds, of a benchmark whose every pass calls `work(state)`."""

    def body(state):
        for _ in state:
            work(state)

    return run_body(body, configure, **settings)[0]


def run_body(body, configure=lambda benchmark: benchmark.use_cuda_time(), **settings):
    lapmark.clear_registered_benchmarks()
    configure(lapmark.BENCHMARK(body, "body").unit("us"))
    return lapmark.run(**settings).rows


def codes(row):
    return [note.code for note in row.notes]
