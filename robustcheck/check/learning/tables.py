"""Lower bounds on the payoff gaps of a finite game, near a pure profile."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from flint import fmpq

from robustcheck.check.learning.corners import Corner
from robustcheck.formulas.expression import ONE
from robustcheck.formulas.reals import sign
from robustcheck.models.games.finite import exact, rationals

MOST_EXACT = 2_500  # payoffs per player


def _summary(array: np.ndarray, chosen: int) -> tuple[np.ndarray, ...]:
    """Over the last axis: the chosen entry, the sum of the others' shortfalls from it, and the least."""
    own = array[..., chosen]
    return own, np.minimum(array - own[..., None], 0).sum(axis=-1), array.min(axis=-1)


def _least(summary: Sequence[np.ndarray], cap: fmpq) -> np.ndarray:
    """A lower bound on the mean under any mixture that gives each other action at most `cap`."""
    own, shortfall, least = summary
    return np.maximum(own + shortfall * cap, least)


def _whole(array: np.ndarray, largest: fmpq) -> tuple[np.ndarray, fmpq, int]:
    """The payoffs in a unit, and the most by which a difference of two is then too large.

    A large array is rounded down to 40 bits. The result depends on its values, not on how they are stored.
    """
    if array.size <= MOST_EXACT or max(array.shape) >= 2**18:
        return rationals(array), ONE, 0
    shift = 40 - largest.p.bit_length() + largest.q.bit_length()
    unit = fmpq(2) ** -shift
    floors, unsure = np.zeros(array.shape, dtype=np.int64), np.ones(array.shape, dtype=bool)
    if (array.dtype == np.float64 or array.dtype.kind in "iu") and abs(shift) < 500:
        scaled = np.ldexp(array.astype(np.float64), shift)  # within 2^-11 of the exact value
        floors, unsure = np.floor(scaled).astype(np.int64), np.abs(scaled - np.rint(scaled)) < 2**-9
    places: Any
    values, places = array[unsure], slice(None)
    if array.dtype != object:
        values, places = np.unique(values, return_inverse=True)
    floors[unsure] = np.array([int((x / unit).floor()) for x in rationals(values)], dtype=np.int64)[places]
    return floors, unit, 1


class Tables:
    def __init__(self, game: Any, corners: Sequence[Corner]) -> None:
        self.chosen = [next(k for k, p in enumerate(corner.action) if sign(p)) for corner in corners]
        self.largest = [max(exact(array.max()), -exact(array.min())) for array in game.payoffs]
        self.summaries = []  # The first mean is over the whole array, so its parts are kept.
        for i, array in enumerate(game.payoffs):
            values, unit, error = _whole(array, self.largest[i])
            values = np.moveaxis(values, i, 0)
            gaps = values[self.chosen[i]] - np.delete(values, self.chosen[i], axis=0) - error
            others = [j for j in range(len(corners)) if j != i]
            parts = _summary(gaps, self.chosen[others[-1]]) if others else (gaps,)
            self.summaries.append((others, [rationals(part) * unit for part in parts]))

    def drifts(self, caps: Sequence[fmpq]) -> list[fmpq]:
        """For each player and unused action, the least gap while player j gives no unused action over caps[j]."""
        found = []
        for others, summary in self.summaries:
            gaps = _least(summary, caps[others[-1]]) if others else summary[0]
            for j in reversed(others[:-1]):
                gaps = _least(_summary(gaps, self.chosen[j]), caps[j])
            found += gaps.tolist()
        return found
