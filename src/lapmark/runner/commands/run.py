"""`lapmark run`: the benchmarks of several scripts, as one suite."""

from __future__ import annotations

import dataclasses
import os
import sys
import types
from collections.abc import Callable, Sequence
from pathlib import Path

import lapmark
from lapmark.runner import flags
from lapmark.runner.absl_support import initialise_absl
from lapmark.runner.isolation import policy
from lapmark.runner.outputs import Reporters
from lapmark.runner.program import program
from lapmark.runner.settings import UsageError

_PATTERNS = ("bench_*.py", "*_benchmark.py")


def find_scripts(paths: Sequence[str]) -> list[Path]:
    scripts: list[Path] = []
    for path in map(Path, paths):
        if path.is_dir():
            found = sorted({script for pattern in _PATTERNS for script in path.glob(pattern)})
            if not found:
                raise UsageError(f"the folder {path} has no file named {' or '.join(_PATTERNS)}")
            scripts += found
        elif path.is_file():
            scripts.append(path)
        else:
            raise UsageError(f"there is no file or folder {path}; give a flag its value as --flag={path}")
    return list(dict.fromkeys(script.resolve() for script in scripts))


def _refuse_shadowed_modules(script: Path, scripts: Sequence[Path]) -> None:
    """Python imports a name once, so this script would get another folder's module for its own."""
    for sibling in script.parent.iterdir():
        loaded = getattr(sys.modules.get(sibling.stem), "__file__", None)
        if loaded and sibling.stem != "__main__" and (sibling.suffix == ".py" or sibling.is_dir()):
            found = Path(loaded).parent if Path(loaded).stem == "__init__" else Path(loaded)
            if found != sibling and any(found.parent == other.parent for other in scripts):
                raise UsageError(
                    f"{found} and {sibling} are one module to Python; run the folders one by one"
                )


def load_then(
    scripts: Sequence[Path], arguments: Sequence[str], action: Callable[[], None], start: int = 0
) -> None:
    """Run each script as `__main__`, and `action` once all have registered their benchmarks.

    A script's call of `main()` loads the next one instead of returning, so whatever the script
    has open at that point is still open when its benchmarks run.
    """
    if start == len(scripts):
        action()
        return
    script, went_on = scripts[start], False
    _refuse_shadowed_modules(script, scripts)

    def go_on() -> None:
        nonlocal went_on
        if not went_on:
            went_on = True
            load_then(scripts, arguments, action, start + 1)

    module = sys.modules["__main__"] = types.ModuleType("__main__")
    module.__file__ = str(script)
    sys.argv = [str(script), *arguments]
    sys.path.insert(0, str(script.parent))
    program.host = go_on
    try:
        exec(compile(script.read_bytes(), str(script), "exec", dont_inherit=True), vars(module))
    except SystemExit as ending:
        if ending.code or isinstance(ending, policy.Served):
            raise
    go_on()


def main(arguments: Sequence[str]) -> int:
    settings, others = flags.parse(arguments, os.environ)
    if "--help" in others or "-h" in others:
        print(flags.usage("lapmark run FILE_OR_FOLDER..."))
        return 0
    paths = [argument for argument in others if not argument.startswith("-")]
    if not paths:
        raise UsageError("lapmark run needs a file or a folder")
    scripts = find_scripts(paths)
    program.executable = " ".join(paths)
    if policy.leaves_loading_to_workers(settings):
        settings = dataclasses.replace(settings, isolation=settings.isolation or "crash")
        return int(program.run(settings, Reporters(), is_loaded=False).failed)
    sys.modules["google_benchmark"] = lapmark
    sys.setrecursionlimit(sys.getrecursionlimit() + 20 * len(scripts))
    program.settings = settings
    outcomes: list[bool | UsageError] = []

    def run_all() -> None:
        try:
            initialise_absl(sys.argv)
            outcomes.append(program.run(program.current_settings(), Reporters()).failed)
        except UsageError as error:
            outcomes.append(error)  # Kept from the scripts, through whose frames it would pass.

    load_then(scripts, [argument for argument in others if argument.startswith("-")], run_all)
    if isinstance(outcomes[0], UsageError):
        raise outcomes[0]
    return int(outcomes[0])
