"""Nearby games in which a given point fares worse."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from robustcheck.formulas.expression import Expr, apply, total
from robustcheck.formulas.printing import exact_text
from robustcheck.formulas.reals import bounds
from robustcheck.models.games.game import Game, Profile
from robustcheck.models.games.polyhedra import Vector
from robustcheck.models.loading import from_document


def tilted(game: Any, profile: Profile, player: int, y: Vector) -> Any:
    """The game in which one player also receives ⟨y, x - x*⟩, as in (B.4) and (9).

    A finite game stays finite: y, rounded towards zero if irrational, is added to the actions' payoffs.
    """
    if game.kind == "game":
        return _with_bonus(game, profile, player, _offset(game, profile, player, y))
    from robustcheck.models.games.finite import rationals

    array = rationals(game.payoffs[player])
    for k, value in y.items():
        array.swapaxes(0, player)[k] += min(bounds(value), key=abs)
    payoffs = [array if i == player else own for i, own in enumerate(game.payoffs)]
    return replace(game, payoffs=payoffs, point=[list(map(exact_text, mix)) for mix in profile])


def dented(game: Game, profile: Profile, player: int, gradient: Sequence[Expr], size: Expr) -> Game:
    """The game (5): no payoff moves by more than `size`, yet the player's gradient at x* is reversed."""
    loss = _offset(game, profile, player, dict(enumerate(gradient)))
    return _with_bonus(game, profile, player, -size * apply("exp", 2 * loss / size))


def _offset(game: Game, profile: Profile, player: int, y: Vector) -> Expr:
    return total(value * (game.players[player].variables[k] - profile[player][k]) for k, value in y.items())


def _with_bonus(game: Game, profile: Profile, player: int, bonus: Expr) -> Any:
    name, changes = game.player_names[player], dict(game.source.get("perturbation", {}))
    changes[name] = f"{changes[name]} + ({exact_text(bonus)})" if name in changes else exact_text(bonus)
    point = {
        variable: exact_text(value)
        for names, action in zip(game.variable_names, profile, strict=True)
        for variable, value in zip(names, action, strict=True)
    }
    return from_document(game.source | {"perturbation": changes, "point": point})
