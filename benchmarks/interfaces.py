"""Wall time through each interface, for a small suite, a usual one and one ten times that."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

SIZES = (10, 1000, 10_000)
SUITE = """
import os, sys
import lapmark

@lapmark.register
@lapmark.option.params(kind=range(10), n=range(1, int(os.environ["SIZE"]) // 10 + 1))
def body(state):
    for _ in state:
        if "REGIONS" in os.environ:
            with state.region("part"):
                pass
    state.items_processed = state.iterations

if "run()" in sys.argv:
    lapmark.run(min_time="10x")
elif "measure()" in sys.argv:
    for _ in range(int(os.environ["SIZE"])):
        lapmark.measure(int, iterations=10)
else:
    lapmark.main()
"""
SHORT = "--benchmark_min_time=10x"
SAVED = f"{SHORT} --benchmark_repetitions=5 --benchmark_out=out.json"
COMMANDS = {
    "main()": f"suite.py {SHORT}",
    "main(), 5 repetitions to JSON": f"suite.py {SAVED}",
    "main(), all resumed": f"suite.py {SAVED} --benchmark_resume",
    "main(), regions": f"suite.py {SHORT}",
    "run()": "suite.py run()",
    "measure()": "suite.py measure()",
    "lapmark run, isolated": f"-m lapmark run suite.py {SHORT}",
    "lapmark show": "-m lapmark show out.json",
    "lapmark compare": "-m lapmark compare out.json out.json",
    "lapmark plot": "-m lapmark plot out.json -o out.png",
}


def seconds(name, size, folder):
    variables = {"SIZE": str(size)} | ({"REGIONS": ""} if "regions" in name else {})
    started = time.perf_counter()
    subprocess.run(
        [sys.executable, *COMMANDS[name].split()], cwd=folder, env=variables, capture_output=True, check=True
    )
    return time.perf_counter() - started


def main():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "suite.py").write_text(SUITE)
        columns = [
            {name: min(seconds(name, size, folder) for _ in range(2)) for name in COMMANDS} for size in SIZES
        ]
    print(f"{'Seconds, by instances':32}" + "".join(f"{size:>9,}" for size in SIZES))
    for name in COMMANDS:
        print(f"{name:32}" + "".join(f"{column[name]:9.2f}" for column in columns))


if __name__ == "__main__":
    main()
