"""Cooperation with absl, for a script that has imported it."""

from __future__ import annotations

import sys

from lapmark.runner.settings import UsageError


def initialise_absl(argv: list[str]) -> None:
    """Parse a script's absl flags, and run what it left to `call_after_init`."""
    absl_flags = sys.modules.get("absl.flags")
    if not absl_flags:
        return
    try:
        if not absl_flags.FLAGS.is_parsed():
            absl_flags.FLAGS(argv, known_only=True)
    except absl_flags.Error as error:
        raise UsageError(str(error)) from None
    if app := sys.modules.get("absl.app"):
        try:
            app.run(lambda argv: None, argv, flags_parser=lambda argv: argv)
        except SystemExit as ending:
            if ending.code:
                raise
