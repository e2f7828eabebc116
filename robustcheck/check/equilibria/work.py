"""Counts the work of a long proof, so that no model or certificate can ask for hours of it."""

import math
import time
from collections.abc import Iterable
from contextvars import ContextVar

from flint import fmpq

from robustcheck.errors import Undecided
from robustcheck.formulas.expression import Node

MAX_WORK = 400_000_000  # operations on short numbers, each under a microsecond
MAX_HELD = 50_000_000  # entries in memory at one time, each of about 50 bytes
# A search sets this time to give up a proof that it is trying. Issuing and verifying never do.
deadline = ContextVar("deadline", default=math.inf)


class OutOfTime(Exception):
    """A search has passed its deadline."""


def check_deadline() -> None:
    if time.monotonic() > deadline.get():
        raise OutOfTime


def weight(numbers: Iterable[object]) -> int:
    """The cost of one operation on each number, which grows with the length of a rational."""
    lengths = (x.height_bits() // 512 if isinstance(x, fmpq) else 0 for x in numbers)
    return sum(1 + length + length**2 // 64 for length in lengths)


class Meter:
    """The work done so far, and the memory in use. The counts are the same on every machine."""

    def __init__(self) -> None:
        self.work = self.held = 0
        self._sizes: dict[Node, int] = {}

    def spend(self, work: int, held: int = 0) -> None:
        self.work, self.held = self.work + work, self.held + held
        if self.work > MAX_WORK or self.held > MAX_HELD:
            raise Undecided("the proof takes more work than the limit allows")
        check_deadline()

    def size(self, nodes: Iterable[Node]) -> int:
        """The cost of evaluating each of these nodes once."""
        found = 0
        for node in nodes:
            if (size := self._sizes.get(node)) is None:
                numbers = (node.data[0], *node.data[1]) if node.op == "add" else node.args
                size = self._sizes[node] = 1 + 2 * weight(numbers)
            found += size
        return found
