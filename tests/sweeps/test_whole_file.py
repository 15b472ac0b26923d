"""The output file is looked at in every state in which a kill could leave it."""

import errno
import os
import random

import pytest
from faults.scripts import leftovers, linux_only

from lapmark.reporters import whole_file
from lapmark.reporters.output import FileOutput

pytestmark = linux_only


def texts(count):
    generator = random.Random(1)
    return [str(n % 10) * generator.choice([1, 300, 300, 4096, 20_000]) for n in range(count)]


@pytest.mark.parametrize("exchanges", [True, False])
def test_no_moment_shows_half_a_change_and_the_cost_is_linear(exchanges, tmp_path, monkeypatch):
    path, allowed, written = tmp_path / "out", ["old"], []
    path.write_text("old")

    def watched(call):
        def call_and_look(*arguments):
            result = call(*arguments)
            assert path.read_text() in allowed
            return result

        return call_and_look

    def one_page(descriptor, data, position, pwrite=os.pwrite):
        written.append(pwrite(descriptor, data[: 4096 - position % 4096], position))
        return written[-1]

    for name, call in (("pwrite", one_page), ("link", os.link), ("replace", os.replace)):
        monkeypatch.setattr(os, name, watched(call))
    if not exchanges:
        monkeypatch.setattr(whole_file, "_renameat2", lambda: None)
    output, content = FileOutput(str(path)), ""
    for index, text in enumerate(texts(100)):
        content = text if index == 50 else content + text
        allowed[:] = [allowed[-1], content + "END"]
        (output.rewrite if index == 50 else output.write)(text, "END")
        assert path.read_text() == allowed[-1]
    output.close()
    assert path.read_text() == allowed[-1] and not leftovers(tmp_path)
    assert sum(written) < 2.1 * sum(map(len, texts(100)))


@pytest.mark.parametrize("failing", ["link", "first rename", "second rename"])
def test_a_folder_that_refuses_renames_still_gets_its_file(failing, tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EPERM, "refused")

    (path := tmp_path / "out").touch()
    renames = iter([os.replace] if failing == "second rename" else [])
    monkeypatch.setattr(whole_file, "_renameat2", lambda: None)
    monkeypatch.setattr(
        os, *("link", refuse) if failing == "link" else ("replace", lambda *n: next(renames, refuse)(*n))
    )
    output = FileOutput(str(path))
    for text in texts(20):
        output.write(text, "END")
    output.close()
    assert path.read_text() == "".join(texts(20)) + "END" and not output.error and not leftovers(tmp_path)
