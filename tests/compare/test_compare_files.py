import json
import math
import random
import statistics

import pytest
from result_files import failed, lapmark_command, rows, save, skipped, steady
from scipy import stats


@pytest.fixture
def compare(tmp_path, capsys):
    def run(old, new, *options, format="json", contexts=({}, {})):
        paths = (
            save(tmp_path / "old.json", old, **contexts[0]),
            save(tmp_path / "new.json", new, **contexts[1]),
        )
        return lapmark_command(capsys, "compare", *paths, f"--format={format}", *options)

    return run


@pytest.mark.parametrize(
    ("new", "verdict", "code"),
    [
        (steady("a", 100), "same", 0),
        (steady("a", 103), "same", 0),
        (steady("a", 110), "slower", 1),
        (steady("a", 90), "faster", 0),
        (steady("a", 0.11, unit="us"), "slower", 1),
        (rows("a", 70, 100, 140), "inconclusive", 0),
        (rows("a", 70, 150, 400), "inconclusive", 3),
        (rows("a", 200), "inconclusive", 3),
        (rows("a", 50), "inconclusive", 0),
        (rows("a", 0, 0), "inconclusive", 0),
        (failed("a"), "failed", 1),
        (steady("a", 100) + failed("a"), "failed", 1),
        (rows("a", 100, math.nan), "failed", 1),
        (skipped("a"), "skipped", 1),
    ],
)
def test_verdict_and_exit_code(compare, new, verdict, code):
    outcome = compare(steady("a", 100), new)
    assert (outcome.verdicts, outcome.code) == ({"a": verdict}, code)


def test_without_a_floor_the_figures_are_scipys(compare):
    old, new = [100, 104, 97, 101], [112, 125, 108, 117, 119, 110]
    (entry,) = compare(rows("a", *old), rows("a", *new), "--noise-floor=0").entries
    welch = stats.ttest_ind(list(map(math.log, new)), list(map(math.log, old)), equal_var=False)
    assert entry["p_value"] == pytest.approx(welch.pvalue)
    assert entry["interval"] == pytest.approx(list(map(math.expm1, welch.confidence_interval())))
    assert entry["u_test_p_value"] == pytest.approx(stats.mannwhitneyu(old, new).pvalue)
    assert entry["old"] == pytest.approx(statistics.geometric_mean(old) * 1e-9)
    assert entry["change"] == pytest.approx(entry["new"] / entry["old"] - 1)


def test_ties_in_one_benchmark_leave_anothers_u_test_exact(compare):
    entries = compare(
        steady("a", 1) + rows("b", 1, 2, 3, 4, 5), steady("a", 1) + rows("b", 6, 7, 8, 9, 10)
    ).entries
    assert entries[1]["u_test_p_value"] == pytest.approx(2 / math.comb(10, 5))


def test_repetitions_of_one_process_do_not_buy_certainty(compare):
    (entry,) = compare(rows("a", *[100] * 1000), rows("a", *[103] * 1000), "--threshold=1%").entries
    assert entry["verdict"] == "inconclusive"
    assert entry["p_value"] == pytest.approx(2 * stats.norm.sf(math.log(1.03) / (0.015 * math.sqrt(2))))


def test_one_value_a_side_shows_the_change_and_what_is_missing_however_many_samples(compare):
    old, new = (rows("a", time, lapmark={"samples": [time] * 1000}) for time in (100, 200))
    outcome = compare(old, new, format="console")
    assert outcome.code == 3
    assert all(text in outcome.out for text in ("+100.0%", "one value a side", "--benchmark_repetitions"))


def test_evidence_is_corrected_for_the_number_of_benchmarks(compare):
    others = [row for number in range(99) for row in steady(f"other{number}", 100)]
    assert compare(steady("a", 100), steady("a", 106)).verdicts["a"] == "slower"
    assert compare(steady("a", 100) + others, steady("a", 106) + others).verdicts["a"] == "inconclusive"
    assert compare(steady("a", 100) + others, steady("a", 110) + others).verdicts["a"] == "slower"


def test_noise_between_processes_at_the_floor_raises_no_alarm(compare):
    noise = random.Random(1)
    old, new = ([row for n in range(300) for row in steady(f"b{n}", noise.gauss(100, 1.5))] for _ in range(2))
    assert not {"slower", "faster"} & set(compare(old, new).verdicts.values())


def test_the_last_threshold_that_matches_wins(compare):
    old, new = (steady("io/a", time) + steady("io/b", time) + steady("c", time) for time in (100, 120))
    outcome = compare(old, new, "--threshold=^io=30%", "--threshold=b$=0.1", "--threshold=15%")
    assert [(entry["threshold"], entry["verdict"]) for entry in outcome.entries] == [
        (0.3, "same"),
        (0.1, "slower"),
        (0.15, "slower"),
    ]


def test_all_that_has_no_pair_is_listed_and_left_out_of_the_mean(compare):
    both = failed("broken") + skipped("idle")
    old = steady("a", 100) + steady("b", 100) + steady("gone", 1) + failed("mended") + both
    new = steady("a", 50) + steady("b", 12.5) + steady("fresh", 1e9) + steady("mended", 1) + both
    outcome = compare(old, new + skipped("fresh_and_idle"))
    assert outcome.verdicts == {
        "a": "faster",
        "b": "faster",
        "fresh": "added",
        "gone": "removed",
        "mended": "fixed",
        "broken": "failed",
        "idle": "skipped",
        "fresh_and_idle": "skipped",
    }
    assert json.loads(outcome.out)["geometric_mean_change"] == pytest.approx(-0.75)
    assert outcome.code == 0


def test_a_file_of_aggregates_alone_is_judged_like_its_repetitions(compare):
    times = [118, 120, 123, 119]
    aggregates = [
        {**rows("a", compute(times))[0], "name": f"a_{name}", "run_type": "aggregate", "aggregate_name": name}
        | {"iterations": 4, "repetitions": 4}
        for name, compute in (("mean", statistics.mean), ("stddev", statistics.stdev))
    ]
    whole, summed_up = (compare(steady("a", 100), new).entries for new in (rows("a", *times), aggregates))
    assert summed_up[0]["interval"] == pytest.approx(whole[0]["interval"], rel=0.01)
    assert compare(steady("a", 100), rows("a", *times) + aggregates).entries == whole


def test_instances_with_one_name_are_not_pooled(compare):
    old = steady("a", 1, family_index=0) + steady("a", 100, family_index=1)
    new = steady("a", 200, family_index=1) + steady("a", 1, family_index=0)
    assert compare(old, new).verdicts == {"a": "same", "a #2": "slower"}


@pytest.mark.parametrize(
    ("option", "before", "after", "verdict", "code"),
    [
        ("hits:higher", 10, 5, "slower", 1),
        ("hits:lower", 10, 5, "faster", 0),
        ("items_per_second", 10, 20, "faster", 0),
        ("allocs_per_iter:lower", 0, 0, "same", 0),
        ("allocs_per_iter:lower", 0, 3, "inconclusive", 3),
    ],
)
def test_counters_have_a_direction(compare, option, before, after, verdict, code):
    name = option.partition(":")[0]
    outcome = compare(steady("a", 1, **{name: before}), steady("a", 1, **{name: after}), "--counter", option)
    assert [(each["metric"], each["verdict"]) for each in outcome.entries] == [
        ("real_time", "same"),
        (name, verdict),
    ]
    assert outcome.code == code


def test_cpu_time_can_be_the_one_compared(compare):
    old, new = steady("a", 100, cpu_time=10), steady("a", 100, cpu_time=20)
    assert (compare(old, new).code, compare(old, new, "--time=cpu").code) == (0, 1)


@pytest.mark.parametrize("format", ["console", "markdown"])
@pytest.mark.parametrize(
    ("name", "warning"),
    [
        ("a/8/kernel_time", "the timer differs: cuda_time before, kernel_time now"),
        ("a/8/cache:cold/cuda_time", "the cache mode differs: warm before, cold now"),
    ],
)
def test_another_timer_or_cache_mode_comes_first_and_gets_no_verdict(compare, format, name, warning):
    outcome = compare(steady("a/8/cuda_time", 100), steady(name, 200), format=format)
    assert warning in outcome.out.splitlines()[0]
    assert "(1 inconclusive)" in outcome.out
    assert outcome.code == 3


def test_another_gpu_comes_first(compare):
    old, new = (steady("a/cuda_time", 1, lapmark={"device": name}) for name in ("A100", "H100"))
    assert compare(old, new, format="console").out.startswith(
        "warning: the GPU differs: A100 before, H100 now"
    )
    contexts = [{"lapmark": {"gpus": [{"name": name}]}} for name in ("A100", "H100")]
    outcome = compare(steady("a", 1), steady("a", 1), contexts=contexts)
    assert json.loads(outcome.out)["warnings"] == ["the GPU differs: A100 before, H100 now"]


def test_two_filters_can_be_set_against_each_other(tmp_path, capsys):
    path = save(tmp_path / "a.json", steady("loop/8", 100) + steady("simd/8", 25) + steady("other/8", 1))
    for inputs in (["filters", path, "loop", r"sim\w"], ["benchmarksfiltered", path, "loop", path, r"sim\w"]):
        (entry,) = lapmark_command(capsys, "compare", "--format=json", *inputs).entries
        assert (entry["name"], entry["change"]) == (r"[loop vs. sim\w]/8", pytest.approx(-0.75))


def test_a_filter_selects_or_excludes(compare):
    both = steady("a", 1) + steady("b", 1)
    assert list(compare(both, both, "--filter=a").verdicts) == ["a"]
    assert list(compare(both, both, "--benchmark_filter=-a").verdicts) == ["b"]


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--threshold=5", "a percentage such as 5%"),
        ("--threshold=nan%", "a percentage such as 5%"),
        ("--threshold=(=5%", "regular expression"),
        ("--alpha=0", "between 0 and 1"),
        ("--counter=hits", "hits:higher or hits:lower"),
        ("--counter=hist:lower", "the counters are ['hits']"),
        ("--filter=z", "no benchmark in"),
        ("--plot=a.gif", "should end in .png"),
        ("third.json", "expected one of"),
    ],
)
def test_a_bad_option_is_refused(compare, option, message):
    outcome = compare(steady("a", 1, hits=1), steady("a", 1, hits=1), option)
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err


def test_files_with_nothing_in_common_do_not_pass(compare):
    outcome = compare(steady("a", 1), steady("b", 1))
    assert outcome.code == 2
    assert "no benchmark in common" in outcome.err


def test_markdown_puts_the_worst_first_and_folds_many_that_are_the_same(compare):
    same = [row for number in range(11) for row in steady(f"same{number}", 1)]
    text = compare(same + steady("a", 1), same + steady("a", 2), format="markdown").out
    assert text.startswith("### Regression (1 slower, 11 same)")
    assert text.index("**slower**") < text.index("<details>") < text.index("same0")


def test_a_name_cannot_move_the_cursor(compare):
    hostile = steady("a\x1b[2J\n{0}", 1)
    assert r"a\x1b[2J\n{0}" in compare(hostile, hostile, format="console").out


def test_a_gate_that_checks_less_than_was_asked_says_so(compare):
    mistyped = compare(steady("a", 1), steady("a", 1), "--threshold=typo=1%", format="console")
    assert mistyped.out.startswith("warning: the threshold for 'typo' matches no benchmark")
    assert "nothing was compared" in compare(skipped("a"), skipped("a"), format="console").out
