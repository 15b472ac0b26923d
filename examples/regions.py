"""Which part of a word count takes the time? Add --benchmark_trace=trace.json for a timeline."""

import collections
import random

import lapmark as benchmark

TEXT = " ".join(f"Word{n}" for n in random.Random(0).choices(range(500), k=20_000))


def most_common_words(region):
    with region("tokenise"):
        with region("lower"):
            text = TEXT.lower()
        with region("split"):
            words = text.split()
    with region("count"):
        return collections.Counter(words).most_common(10)


@benchmark.register
@benchmark.option.unit(benchmark.kMicrosecond)
def word_count(state):
    for _ in state:
        most_common_words(state.region)


def without_a_benchmark():
    regions = benchmark.Regions()
    for step in range(110):
        if step == 10:
            regions.reset()  # The warm-up is over.
        most_common_words(regions.region)
        regions.next_iteration()
    print(regions)


if __name__ == "__main__":
    benchmark.main()
    without_a_benchmark()
