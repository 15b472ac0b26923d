import signal

import pytest
import simulator
from faults.scripts import between, is_running, leftovers, linux_only, stem, three, wait_until
from host.tools import strict_json

pytestmark = linux_only

ENDLESS = {
    "empty loop": ("mark('began')\n    good(state)", ""),
    "threads": ("mark('began')\n    good(state)", ".threads(3)"),
    # The C function goes back to sleep after a signal, as a wait for the GPU does.
    "waiting in C": (
        "c, lock = ctypes.CDLL(None), ctypes.create_string_buffer(64)\n    c.pthread_mutex_lock(lock)\n"
        "    mark('began')\n    c.pthread_mutex_lock(lock)",
        "",
    ),
    "swallowing": (
        "while True:\n        try:\n            mark('began'); time.sleep(999)\n"
        "        except BaseException: pass",
        "",
    ),
    "held stream": (
        "for _ in state:\n        if gpu['holds']: mark('began'); time.sleep(999)",
        ".use_cuda_time()",
    ),
}


@pytest.mark.parametrize("isolation", ["none", "crash"])
@pytest.mark.parametrize(
    ("case", "number"),
    [*[(case, signal.SIGTERM) for case in ENDLESS], *[(case, signal.SIGINT) for case in ENDLESS]],
)
def test_a_signal_ends_the_run_and_completes_the_reports(case, number, isolation, tmp_path, libcuda):
    body, options = ENDLESS[case]
    source = "import simulator\ngpu = simulator.Gpu()\ngpu.use_device(0)\n"
    source += f"def fault(state):\n    {body}\nBENCHMARK(fault).iterations(10**12){options}"
    suite = three(tmp_path, source, simulator.environment(libcuda))
    # A shell starts its background jobs with Ctrl-C ignored.
    usual = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with suite.start(f"isolation={isolation}", "format=json", **usual) as process:
        try:
            wait_until(lambda: suite.marks("began"))
            process.send_signal(number)
            stdout, stderr = process.communicate(timeout=60)
        finally:
            process.kill()
    assert process.returncode == 128 + number, stderr
    assert [row["name"] for row in suite.rows()] == ["before"]
    assert strict_json(stdout)["benchmarks"] == suite.rows() and not leftovers(tmp_path)
    wait_until(lambda: not is_running(suite.marks("began")[0]))


def test_a_body_may_terminate_children_that_it_forked(tmp_path):
    source = """
        @register
        def forks(state):
            for _ in state:
                if not (child := os.fork()):
                    time.sleep(999)
                os.kill(child, signal.SIGTERM)
                assert os.waitpid(child, 0)[1] == signal.SIGTERM
            time.sleep(2)
    """
    assert between(three(tmp_path, source).run())[0]["iterations"] == 3


@pytest.mark.parametrize(
    ("line", "number"), [("ctypes.string_at(0)", signal.SIGSEGV), ("os.kill(os.getpid(), 9)", signal.SIGKILL)]
)
def test_a_crash_keeps_every_finished_row(line, number, tmp_path):
    suite = three(tmp_path, f"BENCHMARK(lambda state: {line}, 'fault').arg(7)")
    assert [stem(row) for row in suite.run(code=-number)] == ["before"]
    assert number == signal.SIGKILL or "the benchmark fault/7" in suite.stderr


@pytest.mark.parametrize(
    "where", ["mark('began'); time.sleep(999)", "BENCHMARK(lambda s: (mark('began'), time.sleep(999)))"]
)
def test_a_worker_dies_with_its_parent_even_while_it_imports(where, tmp_path):
    suite = three(tmp_path, where)
    with suite.start(host=True) as process:
        try:
            wait_until(lambda: suite.marks("began"))
        finally:
            process.kill()
    (worker,) = suite.marks("began")
    assert worker != process.pid
    wait_until(lambda: not is_running(worker))
