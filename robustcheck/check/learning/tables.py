"""Lower bounds on the payoff gaps of a finite game, near a pure profile."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from flint import fmpq

from robustcheck.check.learning.corners import Corner
from robustcheck.formulas.reals import sign
from robustcheck.models.games.finite import exact, rationals


def _summary(array: np.ndarray, chosen: int) -> tuple[np.ndarray, ...]:
    """Over the last axis: the chosen entry, the sum of the others' shortfalls from it, and the least."""
    own = array[..., chosen]
    return own, np.minimum(array - own[..., None], 0).sum(axis=-1), array.min(axis=-1)


def _least(summary: Sequence[np.ndarray], cap: fmpq) -> np.ndarray:
    """A lower bound on the mean under any mixture that gives each other action at most `cap`."""
    own, shortfall, least = summary
    return np.maximum(own + shortfall * cap, least)


class Tables:
    def __init__(self, game: Any, corners: Sequence[Corner]) -> None:
        self.chosen = [next(k for k, p in enumerate(corner.action) if sign(p)) for corner in corners]
        self.largest = [max(exact(array.max()), -exact(array.min())) for array in game.payoffs]
        self.summaries = []  # The first mean is over the whole array, so its parts are kept.
        for i, array in enumerate(game.payoffs):
            small = array.dtype.kind in "iu" and self.largest[i] * array.size < 2**60
            values = np.moveaxis(array.astype(np.int64) if small else rationals(array), i, 0)
            gaps = values[self.chosen[i]] - np.delete(values, self.chosen[i], axis=0)
            others = [j for j in range(len(corners)) if j != i]
            parts = _summary(gaps, self.chosen[others[-1]]) if others else (gaps,)
            self.summaries.append((others, [rationals(part) for part in parts]))

    def drifts(self, caps: Sequence[fmpq]) -> list[fmpq]:
        """For each player and unused action, the least gap while player j gives no unused action over caps[j]."""
        found = []
        for others, summary in self.summaries:
            gaps = _least(summary, caps[others[-1]]) if others else summary[0]
            for j in reversed(others[:-1]):
                gaps = _least(_summary(gaps, self.chosen[j]), caps[j])
            found += gaps.tolist()
        return found
