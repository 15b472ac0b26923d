"""Registers the program that a golden file describes, and records its trace."""

import collections
import math

import lapmark

STATISTICS = {
    "max": max,
    "min": min,
    "first": lambda values: values[0],
    "count": len,
    "sum_of_squares": lambda values: sum(value * value for value in values),
    "range_over_max": lambda values: (max(values) - min(values)) / max(values),
}


class Body:
    """One call of a body. A step's method returns "break" or "return" to leave the steps around it."""

    def __init__(self, state, call):
        self.state, self.call = state, call

    def value(self, spec):
        match spec:
            case "call":
                return self.call
            case "arg0":
                return self.state.range(0)
            case str():
                return getattr(self.state, spec)
            case {"add": terms}:
                return sum(map(self.value, terms))
            case {"mul": terms}:
                return math.prod(map(self.value, terms))
            case {"by": variable, "values": values}:
                return self.value(values[self.value(variable) % len(values)])
        return spec

    def loop(self, passes, steps):
        for _ in passes:
            if leaving := self.run(steps):
                return leaving if leaving == "return" else None
        return None

    def run(self, steps):
        return next(filter(None, map(self.step, steps)), None)

    def step(self, step):
        state = self.state
        match step:
            case ["for", steps]:
                return self.loop(state, steps)
            case ["while", steps]:
                return self.loop(iter(lambda: bool(state), False), steps)
            case ["batch", size, steps]:
                return self.loop(iter(lambda: state.keep_running_batch(self.value(size)), False), steps)
            case ["if", variable, values, steps]:
                return self.run(steps) if self.value(variable) in values else None
            case ["break" | "return" as leaving]:
                return leaving
            case ["counter", name, value, flags, base]:
                combined = sum({getattr(lapmark.Counter, flag) for flag in flags})
                state.counters[name] = lapmark.Counter(self.value(value), combined, base)
            case ["set_iteration_time", value]:
                state.set_iteration_time(self.value(value))
            case ["items_processed" | "bytes_processed" | "complexity_n" as name, value]:
                setattr(state, name, int(self.value(value)))
            case [method, text]:
                getattr(state, method)(text if isinstance(text, str) else str(self.value(text["text"])))
        return None


class Program(lapmark.MemoryManager, lapmark.ProfilerManager):
    def __init__(self, case):
        self.trace = collections.defaultdict(list)
        self._memory = case.get("memory_manager")
        if self._memory:
            lapmark.register_memory_manager(self)
        if case.get("profiler_manager"):
            lapmark.register_profiler_manager(self)
        for description in case["benchmarks"]:
            benchmark = self._register(description)
            for name, *values in description["options"]:
                getattr(benchmark, name)(*self._option_values(name, values))

    def _log(self, event, state=None):
        self.trace[str(0 if state is None else state.thread_index)].append(event)

    def start(self):
        self._log("memory_start")

    def stop(self, result):
        self._log("memory_stop")
        vars(result).update(self._memory)

    def after_setup_start(self):
        self._log("profiler_start")

    def before_teardown_stop(self):
        self._log("profiler_stop")

    def _register(self, description):
        calls = collections.Counter()

        def body(state, *captured):
            self._log(f"body:{state.max_iterations}", state)
            key = (*map(state.range, range(state.range_size())), state.threads, state.thread_index)
            calls[key] += 1
            Body(state, calls[key] - 1).run(description["body"])

        body.__name__ = name = description["function"]
        match description["kind"]:
            case "capture":
                return lapmark.BENCHMARK_CAPTURE(body, description["capture"])
            case "template":
                return lapmark.BENCHMARK_TEMPLATE(body, *description["types"].split(", "))
            case "fixture":
                methods = {
                    name: lambda _, state: body(state),
                    "set_up": lambda _, state: self._log("fixture_set_up", state),
                    "tear_down": lambda _, state: self._log("fixture_tear_down", state),
                }
                return lapmark.BENCHMARK_F(type(description["fixture"], (lapmark.Fixture,), methods), name)
        return lapmark.BENCHMARK(body)

    def _option_values(self, name, values):
        match name, *values:
            case ["setup" | "teardown"]:
                return [lambda state: self._log(name)]
            case ["complexity", {"power": power}]:
                return [lambda n: n**power]
            case ["unit" | "complexity", constant]:
                return [getattr(lapmark, constant)]
            case ["compute_statistics", title, function, *unit]:
                return [title, STATISTICS[function], *[getattr(lapmark, each) for each in unit]]
        return values
