"""A count of work, so that no small network or forged witness can buy much of it."""

from robustcheck.errors import Undecided

MAX_STEPS = 500_000_000  # A step is about a look at one link, and this many take a few minutes.


class Work:
    """The steps that one task has left."""

    def __init__(self, task: str) -> None:
        self._task, self._left = task, MAX_STEPS

    def spend(self, steps: int) -> None:
        self._left -= steps
        if self._left < 0:
            raise Undecided(f"{self._task} takes too much work (the limit is {MAX_STEPS:,} steps)")
