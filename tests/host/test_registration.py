import functools
import inspect
import sys

import pytest
from host.tools import call, empty, error_of, looping, names, only_row, rows

import lapmark
from lapmark import BENCHMARK, Benchmark, option, register


def test_option_has_every_method_of_benchmark():
    methods = {name for name in vars(Benchmark) if not name.startswith("_")}
    assert len(methods) > 35
    assert {name: getattr(option, name).__name__ for name in methods} == {name: name for name in methods}


def test_every_public_name_exists():
    assert [name for name in lapmark.__all__ if not hasattr(lapmark, name)] == []


def test_importing_loads_no_third_party_package():
    source = "import sys; before = set(sys.modules); import lapmark; print(*set(sys.modules) - before)"
    packages = {name.partition(".")[0] for name in call([sys.executable, "-c", source]).stdout.split()}
    assert packages - sys.stdlib_module_names == {"lapmark"}


def test_every_way_to_register():
    seen = []

    def takes(state, *values):
        seen.append(values)
        empty(state)

    class Cache(lapmark.Fixture):
        @option.arg(3)
        def lookup(self, state):
            empty(state)

    assert register(empty) is register(name="named")(empty) is empty
    BENCHMARK(empty, "chained").arg_pair(1, 2).apply(lambda benchmark: benchmark.arg_names(["a", ""]))
    lapmark.BENCHMARK_CAPTURE(takes, "tag", 1, 2)
    lapmark.BENCHMARK_TEMPLATE(takes, int, float)
    lapmark.register_benchmark("free", takes, "x")
    lapmark.BENCHMARK_F(Cache, "lookup")
    expected = ["empty", "named", "chained/a:1/2", "takes/tag", "takes<int, float>", "free", "Cache/lookup/3"]
    assert (names(), seen) == (expected, [(1, 2), (int, float), ("x",)])


def test_options_apply_top_to_bottom_on_both_sides_of_register():
    @option.range_multiplier(2)
    @option.arg(0)
    @register
    @option.range(1, 4)
    @option.range_multiplier(100)
    def f(state):
        empty(state)

    assert inspect.isfunction(f)
    assert names() == ["f/0", "f/1", "f/2", "f/4"]


def test_stacked_registrations_each_have_the_options_below_them():
    @register(name="small")
    @option.arg(1)
    @register(name="big")
    @option.arg(1000)
    def f(state):
        empty(state)

    assert names() == ["big/1000", "small/1"]


def test_an_option_called_by_hand_leaves_the_function_and_earlier_registrations_alone():
    register(empty, name="first")
    for size in (1, 2):
        register(option.arg(size)(empty), name="sized")
    register(empty, name="last")
    assert names() == ["first", "sized/1", "sized/2", "last"]


def test_partials_and_wrappers_keep_their_options():
    seen = []

    def with_data(function):
        @functools.wraps(function)
        def wrapper(state):
            return function(state, "data")

        return wrapper

    def takes(state: lapmark.State, data):
        seen.append((data, state.range(0)))
        empty(state)

    register(option.arg(True)(functools.partial(takes, data="bound")), name="partial")
    register(functools.partial(option.arg(2)(takes), data="inner"))
    register(option.arg(3)(with_data(option.arg(4)(takes))), name="wrapped")
    assert names() == ["partial/1", "takes/2", "wrapped/3", "wrapped/4"]
    assert seen == [("bound", 1), ("inner", 2), ("data", 3), ("data", 4)]


def test_a_fixture_is_one_object_and_is_torn_down_after_a_failure():
    torn_down = []

    class Broken(lapmark.Fixture):
        def tear_down(self, state):
            torn_down.append(self)

        def run(self, state):
            raise OSError

    lapmark.BENCHMARK_F(Broken, "run").arg(1).arg(2)
    assert list(map(error_of, rows())) == ["OSError"] * 2
    assert torn_down == [torn_down[0]] * 2


REFUSED = {
    "is above its limit": lambda b: b.range(64, 1),
    "step must be at least 1": lambda b: b.dense_range(1, 4, 0),
    "multiplier must be at least 2": lambda b: b.range_multiplier(1),
    "every instance needs 1": lambda b: b.arg(1).args([1, 2]),
    "is empty": lambda b: b.args_product([[1], []]),
    "must be an integer, not 2.0": lambda b: b.arg(2.0),
    "do not fit": lambda b: b.arg(1).arg_names(["a", "b"]),
    "iterations and min_time": lambda b: b.iterations(1).min_time(1),
    "one clock": lambda b: b.use_real_time().use_manual_time(),
    "cannot be combined with threads": lambda b: b.threads(2).use_cuda_time(),
    "more than the limit": lambda b: b.dense_range(0, 10**10),
    "instances are more": lambda b: b.params(a=range(2000), b=range(2000)),
    "finite and positive": lambda b: b.min_time(0),
    "repetitions must be at least 1": lambda b: b.repetitions(0),
    "a time unit is": lambda b: b.unit("hours"),
    "a function of N": lambda b: b.complexity(lapmark.oLambda),
    "must be a list": lambda b: b.params(dtype="float16"),
    "in both params and cases": lambda b: b.params(n=[1]).cases([{"n": 2}]),
    "did you mean repetitions": lambda b: b.repititions(2),
    "did you mean min_time": lambda b: option.mintime(2),
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_bad_option_is_refused_at_its_line(message):
    with pytest.raises((ValueError, TypeError, AttributeError), match=message):
        REFUSED[message](BENCHMARK(empty))


def test_a_refused_option_changes_nothing():
    benchmark = BENCHMARK(empty).iterations(2).arg_name("n")
    for refused in (lambda: benchmark.min_time(1), lambda: benchmark.args([1, 2])):
        with pytest.raises(ValueError):
            refused()
    benchmark.arg(1)
    assert names() == ["empty/n:1/iterations:2"]


def test_a_bad_decorator_names_its_line_and_registers_nothing():
    with pytest.raises(ValueError) as caught:
        register(option.range(9, 1)(empty))
    assert f"line {caught.tb.tb_lineno}, of the benchmark empty" in caught.value.__notes__[0]
    assert lapmark.run_benchmarks() == 0


def test_an_option_without_parentheses_is_refused_on_either_side():
    with pytest.raises(TypeError, match="needs parentheses"):
        register(option.use_real_time(empty))
    with pytest.raises(TypeError, match="needs parentheses"):

        @option.use_real_time
        @register
        def f(state):
            pass


def test_a_body_that_would_not_run_is_refused():
    def generator(state):
        yield

    async def coroutine(state):
        pass

    for body in (generator, coroutine, functools.partial(generator), option.arg(1)(coroutine)):
        with pytest.raises(TypeError, match="generator or async"):
            register(body)


def test_ranges_by_hand():
    assert lapmark.create_range(-9, 3, 8) == [-9, -8, -1, 0, 1, 3]
    assert lapmark.create_range(1, 2**63 - 1)[-2:] == [2**60, 2**63 - 1]
    assert lapmark.create_dense_range(1, 6, 2) == [1, 3, 5]


def test_two_of_one_name_both_run_with_a_warning(capsys):
    register(empty)
    register(empty)
    assert names() == ["empty", "empty"]
    assert "several instances are named 'empty'" in capsys.readouterr().err


def test_a_body_under_the_chaining_decorator_can_still_be_called():
    passes = []
    inner = BENCHMARK(looping(passes.append), "DISABLED_inner")
    BENCHMARK(lambda state: inner(state)).iterations(2)
    assert only_row().iterations == len(passes) == 2


def test_running_a_notebook_cell_again_replaces_its_benchmarks(script, tmp_path, monkeypatch):
    pytest.importorskip("IPython")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    source = """
        from IPython.core.interactiveshell import InteractiveShell

        first = "@b.register\\n@b.option.arg({})\\ndef f(state): pass"
        twice = "b.BENCHMARK(f, 'g').arg(1)\\nb.BENCHMARK(f, 'g').arg(2);"
        renamed = "b.BENCHMARK(f).name({!r});"
        cells = [first.format(1), twice, first.format(2), twice, twice, *map(renamed.format, "xyx")]
        for cell in ["import lapmark as b", *cells]:
            InteractiveShell.instance().run_cell(cell, store_history=True).raise_error()
        benchmark.main()
    """
    assert call(script(source), "--benchmark_list_tests").stdout.split() == ["f/2", "g/1", "g/2", "y", "x"]
