"""What the host tests share."""

import json
import subprocess

import pytest

import lapmark


def strict_json(text):
    """Refuses what `json.loads` lets through: NaN, Infinity and repeated keys."""

    def refuse(constant):
        raise ValueError(f"{constant} is not JSON")

    def unique(pairs):
        assert len(dict(pairs)) == len(pairs), f"repeated keys in {pairs}"
        return dict(pairs)

    return json.loads(text, parse_constant=refuse, object_pairs_hook=unique)


def assert_same_row(row, expected):
    assert [(key, type(row[key])) for key in row] == [(key, type(expected[key])) for key in expected]
    assert row == {
        key: pytest.approx(value, rel=1e-9, abs=1e-12) if isinstance(value, float) else value
        for key, value in expected.items()
    }


def empty(state):
    for _ in state:
        pass


def looping(work):
    """A body that calls `work(state)` in each pass."""

    def body(state):
        for _ in state:
            work(state)

    return body


def manual(seconds=0.25, name="f", **counters):
    """Registers a benchmark of manual time with these counters."""

    def body(state):
        for _ in state:
            state.set_iteration_time(seconds)
        state.counters.update(counters)

    return lapmark.BENCHMARK(body, name).use_manual_time()


def rows(**settings):
    return lapmark.run(**settings).rows


def only_row(**settings):
    (row,) = rows(**settings)
    return row


def names(**settings):
    return [row.name for row in rows(dry_run=True, **settings)]


def error_of(row):
    assert row.skip and row.skip.is_error
    assert (row.real_time, row.cpu_time, row.counters) == (0, 0, {})
    return row.skip.message


def main(*flags):
    """The exit code of `lapmark.main` with these flags."""
    try:
        lapmark.main(["bench", *flags])
    except SystemExit as ending:
        return ending.code
    return 0


def call(command, *flags, code=0, **options):
    done = subprocess.run([*command, *flags], capture_output=True, text=True, timeout=120, **options)
    assert done.returncode == code, done.stderr
    return done
