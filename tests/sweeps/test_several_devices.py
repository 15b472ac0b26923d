import pytest
import simulator
from faults.scripts import Suite, between, stem, three

# The simulated driver ignores CUDA_VISIBLE_DEVICES, so each body reports what a real one would be shown.
SOURCE = """
import simulator
gpu = simulator.Gpu()
gpu.use_device(0)
visible = os.environ.get("CUDA_VISIBLE_DEVICES", "all")

def body(state):
    # Every device's worker has to be in a body at once, so no quick one can take all the work.
    open(f"at {visible}", "w").close()
    while sum(name.startswith("at ") for name in os.listdir()) < int(os.environ["WORKERS"]):
        time.sleep(0.01)
    for _ in state:
        gpu.launch(1e-5)
    assert gpu["current_device"] == 0
    state.set_label(visible)
    state.complexity_n = state.range(0)

BENCHMARK(body, "shared").use_cuda_time().dense_range(1, 8).complexity(benchmark.o1)
"""


@pytest.fixture
def on_four(tmp_path, libcuda, monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)

    def make(workers, more="", **variables):
        environment = simulator.environment(libcuda, SIMULATED_DEVICES="4", WORKERS=str(workers), **variables)
        return three(tmp_path, SOURCE + more, environment)

    return make


def places(rows):
    return {(row["lapmark"]["device_index"], row["label"]) for row in rows if row["run_type"] == "iteration"}


@pytest.mark.parametrize("host", [False, True])
def test_all_devices_share_the_sweep_and_the_file_is_in_order(host, on_four):
    rows = between(on_four(4).run("devices=all", host=host))
    assert [row["name"] for row in rows[:8]] == [f"shared/{n}/cuda_time" for n in range(1, 9)]
    assert [row["aggregate_name"] for row in rows[8:]] == ["BigO", "RMS"]
    assert places(rows) == {(index, str(index)) for index in range(4)}
    assert {row["lapmark"]["device"] for row in rows[:8]} == {"Simulated GPU"}


def test_indices_count_within_the_devices_that_were_visible(on_four):
    suite = on_four(2, CUDA_VISIBLE_DEVICES="7,GPU-b,5,4")
    assert places(between(suite.run("devices=1,3"))) == {(1, "GPU-b"), (3, "4")}
    assert [gpu["index"] for gpu in suite.document()["context"]["lapmark"]["gpus"]] == [1, 3]


@pytest.mark.parametrize("isolation", ["crash", "each"])
def test_the_repetitions_of_an_instance_stay_on_one_device(isolation, on_four):
    rows = on_four(2).run(
        "devices=0,1", "repetitions=3", "enable_random_interleaving", f"isolation={isolation}"
    )
    for n in range(1, 9):
        own = [row for row in rows if row["run_name"] == f"shared/{n}/cuda_time"]
        assert len(own) == 7 and len({row["lapmark"]["device_index"] for row in own}) == 1


def test_a_pinned_benchmark_goes_to_its_device_chosen_or_not(on_four):
    pins = "for i in (1, 3): BENCHMARK(body, f'on{i}').use_cuda_time().arg(1).device(i)"
    rows = between(on_four(3, pins).run("devices=0,1"))
    assert [places([row]) for row in rows[-2:]] == [{(1, "1")}, {(3, "3")}]
    assert places(rows[:-2]) <= {(0, "0"), (1, "1")}


def test_a_crash_names_its_device(on_four):
    suite = on_four(1, "BENCHMARK(lambda state: os._exit(1), 'fault').use_cuda_time().device(2)")
    fault = between(suite.run("devices=all", code=1))[-1]
    assert (stem(fault), fault["lapmark"]) == ("fault", {"device_index": 2, "device": "Simulated GPU"})


def test_a_device_that_is_not_there_is_refused(tmp_path, libcuda):
    suite = Suite(tmp_path, "BENCHMARK(good).use_cuda_time()", simulator.environment(libcuda))
    assert suite.run("devices=0,1", code=2, host=True) is None
    assert "names GPU 1, which is not there" in suite.stderr


def test_a_script_that_picks_its_own_device_is_refused(on_four):
    suite = on_four(1, "os.environ['CUDA_VISIBLE_DEVICES'] = '0'")
    suite.run("devices=1,2", code=2, host=True)
    assert "do not set that in the script" in suite.stderr
