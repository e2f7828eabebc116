"""Counts the work of one search or one check, so that no small model or forged witness buys much of it.

The count is the same in every run. A step takes up to a microsecond or two.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from robustcheck.errors import Undecided

MAX_STEPS = 60_000_000


@dataclass
class Job:
    steps: int = 0


_current: ContextVar[Job | None] = ContextVar("job", default=None)


@contextmanager
def job() -> Iterator[Job]:
    """Count from zero, in a block or a function."""
    token = _current.set(started := Job())
    try:
        yield started
    finally:
        _current.reset(token)


def spend(steps: int) -> None:
    if running := _current.get():
        running.steps += steps
        if running.steps > MAX_STEPS:
            raise Undecided(f"the model takes too much work (the limit is {MAX_STEPS:,} steps)")


def arithmetic(first: int, second: int) -> int:
    """The steps of one operation on two fractions with these many bits."""
    return 1 + max(first, second) * min(first, second, 100_000) // 2**21
