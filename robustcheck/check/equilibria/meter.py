"""The work and memory of a long proof of completeness, and the deadline of a search that is trying one."""

import math
import time
from collections.abc import Iterable
from contextvars import ContextVar

from robustcheck.errors import Undecided
from robustcheck.formulas.expression import Node
from robustcheck.formulas.work import Work, weight

MAX_HELD = 50_000_000  # entries in memory at one time, each of about 50 bytes
# A search sets this time to give up a proof that it is trying. Issuing and verifying never do.
deadline = ContextVar("deadline", default=math.inf)


class OutOfTime(Exception):
    """A search has passed its deadline."""


def check_deadline() -> None:
    if time.monotonic() > deadline.get():
        raise OutOfTime


class Meter(Work):
    """The work done so far, and the memory in use. The counts are the same on every machine."""

    def __init__(self) -> None:
        super().__init__("the proof")
        self.held = 0
        self._sizes: dict[Node, int] = {}

    def spend(self, steps: int, held: int = 0) -> None:
        super().spend(steps)
        self.held += held
        if self.held > MAX_HELD:
            raise Undecided(f"the proof takes too much memory (the limit is {MAX_HELD:,} entries)")
        check_deadline()

    def size(self, nodes: Iterable[Node]) -> int:
        """The cost of evaluating each of these nodes once."""
        found = 0
        for node in nodes:
            if (size := self._sizes.get(node)) is None:
                numbers = (node.data[0], *node.data[1]) if node.op == "add" else node.args
                size = self._sizes[node] = 1 + 2 * sum(map(weight, numbers))
            found += size
        return found
