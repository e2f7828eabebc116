"""Counts the work of one search or one check, so that no small model or forged witness buys much of it.

The count is the same in every run. A step takes up to a microsecond or two.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from flint import fmpq

from robustcheck.errors import Undecided
from robustcheck.formulas.expression import Expr, Node, walk
from robustcheck.formulas.reals import Evaluation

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
    """Raises Undecided if the job cannot afford them. They are then not counted, so cheaper work may go on."""
    if running := _current.get():
        if running.steps + steps > MAX_STEPS:
            raise Undecided(f"the model takes too much work (the limit is {MAX_STEPS:,} steps)")
        running.steps += steps


def arithmetic(first: int, second: int) -> int:
    """The steps of one operation on two fractions with these many bits."""
    return 1 + max(first, second) * min(first, second, 100_000) // 2**21


def weight(number: Any) -> int:
    """The steps of one operation on a number."""
    return arithmetic(bits := number.height_bits(), bits) if isinstance(number, fmpq) else 1


def extent(*formulas: Expr) -> int:
    """The operands in these formulas, with shared parts counted once. Counting them is work too."""
    spend(count := sum(len(node.args) for node in walk(formulas)))
    return count


class Values(Evaluation):
    """An `Evaluation` that counts its work."""

    def _value(self, node: Node) -> Expr:
        found = super()._value(node)
        spend(len(node.args) * (2 + weight(found)))
        return found
