"""A main of your own, with custom context, a statistic and a reporter."""

import json
import sys

import lapmark as benchmark


def encode(state):
    document = {"values": list(range(100))}
    for _ in state:
        json.dumps(document)


class OneLine(benchmark.Reporter):
    def report_context(self, context):
        print("encoder:", context.values["encoder"])
        return True

    def report_runs(self, rows):
        for row in rows:
            if row.aggregate_name == "best":
                print(f"{row.run_name}: {row.real_time:.0f} {row.time_unit} at best")


if __name__ == "__main__":
    benchmark.BENCHMARK(encode).repetitions(3).compute_statistics("best", min)
    if benchmark.report_unrecognized_arguments(benchmark.initialize(sys.argv)):
        sys.exit(2)
    benchmark.add_custom_context("encoder", "json")
    benchmark.run_benchmarks(OneLine())
