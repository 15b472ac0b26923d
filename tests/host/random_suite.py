"""A seeded random suite that either library can run: random_suite.py LIBRARY SEED [FLAG...]

Its times are manual, so that both see the same ones.
"""

import collections
import functools
import importlib
import math
import operator
import random
import sys

benchmark = importlib.import_module(sys.argv[1])
chance = random.Random(int(sys.argv[2]))
UNITS = [benchmark.kNanosecond, benchmark.kMicrosecond, benchmark.kMillisecond, benchmark.kSecond]
CURVES = [benchmark.oAuto, benchmark.o1, benchmark.oN, benchmark.oNSquared, benchmark.oLogN, benchmark.oNLogN]
FLAG_NAMES = ["kDefaults", "kIsRate", "kAvgThreads", "kIsIterationInvariant", "kAvgIterations", "kInvert"]
FLAGS = [getattr(benchmark.Counter, name) for name in FLAG_NAMES]


def bounds():
    return tuple(sorted(chance.choice([-70, -9, -1, 0, 1, 2, 3, 8, 20, 64, 100]) for _ in range(2)))


def argument_options(arity):
    options = [("range_multiplier", chance.choice([4, 8, 10]))] * chance.randrange(2)
    for _ in range(chance.randint(1, 2) if arity else 0):
        choices = [
            ("args", [chance.randint(-5, 500) for _ in range(arity)]),
            ("ranges", [bounds() for _ in range(arity)]),
            ("args_product", [chance.sample(range(50), chance.randint(1, 3)) for _ in range(arity)]),
        ]
        if arity == 1:
            choices += [("arg", 7), ("range", *bounds()), ("dense_range", *bounds(), chance.randint(17, 40))]
        else:
            choices += [("range_pair", *bounds(), *bounds())]
        options.append(chance.choice(choices))
    if arity and chance.random() < 0.5:
        options.append(("arg_names", [chance.choice(["n", "", "size%d"]) for _ in range(arity)]))
    return options


def other_options(is_fitted):
    stopping = [("iterations", chance.randint(1, 30)), ("min_time", chance.choice([0.0004, 0.01, 0.3, 2.0]))]
    options = [("use_manual_time",), *chance.sample(stopping, chance.randrange(2))]
    if options[-1][0] == "min_time" and chance.random() < 0.3:
        options.append(("min_warmup_time", 0.25))
    optional = [
        ("unit", chance.choice(UNITS)),
        ("repetitions", chance.randint(1, 4)),
        ("measure_process_cpu_time",),
    ]
    if is_fitted:
        # Upstream loses a row of a fitted family that shows aggregates only.
        options += [("complexity", chance.choice(CURVES)), ("report_aggregates_only", False)]
    else:
        optional += [(f"{where}_aggregates_only", chance.random() < 0.7) for where in ("report", "display")]
    options += [option for option in optional if chance.random() < 0.35]
    chance.shuffle(options)
    return options


def make_body(arity, is_fitted):
    step, calls = 2.0 ** -chance.uniform(3, 11), collections.Counter()
    counters = {
        name: (
            chance.uniform(-1, 9) * 10.0 ** chance.randint(-6, 9),
            functools.reduce(operator.or_, chance.sample(FLAGS, chance.randint(1, 3))),
            chance.choice([benchmark.Counter.kIs1000, benchmark.Counter.kIs1024]),
        )
        for name in chance.sample(["a", "Zed", "hits", "a_rather_long_name"], chance.randrange(4))
    }
    label, has_rates = chance.choice(["", "", "a label", 'say "hi"']), chance.random() < 0.3
    fails = not is_fitted and chance.random() < 0.1

    def body(state):
        arguments = tuple(state.range(position) for position in range(arity))
        calls[arguments] += 1
        size = 2 + sum(map(abs, arguments))
        if fails:
            state.skip_with_error("no good")
        while state:
            state.set_iteration_time(step * (size + math.sqrt(calls[arguments] % 3)))
        for name, (value, flags, base) in counters.items():
            state.counters[name] = benchmark.Counter(value * (1 + calls[arguments] % 5), flags, base)
        if has_rates:
            state.items_processed, state.bytes_processed = state.iterations, state.iterations * size
        state.complexity_n = size
        state.set_label(label)

    return body


for index in range(10):
    arity = chance.randrange(3)
    is_fitted = arity > 0 and chance.random() < 0.3
    function = make_body(arity, is_fitted)
    for name, *values in reversed(argument_options(arity) + other_options(is_fitted)):
        function = getattr(benchmark.option, name)(*values)(function)
    benchmark.register(function, name=f"{chance.choice(['f', 'longer_name', 'a/b'])}{index}")

benchmark.main([sys.argv[0], *sys.argv[3:]])
