import enum
import functools

import numpy as np
import pytest
from host.tools import empty, looping, main, names, rows

from lapmark import BENCHMARK


class Layout(enum.Enum):
    ROWS = 1
    COLUMNS = 2


class Opaque:
    def __repr__(self):
        return f"Opaque@{id(self):#x}"


def test_axes_multiply_with_cases_and_arguments():
    seen = []
    benchmark = BENCHMARK(looping(lambda state: seen.append(dict(state.params))), "f").arg(7)
    benchmark.cases([{"m": 1}, {"m": 2}]).params(dtype=[np.float16], n=[8, 16])
    assert names() == [f"f/7/m:{m}/dtype:float16/n:{n}" for m in (1, 2) for n in (8, 16)]
    assert seen[1] == {"m": 1, "dtype": np.float16, "n": 16}


@pytest.mark.parametrize(
    ("value", "text", "in_file"),
    [
        (True, "True", True),
        (None, "None", None),
        (np.int64(3), "3", 3),
        (float("inf"), "inf", "inf"),
        (Layout.ROWS, "ROWS", "ROWS"),
        ((3, 4), "3x4", "3x4"),
        ({"b", "a"}, "a+b", "a+b"),
        (np.dtype("int8"), "int8", "int8"),
        (functools.partial(sorted), "sorted", "sorted"),
        (object(), "object", "object"),
        (Opaque(), "Opaque", "Opaque"),
        (np.zeros((9, 9)), "ndarray", "ndarray"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_values_are_spelled_alike_in_every_process(value, text, in_file):
    BENCHMARK(empty).params(p=[value])
    for row in rows(min_time="1x", repetitions=2):
        assert (row.run_name, row.details["params"]) == (f"empty/p:{text}", {"p": in_file})


@pytest.mark.parametrize(
    ("known", "given", "expected"),
    [
        ([1, 2, 3], "3,1", [3, 1]),
        ([1], "4096", [4096]),
        ([0.5], "2", [2.0]),
        ([True], "false", [False]),
        (["a"], "b", ["b"]),
        ([Layout.ROWS], "COLUMNS", [Layout.COLUMNS]),
        ([np.float16, np.float32], "float32", [np.float32]),
    ],
)
def test_the_flag_narrows_or_replaces_an_axis_and_keeps_its_type(known, given, expected):
    seen = []
    BENCHMARK(looping(lambda state: seen.append(state.params["p"]))).params(p=known)
    assert main("--benchmark_dry_run", f"--benchmark_param=p={given}") == 0
    assert list(map(repr, seen)) == list(map(repr, expected))


def test_the_flag_narrows_cases_and_leaves_other_families_alone():
    BENCHMARK(empty, "f").cases([{"m": 1, "op": min}, {"m": 2, "op": min}, {"m": 2, "op": max}])
    BENCHMARK(empty, "g")
    assert names(param={"m": 2, "op": max}) == ["f/m:2/op:max", "g"]


@pytest.mark.parametrize(
    ("flag", "message"),
    [("sise=1", "did you mean size"), ("size=big", "'big' is none of"), ("size", "NAME=")],
)
def test_a_value_that_fits_nothing_is_a_usage_error(flag, message, capsys):
    BENCHMARK(empty).params(size=[1])
    assert main(f"--benchmark_param={flag}") == 2
    assert message in capsys.readouterr().err
