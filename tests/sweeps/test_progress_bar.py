import contextlib
import os
import pty
import re
import subprocess

import pytest
from faults.scripts import three

SOURCE = """
    @register
    def talks(state):
        os.write(2, b"<")
        for _ in state:
            time.sleep(0.1)
        os.write(2, b">")
"""


def on_terminal(tmp_path, *flags, term="xterm", **streams):
    """All that reached the terminal."""
    suite = three(tmp_path, SOURCE, {**os.environ, "TERM": term})
    ours, theirs = pty.openpty()
    shown = b""
    with suite.start(*flags, **{"stdout": theirs, "stderr": theirs, **streams}):
        os.close(theirs)
        with contextlib.suppress(OSError):
            while more := os.read(ours, 4096):
                shown += more
    os.close(ours)
    return shown.decode()


@pytest.mark.parametrize("isolation", ["none", "crash"])
def test_the_bar_is_drawn_between_measurements_and_erased(isolation, tmp_path):
    shown = on_terminal(tmp_path, f"isolation={isolation}")
    bars = re.findall(r"(\d)/3 done, [\d:-]+ left, running (\w+)", shown)
    assert bars == [("0", "before"), ("1", "talks"), ("2", "after")]
    assert "<>" in shown and "done" not in shown.rpartition("\x1b[2K")[2]


def test_a_file_gets_no_bar(tmp_path):
    with open(tmp_path / "table", "w") as table:
        assert "2/3 done" in on_terminal(tmp_path, stdout=table)
    assert "\x1b" not in (tmp_path / "table").read_text()


@pytest.mark.parametrize(
    "options", [{"stdout": subprocess.PIPE}, {"stderr": subprocess.DEVNULL}, {"term": "dumb"}]
)
def test_no_bar_where_it_could_garble_the_output(options, tmp_path):
    shown = on_terminal(tmp_path, **options)
    assert shown and "done" not in shown
