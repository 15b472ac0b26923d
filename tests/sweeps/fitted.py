"""A suite of known times, with all that makes rows hard to put together again."""

SOURCE = """
    def timed(state):
        mark("ran")
        if os.path.exists("budget"):
            if len(open("ran").readlines()) == int(open("budget").read()):
                os.kill(os.getpid(), signal.SIGKILL)
        assert not os.path.exists(f"fail{state.range(0)}")
        for _ in state:
            state.set_iteration_time(state.range(0) ** 2 + 1)
        state.complexity_n = 3 * state.range(0)

    def family(name, body=timed):
        return BENCHMARK(body, name).use_manual_time()

    family("auto").dense_range(1, 4).complexity()
    for label in "ab":
        family("twin", lambda state, label=label: (timed(state), state.set_label(label))).arg(9)
    family("own").dense_range(5, 7).complexity(lambda n: n**1.5).unit("ms")
    benchmark.main()
"""
INSTANCES = 9


def known(rows):
    """Without the CPU's times, which differ from run to run."""
    return [{key: value for key, value in row.items() if "cpu" not in key and key != "rms"} for row in rows]
