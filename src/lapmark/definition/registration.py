"""The ways to register a benchmark, and what `option.X` needs to reach one."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable
from types import CodeType, FrameType
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast, overload

from lapmark._core import Loop
from lapmark.definition import checks, registry
from lapmark.definition.benchmark import Benchmark
from lapmark.definition.family import Body, Family
from lapmark.definition.fixture import Fixture
from lapmark.definition.params import spell

if TYPE_CHECKING:
    from lapmark.timing.state import State

Function = TypeVar("Function", bound=Callable[..., object])


class Option:
    def __init__(self, apply: Callable[[Benchmark], object], source: str) -> None:
        self.apply = apply
        self.source = source
        self.was_applied = False


class _WithOptions:
    """A callable and its options. The callable itself is left alone, since it may be registered again."""

    def __init__(self, function: Callable[..., object], options: tuple[Option, ...]) -> None:
        functools.update_wrapper(self, function)
        self.__name__ = spell(function)
        self._function = function
        # In `__dict__`, so that a `functools.wraps` wrapper carries the options on.
        self.lapmark_options = options

    def __call__(self, *values: object, **named: object) -> object:
        option = self.lapmark_options[0]
        if not option.was_applied and any(isinstance(value, Loop) for value in values):
            raise TypeError(
                f"a decorator without functools.wraps hides {option.source} from its registration"
            )
        return self._function(*values, **named)

    def __get__(self, instance: object, owner: type) -> object:
        return (
            self
            if instance is None
            else _WithOptions(functools.partial(self._function, instance), self.lapmark_options)
        )


class _Registered(NamedTuple):
    """The latest registration, and where it was made."""

    result: object
    benchmark: Benchmark
    name: str
    options: tuple[Option, ...]
    code: CodeType
    offset: int
    line: int
    # Options that were met above its decorator.
    above: tuple[Option, ...] = ()

    def reconfigured(self, above: tuple[Option, ...]) -> _Registered:
        family = self.benchmark._family
        rebuilt = _configured(self.name, family.body, (*above, *self.options))._family
        family.update({field: getattr(rebuilt, field) for field in Family.__dataclass_fields__})
        return self._replace(above=above)


_latest: _Registered | None = None


def registered_below(function: object, caller: FrameType) -> _Registered | None:
    """The registration of `function`, if `caller` is applying a decorator that stands above it."""
    latest = _latest
    # Only such a decorator is called later than `register`, yet from no later line.
    if not (
        latest
        and caller.f_code is latest.code
        and caller.f_lasti > latest.offset
        and caller.f_lineno <= latest.line
    ):
        return None
    while function is not None and function is not latest.result and function is not latest.benchmark:
        function = getattr(function, "__wrapped__", None)
    return None if function is None else latest


def _options_of(function: object) -> tuple[Option, ...]:
    if isinstance(function, functools.partial):
        function = function.func
    return getattr(function, "lapmark_options", ())


def _plain(function: Function) -> Function:
    return cast(Function, function._function) if isinstance(function, _WithOptions) else function


def missing_parentheses(option: Option) -> TypeError:
    return TypeError(f"an option needs parentheses, even with no values: {option.source}")


def _checked_body(function: Callable[..., object]) -> Callable[..., object]:
    checks.function("a benchmark", function)
    body = _plain(function)
    if isinstance(body, Decorator):
        raise missing_parentheses(body.option)
    if (
        inspect.isgeneratorfunction(body)
        or inspect.iscoroutinefunction(body)
        or inspect.isasyncgenfunction(body)
    ):
        raise TypeError(f"calling {spell(body)} would not run it: a benchmark cannot be a generator or async")
    return body


def _configured(name: str, body: Body, options: tuple[Option, ...]) -> Benchmark:
    benchmark = Benchmark(Family(checks.text("a benchmark's name", name), body))
    for option in options:
        try:
            option.apply(benchmark)
            option.was_applied = True
        except (TypeError, ValueError) as error:
            error.add_note(f"in {option.source}, of the benchmark {name}")
            raise
    return benchmark


def _add(
    name: str, body: Body, options: tuple[Option, ...], caller: FrameType, result: object = None
) -> Benchmark:
    global _latest
    # In a stack of several `@register`s, each has the options between it and the next one down.
    if (below := registered_below(result, caller)) and below.above:
        options = (*below.above, *options)
        below.reconfigured(())
    benchmark = _configured(name, body, options)
    registry.add(benchmark._family)
    _latest = _Registered(result, benchmark, name, options, caller.f_code, caller.f_lasti, caller.f_lineno)
    return benchmark


def _attach(option: Option, function: Function, caller: FrameType) -> Function:
    """Give `function` an option, which goes before those that it has: decorators are met bottom up."""
    global _latest
    if below := registered_below(function, caller):
        _latest = below.reconfigured((option, *below.above))
        return function
    checks.function("what an option is applied to", function)
    return cast(Function, _WithOptions(_plain(function), (option, *_options_of(function))))


class Decorator:
    """What `option.X(...)` returns."""

    def __init__(self, option: Option) -> None:
        self.option = option

    def __call__(self, function: Function, /) -> Function:
        return _attach(self.option, function, sys._getframe(1))


@overload
def register(function: Function, /, *, name: str | None = None) -> Function: ...
@overload
def register(function: None = None, /, *, name: str | None = None) -> Callable[[Function], Function]: ...
def register(function: Any = None, /, *, name: str | None = None) -> Any:
    """Register a function that takes the state, under its own name or `name`, and return it."""
    if function is None:
        return functools.partial(register, name=name)
    body = _checked_body(function)
    _add(spell(function) if name is None else name, body, _options_of(function), sys._getframe(1), body)
    return body


def BENCHMARK(fn: Body, name: str | None = None) -> Benchmark:
    """Register `fn`, and return its chainable `Benchmark`."""
    return _add(spell(fn) if name is None else name, _checked_body(fn), _options_of(fn), sys._getframe(1))


def _binding(function: Callable[..., object], values: tuple[object, ...]) -> Body:
    body = _checked_body(function)
    return lambda state: body(state, *values)


def BENCHMARK_CAPTURE(fn: Callable[..., object], tag: str, *values: object) -> Benchmark:
    """Register `fn(state, *values)` as `fn/tag`."""
    return _add(f"{spell(fn)}/{spell(tag)}", _binding(fn, values), _options_of(fn), sys._getframe(1))


def BENCHMARK_TEMPLATE(fn: Callable[..., object], *types: object) -> Benchmark:
    """Register `fn(state, *types)` as `fn<type, type>`."""
    name = f"{spell(fn)}<{', '.join(map(spell, types))}>"
    return _add(name, _binding(fn, types), _options_of(fn), sys._getframe(1))


def register_benchmark(name: str, fn: Callable[..., object], *values: object) -> Benchmark:
    """Register `fn(state, *values)` as `name`."""
    return _add(name, _binding(fn, values), _options_of(fn), sys._getframe(1))


def BENCHMARK_F(fixture_class: type[Fixture], method: str) -> Benchmark:
    """Register a method of a fixture as `Class/method`."""
    if not (isinstance(fixture_class, type) and issubclass(fixture_class, Fixture)):
        raise TypeError(f"BENCHMARK_F takes a subclass of Fixture, not {fixture_class!r}")
    fixture = fixture_class()
    bound = getattr(fixture, method)
    body = _checked_body(bound)

    def with_fixture(state: State) -> object:
        fixture.set_up(state)
        try:
            return body(state)
        finally:
            fixture.tear_down(state)

    return _add(f"{fixture_class.__name__}/{method}", with_fixture, _options_of(bound), sys._getframe(1))
