"""One job's work: counted, so that no small model or forged witness buys much of it, and never done twice.

A job pays once for each result, even one that an earlier job left, so the count is the same in every run. Where
a search shares its job with its check, verifying never costs more than issuing did.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache, wraps
from typing import Any, TypeVar

from robustcheck.errors import Undecided
from robustcheck.formulas.expression import Expr, Node
from robustcheck.formulas.intervals import Interval, Ranges
from robustcheck.formulas.reals import Evaluation
from robustcheck.formulas.work import Work, weight

T = TypeVar("T")
MAX_STEPS = 40_000_000  # A step is one operation of a formula, and this many take a minute or two.
FUNCTION_STEPS = 8  # for a power or other function


class _Job(Work):
    def __init__(self) -> None:
        super().__init__("handling the formulas", MAX_STEPS)
        self.results: dict[tuple[Any, ...], Any] = {}


_current: ContextVar[_Job | None] = ContextVar("job", default=None)


@contextmanager
def job() -> Iterator[None]:
    """Start a job, unless one is running."""
    token = _current.set(_current.get() or _Job())
    try:
        yield
    except RecursionError:
        raise Undecided("a formula is nested too deeply to expand") from None
    finally:
        _current.reset(token)


def spend(steps: int) -> None:
    if running := _current.get():
        running.spend(steps)


def spent() -> int:
    return running.steps if (running := _current.get()) else 0


def remembered(function: Callable[..., T]) -> Callable[..., T]:
    """Within a job, call it once for the same arguments. Its results must not be changed."""

    @wraps(function, updated=())
    def recall(*args: Any) -> T:
        if not (running := _current.get()):
            return function(*args)
        key = (function, *[tuple(arg.items()) if isinstance(arg, dict) else arg for arg in args])
        if key not in running.results:
            running.results[key] = function(*args)
        return running.results[key]

    return recall


def kept(function: Callable[..., T]) -> Callable[..., T]:
    """`remembered`, and kept for later jobs too, such as a sweep's cells. Each is charged the original work."""

    @lru_cache(maxsize=1024)
    def priced(*args: Any) -> tuple[T, int]:
        with job():
            before, result = spent(), function(*args)
            spend(0)  # Raises if a rule gave up for lack of work, so that no such result is kept.
            return result, spent() - before

    @remembered
    @wraps(function)
    def charged(*args: Any) -> T:
        before = spent()
        result, cost = priced(*args)
        spend(before + cost - spent())
        return result

    return charged


def _steps(node: Node) -> int:
    return len(node.args) + (0 if node.op in ("var", "add", "mul") else FUNCTION_STEPS)


class CountedEvaluation(Evaluation):
    def _value(self, node: Node) -> Expr:
        found = super()._value(node)
        spend(_steps(node) * weight(found))
        return found


class CountedRanges(Ranges):
    def _range(self, node: Node) -> Interval:
        found = super()._range(node)
        spend(_steps(node) * max(map(weight, found)))
        return found
