"""The one place where an exception becomes the outcome of a run."""

from __future__ import annotations

import contextlib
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

    with contextlib.suppress(OSError):  # A full disk or a closed pipe must not cost the row.
        print(f"{name} failed:\n", *traceback.format_exception(error), sep="", end="", file=sys.stderr)
    traceback.clear_frames(error.__traceback__)
    # The lines of a SyntaxError that quote the source come first, and are indented.
    lines = traceback.format_exception_only(error)
    return Skip(next((line for line in lines if not line.startswith(" ")), lines[0]).strip(), is_error=True)
