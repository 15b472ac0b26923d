import json

import pytest
from faults.scripts import LAPMARK, Suite
from host.tools import call
from sweeps.fitted import INSTANCES, SOURCE, known


@pytest.fixture
def suite(tmp_path):
    return Suite(tmp_path, SOURCE)


def shards(suite, count, *flags):
    for index in range(count):
        suite.run(f"shard={index}/{count}", f"out={index}.json", *flags)
    return [f"{index}.json" for index in reversed(range(count))]


def merge(suite, *arguments, code=0):
    return call([*LAPMARK, "merge"], *arguments, "-o", "out.json", code=code, cwd=suite.folder).stderr


@pytest.mark.parametrize(
    ("count", "flags"),
    [
        (1, []),
        (2, ["isolation=crash"]),
        (3, ["repetitions=2"]),
        (4, ["repetitions=2", "report_aggregates_only"]),
        (11, []),
    ],
)
def test_merged_shards_are_the_unsharded_run(count, flags, suite):
    whole, calls = suite.run(*flags), len(suite.marks("ran"))
    suite.out.unlink()
    assert merge(suite, *shards(suite, count, *flags)) == ""
    assert known(suite.rows()) == known(whole) and len(suite.marks("ran")) == 2 * calls


def test_shards_may_come_from_standard_output(suite):
    whole = suite.run()
    for index in range(2):
        suite.run(f"shard={index}/2", "format=json", "out=")
        (suite.folder / f"{index}.json").write_text(suite.stdout)
    merge(suite, "0.json", "1.json")
    assert known(suite.rows()) == known(whole)


def test_a_shard_lists_its_own_names(suite):
    suite.run("shard=1/4", "list_tests")
    assert suite.stdout.split() == ["auto/2/manual_time", "twin/9/manual_time"]


def test_a_merged_file_with_errors_can_be_resumed(suite):
    whole = suite.run()
    (failure := suite.folder / "fail2").touch()
    for index in range(2):
        suite.run(f"shard={index}/2", f"out={index}.json", code=index)
    failure.unlink()
    merge(suite, "0.json", "1.json")
    assert known(suite.run("resume")) == known(whole) and len(suite.marks("ran")) == 2 * INSTANCES + 1


def test_what_does_not_add_up_is_reported_and_nothing_is_written(suite):
    files = shards(suite, 3)
    assert "shard 1/3 is missing" in merge(suite, "0.json", "2.json", code=2)
    assert "shard 2/3 is repeated" in merge(suite, *files, "2.json", code=2)
    assert "cannot read" in merge(suite, "absent.json", code=2)
    for flag, message in (
        ("min_time=4x", "--benchmark_min_time=4x"),
        ("filter=auto", "list"),
        ("shard=", "is no shard"),
    ):
        suite.run(*["shard=1/3", flag] * (flag != "shard="), "out=1.json")
        assert message in merge(suite, *files, code=2)
    assert not suite.out.exists()


def test_an_unfinished_shard_is_reported_and_can_be_resumed(suite):
    whole, files = suite.run(), shards(suite, 2)
    document = json.loads((path := suite.folder / "1.json").read_text())
    path.write_text(json.dumps(document | {"benchmarks": document["benchmarks"][:1]}))
    assert "1.json has 1 of its 4 instances" in merge(suite, *files, code=2)
    suite.run("shard=1/2", "out=1.json", "resume")
    merge(suite, *files)
    assert known(suite.rows()) == known(whole)


def test_other_hardware_must_be_allowed(suite):
    files = shards(suite, 2)
    document = json.loads((path := suite.folder / "1.json").read_text())
    document["context"]["lapmark"]["gpus"] = [{"name": "Other GPU", "multiprocessors": 4}]
    path.write_text(json.dumps(document))
    assert "different hardware (no GPU against Other GPU" in merge(suite, *files, code=2)
    assert "warning" in merge(suite, *files, "--allow-different-hardware")
    assert [shard["gpus"] for shard in suite.document()["context"]["lapmark"]["shards"]] == [
        [],
        ["Other GPU"],
    ]
