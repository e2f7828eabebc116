"""The nearby game that a verdict speaks of."""

from collections.abc import Mapping
from typing import Any

from flint import fmpq

from robustcheck.api.load import load_game, point_of
from robustcheck.api.quiet import quiet_floats
from robustcheck.check.certificate import NOTE, Certificate
from robustcheck.errors import InputError, Undecided
from robustcheck.formulas.reals import sign
from robustcheck.models.documents import choice, number, plain
from robustcheck.models.games.norms import aligned, read_norm
from robustcheck.models.games.polyhedra import inner, scaled
from robustcheck.search.games.perturbations import dented, tilted
from robustcheck.search.games.point import certify_point


@quiet_floats()
def perturb(
    model: Any,
    size: Any,
    *,
    metric: str = "gradient",
    at: Any = None,
    norm: Any = 2,
    parameters: Mapping[str, Any] | None = None,
) -> Any:
    """A game within `size` of this one, bent against the point as far as that size allows.

    `model` is a game, or the result of certifying a point. In the "gradient" metric (13), the binding
    player's payoff is tilted along the binding move: the point stops being an equilibrium exactly when
    `size` exceeds the margin. In the "payoff" metric (4) any size ends any equilibrium (Proposition 1).
    """
    amount, metric = number(plain(size), "size"), choice(metric, "metric", ("gradient", "payoff"))
    if sign(amount) <= 0:
        raise InputError("size: expected a positive number")
    if not (isinstance(model, Certificate) and model.kind == "point" and at is None and not parameters):
        model = certify_point(load_game(model, parameters), point_of(model, at), read_norm(norm))
    game, claims, norm = model.model, model.claims, model.question["norm"]
    if claims["verdict"] == "undecided":
        raise Undecided(claims[NOTE])
    if claims["binding"] is None:
        raise InputError("no feasible move is known at this point, so there is nothing to perturb")
    profile, player = (
        game.read_point(model.question["point"]),
        game.player_names.index(claims["binding"]["player"]),
    )
    names = game.variable_names[player]
    move = {names.index(name): number(x, "direction") for name, x in claims["binding"]["direction"].items()}
    if metric == "gradient":
        return tilted(game, profile, player, scaled(aligned(move, norm), amount))
    if claims["verdict"] == "not-equilibrium":
        raise InputError("the point is no equilibrium even without a perturbation")
    game = game.as_formulas()
    view = list(game.views(profile))[player]
    if sign(inner(move, view.gradient)) < 0:
        return dented(game, profile, player, [view.gradient[k] for k in range(len(names))], amount)
    diameter = sum((side.high - side.low for side in game.players[player].actions.box.values()), fmpq(0))
    return tilted(game, profile, player, scaled(aligned(move, "1"), amount / diameter))
