"""Lamperti's test, for a variable of a box that sits at a bound with a slope of zero.

At the distance r from x*, the lead is ℓ(r) = −∂h/∂r and the drift c(r) = −∂u/∂r. With Λ = lim ℓ(r) c(r) as
r ↓ 0, the lead keeps returning if 2Λ < γσ², and escapes if 2Λ > γσ². See theorems/robust_proposition_4.md.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from flint import fmpq

from robustcheck.check.jobs import job
from robustcheck.check.learning.asymptotics import expand
from robustcheck.check.learning.corners import touching
from robustcheck.check.learning.kernels import Kernel
from robustcheck.check.learning.obstacles import is_lazy, is_restless
from robustcheck.check.learning.rates import pair
from robustcheck.check.learning.standings import Standing
from robustcheck.errors import Undecided
from robustcheck.formulas.expression import ZERO, Expr, Node, substitute, total, variables
from robustcheck.formulas.intervals import INF, NEG_INF, Box, Interval, enclose, holds_on
from robustcheck.formulas.reals import bounds, compare, rounded, sign
from robustcheck.models.documents import Document
from robustcheck.models.games.game import Game, Player
from robustcheck.models.games.polyhedra import inner
from robustcheck.models.learning.dynamics import Dynamics
from robustcheck.models.learning.regularizers import Regularizer, X

CELLS = 400


@job()
def lamperti(dynamics: Dynamics, players: Sequence[Standing]) -> Document | None:
    """The claims of the test for the first variable that it settles, or None.

    It needs gradient noise, a constant step, and leads that add up. One variable can refute convergence.
    To prove it, the variable must be the game's only one, and its lead must return from far below.
    """
    game, setup, kernel = dynamics.game, dynamics.setup, Kernel(dynamics.setup.regularizer)
    if not isinstance(game, Game) or not is_restless(setup):
        return None
    for player, standing in zip(game.players, players, strict=True):
        if player.actions.shape != "box" or not is_lazy(setup, kernel, player.actions):
            continue
        for symbol, side, limit in _limits(player, standing, setup.regularizer):
            claims = _decide(limit, setup.step_size, setup.variance)
            if claims["verdict"] == "refuted" or (
                len(game.variables) == 1 and _returns(dynamics, player, side)
            ):
                stated = [str(limit)] * 2 if limit in (INF, NEG_INF) else pair(bounds(limit))
                return claims | {"player": player.name, "variable": symbol.data, "limit": stated}
    return None


def _limits(player: Player, standing: Standing, regularizer: Regularizer) -> Iterator[tuple[Node, Expr, Any]]:
    """Each variable at a bound whose slope is zero and depends on it alone, its way inwards, and Λ."""
    slacks, action = regularizer.slacks(player.actions), standing.action
    holding = touching(slack.weights for slack in slacks)
    for z in standing.view.cone.rays or ():
        ((k, side),) = z.items()
        symbol, slope = player.variables[k], player.gradient[k]
        if sign(standing.view.gradient[k]) or set(variables(slope)) - {symbol}:
            continue
        (drift,) = substitute([-side * slope], {symbol: action[k] + side * X})
        rates = ((slacks[j], inner(z, slacks[j].weights)) for j in holding(z))
        lead = total(
            -rate * substitute([regularizer.slope], {X: slack.at(action) + rate * X})[0]
            for slack, rate in rates
        )
        yield symbol, side, expand(lead, X).times(expand(drift, X)).limit()


def _decide(limit: Any, step: fmpq | None, variance: fmpq) -> Document:
    """The verdict. An open step is stated only if the verdict depends on it."""
    if limit is INF or limit is NEG_INF or sign(limit) <= 0:
        side, found = int(limit is INF), {}
    else:
        step = step or rounded(bounds(limit).low / variance, up=False, digits=3)
        side, found = compare(2 * limit, step * variance), {"step_size": str(step)}
        if not side:
            raise Undecided("the step size is exactly critical for Lamperti's test")
    return {"verdict": "converges" if side > 0 else "refuted", "probability": str(int(side > 0)), **found}


def _returns(dynamics: Dynamics, player: Player, side: Expr) -> bool:
    """Whether the lead is proved to come back from far below, so that it gets any number of tries."""
    symbol: Node = player.variables[0]
    whole = player.actions.box[symbol]
    drift = -side * player.gradient[0]

    def bounded(cell: Box) -> bool:
        return enclose(player.payoff, cell).bounded and enclose(drift, cell).bounded

    far = whole
    if dynamics.setup.distribution == "gaussian":  # It can cross any bounded stretch in one step.
        limits = list(map(bounds, player.actions.limits[0]))
        sliver = (whole.high - whole.low) / 2**20
        far = (limits[1] if side == 1 else limits[0]).plus(Interval(-sliver, sliver)).meet(whole)
    return holds_on({symbol: whole}, bounded, CELLS) and holds_on(
        {symbol: far}, lambda cell: enclose(drift, cell).low >= ZERO, CELLS
    )
