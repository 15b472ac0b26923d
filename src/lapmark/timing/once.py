"""Recognises a call of `state.once` from one entry of the body to the next."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable


def _code_of(function: object) -> object:
    while isinstance(function, functools.partial):
        function = function.func
    return getattr(function, "__code__", None) or getattr(function, "__qualname__", type(function))


class OnceKeys:
    """A lambda is new on every entry and in every pass, so calls are told apart by code and order."""

    def __init__(self) -> None:
        self._before_loop: list[Callable[[], object]] = []
        self._in_pass: list[Callable[[], object]] = []
        self._iterations = 0

    def key(self, function: Callable[[], object], iterations: int) -> Hashable:
        if iterations != self._iterations:
            self._iterations, self._in_pass = iterations, []
        is_early = not iterations or function in self._before_loop
        asked = self._before_loop if is_early else self._in_pass
        if function not in asked:
            asked.append(function)
        code = _code_of(function)
        return code, is_early, [each for each in asked if _code_of(each) == code].index(function)
