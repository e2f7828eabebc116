"""The games of a family at given parameter values, without reading or differentiating them again."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

from robustcheck.errors import InputError, located
from robustcheck.formulas.expression import Expr, Node, substitute, variables, walk
from robustcheck.formulas.reals import Evaluation
from robustcheck.models.games.action_sets import ActionSet, action_set
from robustcheck.models.games.game import Game, Player, Profile
from robustcheck.models.parametric.family import Family


class Instances:
    """Raises InputError if a symbol shapes the game, so that each value needs a reading of its own.

    A game made here has no point, and its `document` is the family's: it is not for a stored certificate.
    """

    def __init__(self, family: Family, points: Sequence[Mapping[str, Any]]) -> None:
        self.family, players = family, family.players
        sides = [[side for c in player.comparisons for side in (c.left, c.right)] for player in players]
        self._formulas = [player.payoff for player in players] + [v for own in family.gradients for v in own]
        self._formulas += family.guards + family.list_guards
        if family.count is not None or any(map(self._is_power, walk(chain(self._formulas, *sides)))):
            raise InputError("a parameter is a number of players or an exponent")
        self._point = family.read_point(*points) if points else None
        self._shaping = [[s for s in variables(*own) if s in family.values] for own in sides]
        self._actions = lru_cache(maxsize=max(4096, 2 * len(players)))(self._action_set)

    def _is_power(self, node: Node) -> bool:
        """x^p with a symbol p is held as exp(p log x), which is undefined at 0 whatever p becomes."""
        inside = walk(node.args) if node.op == "exp" else []
        return any(part.op == "log" for part in inside) and any(part in self.family.values for part in inside)

    def _action_set(self, number: int, values: tuple[Expr, ...]) -> ActionSet:
        player, given = self.family.players[number], dict(zip(self._shaping[number], values, strict=True))
        comparisons = []
        with located(f"player {player.name}"):
            for comparison in player.comparisons:
                left, right = substitute((comparison.left, comparison.right), given)
                comparisons.append(comparison._replace(left=left, right=right))
            return action_set(player.variables, comparisons)

    def at(self, values: Mapping[Node, Expr]) -> tuple[Game, Profile | None]:
        """The game, and the point in it, which is checked to be feasible."""
        family, players = self.family, []
        formulas = substitute(self._formulas, values)
        slopes = iter(formulas[len(family.players) :])
        for k, statement in enumerate(family.players):
            actions = self._actions(k, tuple(values[symbol] for symbol in self._shaping[k]))
            players.append(player := Player(statement.name, actions, formulas[k]))
            vars(player)["gradient"] = [
                next(slopes) for _ in statement.variables
            ]  # Fills the cached property.
        game = Game("", players, None, family.scope, family.document)
        if self._point is None:
            return game, None
        exact = Evaluation(values)
        profile = [[exact(self._point[symbol]) for symbol in player.variables] for player in players]
        for player, action in zip(players, profile, strict=True):
            with located(f"player {player.name}"):
                player.actions.require_member(action)
        return game, profile
