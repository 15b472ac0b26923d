"""The one place where an exception becomes the outcome of a run."""

from __future__ import annotations

import sys

from lapmark.results.rows import Skip


class Unavailable(RuntimeError):
    """This machine lacks what the benchmark needs. Its row is skipped, which is no error."""


def skip_for(name: str, error: BaseException) -> Skip:
    """The outcome for `error`, after printing its traceback. Ctrl-C is raised again."""
    if isinstance(error, KeyboardInterrupt):
        raise error
    if isinstance(error, Unavailable):
        return Skip(str(error), is_error=False)
    import traceback

    print(f"{name} failed:", "".join(traceback.format_exception(error)), sep="\n", end="", file=sys.stderr)
    traceback.clear_frames(error.__traceback__)
    return Skip(traceback.format_exception_only(error)[0].strip(), is_error=True)
