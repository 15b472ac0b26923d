import pytest
from faults.scripts import between, three

REFUSED = [
    "BENCHMARK(lambda state: (yield))",
    "exec('async def body(state): pass') or BENCHMARK(body)",
    "option.rnage(1, 8)",
    "BENCHMARK(good).range(64, 1)",
    "BENCHMARK(good).dense_range(1, 8, 0)",
    "BENCHMARK(good).range_multiplier(1)",
    "BENCHMARK(good).arg(1).args([1, 2])",
    "BENCHMARK(good).args_product([[1], []])",
    "BENCHMARK(good).iterations(1).min_time(1)",
    "BENCHMARK(good).use_real_time().use_manual_time()",
    "BENCHMARK(good).use_cuda_time().threads(2)",
    "BENCHMARK(good).dense_range(0, 10**10)",
]


@pytest.mark.parametrize("host", [False, True])
@pytest.mark.parametrize("line", REFUSED)
def test_a_bad_registration_stops_at_its_line_and_spares_the_file(line, host, tmp_path):
    suite = three(tmp_path, line)
    suite.out.write_text('{"benchmarks": ["precious"]}')
    assert suite.run(code=1, host=host) == ["precious"]
    assert f"    {line}\n" in suite.stderr


def test_an_option_above_register_applies_and_a_range_may_be_vast(tmp_path):
    suite = three(tmp_path, "@option.range(1, 2**63 - 1)\n@register\ndef vast(state): good(state)")
    assert between(suite.run())[-1]["name"] == f"vast/{2**63 - 1}"


@pytest.mark.parametrize("isolation", ["none", "each"])
def test_namesakes_both_run_with_one_warning(isolation, tmp_path):
    suite = three(tmp_path, "for n in 'ab': BENCHMARK(lambda s, n=n: (good(s), s.set_label(n)), 'twin')")
    assert [row["label"] for row in between(suite.run(f"isolation={isolation}"))] == ["a", "b"]
    assert suite.stderr.count("several instances are named 'twin'") == 1
