"""`State`: what a benchmark's body sees of its run."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, SupportsFloat, TypeVar

from lapmark import _core
from lapmark.definition import checks
from lapmark.results.counters import Counter
from lapmark.results.rows import Skip
from lapmark.timing.once import OnceKeys

if TYPE_CHECKING:
    from lapmark.timing.member import Member

_T = TypeVar("_T")


class Counters(dict[str, Any]):
    """Numbers go in at the speed of a dictionary, and come out as `Counter`s. A new name starts at zero."""

    __slots__ = ()

    def __getitem__(self, name: str) -> Counter:
        value = self.get(name, 0.0)
        if not isinstance(value, Counter):
            value = self[name] = Counter(value)
        return value

    def values(self) -> list[Counter]:  # type: ignore[override]
        return [self[name] for name in self]

    def items(self) -> list[tuple[str, Counter]]:  # type: ignore[override]
        return [(name, self[name]) for name in self]


class State(_core.Loop):
    """One thread's view of one run. Loop with `for _ in state` or `while state`."""

    __slots__ = ("_complexity_n", "_member", "_once_keys")

    _member: Member
    _complexity_n: int
    _once_keys: OnceKeys | None

    def _next_batch(self) -> int:
        return self._member.next_batch()

    @property
    def _live(self) -> Member:
        self._check_open()
        return self._member

    @property
    def name(self) -> str:
        """The family's name, without arguments or suffixes."""
        return self._live.run.job.instance.family.name

    @property
    def params(self) -> Mapping[str, Any]:
        return MappingProxyType(self._live.run.job.instance.params)

    def range_size(self) -> int:
        return len(self._live.run.job.instance.arguments)

    @property
    def max_iterations(self) -> int:
        """The iterations asked of this thread; an upper bound when a stop rule decides."""
        return self._live.run.pacer.max_iterations

    @property
    def threads(self) -> int:
        return self._live.run.job.instance.threads

    @property
    def thread_index(self) -> int:
        return self._live.index

    @property
    def rank(self) -> int:
        return self._live.run.job.team.rank

    @property
    def world_size(self) -> int:
        """The number of ranks that run this benchmark."""
        return self._live.run.job.team.size

    @property
    def complexity_n(self) -> int:
        self._check_open()
        return self._complexity_n

    @complexity_n.setter
    def complexity_n(self, n: int) -> None:
        self._check_open()
        self._complexity_n = checks.integer("complexity_n", n, least=0)

    @property
    def items_processed(self) -> int:
        return int(float(self.counters.get("items_per_second", 0)))

    @items_processed.setter
    def items_processed(self, count: SupportsFloat) -> None:
        self.counters["items_per_second"] = Counter(count, Counter.kIsRate)

    @property
    def bytes_processed(self) -> int:
        return int(float(self.counters.get("bytes_per_second", 0)))

    @bytes_processed.setter
    def bytes_processed(self, count: SupportsFloat) -> None:
        self.counters["bytes_per_second"] = Counter(count, Counter.kIsRate, Counter.kIs1024)

    def set_label(self, label: str) -> None:
        self._live.run.label = checks.text("a label", label)

    def skip_with_error(self, message: str) -> None:
        """Make this run an error row, and end the loop at its next pass."""
        self._live.skip(Skip(str(message), is_error=True))

    def skip_with_message(self, message: str) -> None:
        """Make this run a skipped row, and end the loop at its next pass."""
        self._live.skip(Skip(str(message), is_error=False))

    @property
    def skipped(self) -> bool:
        return self._live.skipped is not None

    @property
    def error_occurred(self) -> bool:
        skipped = self._live.skipped
        return skipped is not None and skipped.is_error

    def once(self, fn: Callable[[], _T]) -> _T:
        """`fn()`, computed once per instance however often the body is entered."""
        checks.function("what state.once is given", fn)
        job = self._live.run.job
        self._once_keys = self._once_keys or OnceKeys()
        return job.once(self._once_keys.key(fn, self.iterations), fn)
