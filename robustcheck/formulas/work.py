"""A count of work, so that no small model or forged witness can buy much of it. It is the same on every machine."""

from flint import fmpq

from robustcheck.errors import Undecided

MAX_STEPS = 500_000_000  # A step is the cheapest operation of a task, and this many take a few minutes.


class Work:
    """The steps that one task has taken."""

    def __init__(self, task: str, limit: int | None = None) -> None:
        self.task, self.limit, self.steps = task, limit or MAX_STEPS, 0

    def spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > self.limit:
            raise Undecided(f"{self.task} takes too much work (the limit is {self.limit:,} steps)")


def weight(number: object) -> int:
    """The steps that one operation on a number counts as: more than one if it is a long rational."""
    length = number.height_bits() // 1024 if isinstance(number, fmpq) else 0
    return 1 + length + length**2 // 16
