"""The true equilibrium beside a rounded point."""

from contextlib import suppress
from math import prod
from typing import Any

from robustcheck.check.equilibria.field import formulas_of
from robustcheck.formulas.reals import to_float
from robustcheck.models.documents import Document
from robustcheck.models.games.game import Profile

MAX_VARIABLES, MAX_PAYOFFS = 1_000, 1_000
REACH = 0.051  # of a coordinate's size, or of 1: what rounding to one decimal place can do


def propose_nearby(game: Any, profile: Profile, norm: str) -> Document | None:
    """A witness that `derive_entry` accepts, for an equilibrium that the profile could be a rounding of."""
    size = sum(map(len, profile))
    if size > MAX_VARIABLES or (game.kind == "finite" and prod(game.shape) > MAX_PAYOFFS):
        return None
    import numpy as np

    from robustcheck.search.equilibria.newton import Problem
    from robustcheck.search.equilibria.polish import FAILURES, prove

    with suppress(*FAILURES):
        problem = Problem(formulas_of(game))
        x = np.array([to_float(value) for action in profile for value in action])
        z = problem.solve(problem.fitted(x)[None], iterations=20)
        reach = REACH * np.minimum(np.maximum(np.abs(x), 1), problem.width)
        if problem.solved(z)[0] and (np.abs(z[0, :size] - x) <= reach).all():
            found = prove(game, problem, z[0], norm)
            return found and found.witness
    return None
