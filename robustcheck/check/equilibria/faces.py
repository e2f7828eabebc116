"""The equations that hold at an equilibrium inside one face of the action sets.

With multipliers λ for the active curved constraints g <= 0, they are ⟨v − Σ λ∇g, z⟩ = 0 for each line z of
the linear constraints' face, and g = 0.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from robustcheck.check.equilibria.field import Field, Weights, field_of
from robustcheck.errors import Undecided
from robustcheck.formulas.derivative import gradient
from robustcheck.formulas.expression import ONE, Expr, Node, variable
from robustcheck.models.games.game import Game, Player, Profile
from robustcheck.models.games.tangents import tangent_cone

Multipliers = Mapping[tuple[int, int], Expr]  # by the places of a player and of one of its `curved_functions`


@dataclass(frozen=True)
class Side:
    """One player's part of a face. `curves` holds the active curved constraints, by multiplier."""

    lines: Sequence[Weights]
    rays: Sequence[Weights]
    curves: dict[Node, Expr]


@dataclass(frozen=True)
class Face:
    """The equations are ⟨field, move⟩ = 0 for each of `moves`, which are also the unknowns' directions."""

    field: Field
    centre: dict[Node, Expr]
    sides: Sequence[Side]
    moves: Sequence[Weights]


def multiplier(player: int, constraint: int) -> Node:
    return variable(f"multiplier {player} {constraint}")


def lagrangian(game: Game, constraints: Sequence[Mapping[Node, Expr]]) -> Field:
    """The field (v − Σ λ∇g, g), given each player's constraints g by multiplier."""
    v = field_of(game)
    if not any(constraints):
        return v
    symbols, functions = list(v.symbols), list(v.functions)
    for player, own in zip(game.players, constraints, strict=True):
        for weight, function in own.items():
            for symbol, slope in zip(player.variables, gradient(function, player.variables), strict=True):
                functions[v.place[symbol]] -= weight * slope
            symbols.append(weight)
            functions.append(function)
    return Field(symbols, functions, v.sums)


def face_of(game: Game, profile: Profile, multipliers: Multipliers) -> Face:
    """The smallest face of the linear constraints that holds a profile which meets them."""
    centre = dict(zip(game.variables, (x for action in profile for x in action), strict=True))
    sides = [_side(player, action) for player, action in zip(game.players, profile, strict=True)]
    moves = [line for side in sides for line in side.lines]
    for (i, k), value in multipliers.items():
        sides[i].curves[symbol := multiplier(i, k)] = game.players[i].actions.curved_functions[k][0]
        centre[symbol] = value
        moves.append({symbol: ONE})
    return Face(lagrangian(game, [side.curves for side in sides]), centre, sides, moves)


def _side(player: Player, action: Sequence[Expr]) -> Side:
    actions = player.actions
    if actions.shape == "curved":
        actions = replace(actions, shape="polytope", cones=(), curves=())
    cone, symbols = tangent_cone(actions, action), player.variables
    moves: list[Any] = [{symbols[k]: a for k, a in z.items()} for z in (*cone.lines, *(cone.rays or ()))]
    if cone.rays is None or any(isinstance(a, Node) for move in moves for a in move.values()):
        raise Undecided(f"the face of player {player.name} has no short list of rational edges")
    return Side(moves[: len(cone.lines)], moves[len(cone.lines) :], {})
