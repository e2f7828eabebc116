"""A continuous game: players with action sets and payoff formulas."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

from robustcheck.errors import InputError, located, unknown
from robustcheck.formulas.derivative import gradient
from robustcheck.formulas.expression import Expr, Node, is_constant
from robustcheck.formulas.reals import Evaluation
from robustcheck.formulas.scope import Scope
from robustcheck.models.documents import Document, Stated, assignments, look_up, mapping, plain
from robustcheck.models.games.action_sets import ActionSet
from robustcheck.models.games.smoothness import gradient_at
from robustcheck.models.games.tangents import View, tangent_cone

Profile = Sequence[Sequence[Expr]]  # each player's action, as exact numbers


def spread(target: Any, value: Any, hint: str = "") -> Iterator[tuple[Node, Expr]]:
    """Pair a variable, or a table of them, with its values: a list gives one each, and one value serves all.

    `hint` replaces the message about a list of the wrong length.
    """
    if isinstance(target, Node):
        if isinstance(value, list | dict):
            raise InputError(f"{target.data} needs one number")
        yield target, value
    elif isinstance(value, list) and len(value) != len(target):
        raise InputError(hint or f"expected {len(target)} values, not {len(value)}")
    else:
        for k, index in enumerate(sorted(target)):
            yield from spread(target[index], value[k] if isinstance(value, list) else value, hint)


@dataclass(frozen=True, eq=False)
class Player:
    """`payoff` is maximised: a cost has been negated."""

    name: str
    actions: ActionSet
    payoff: Expr

    @property
    def variables(self) -> Sequence[Node]:
        return self.actions.variables

    @cached_property
    def gradient(self) -> list[Expr]:
        """v_i, the payoff's gradient in the player's own variables."""
        return gradient(self.payoff, self.variables)

    def own_payoff(self, value: Evaluation) -> Expr:
        """The payoff as a function of the player's own variables, with the others' at a point."""
        return value.restricted(self.payoff, self.variables)


@dataclass(frozen=True, eq=False)
class Game(Stated):
    """A game as `reader.from_document` builds it. `point` is the file's [point] table, if it has one.

    `FiniteGame` offers the same `player_names`, `variable_names`, `read_point`, `views` and `as_formulas`.
    """

    kind: ClassVar[str] = "game"
    title: str
    players: Sequence[Player]
    point: Document | None
    scope: Scope
    source: Document

    def as_formulas(self) -> "Game":
        return self

    @cached_property
    def variables(self) -> list[Node]:
        return [symbol for player in self.players for symbol in player.variables]

    @cached_property
    def player_names(self) -> list[str]:
        return [player.name for player in self.players]

    @cached_property
    def variable_names(self) -> list[list[str]]:
        return [[symbol.data for symbol in player.variables] for player in self.players]

    def read_point(self, point: Any = None) -> Profile:
        """A feasible profile from "x=1,q=[2,3]" or a mapping. The model's own point fills in what is left out."""
        values: dict[Node, Expr] = {}
        if point is None and self.point is None:
            raise InputError("the game has no [point]; give one, as in --at x=1,y=1/2")
        with located("point"):
            if isinstance(point, str):
                point = assignments(point, "--at")
            if point is not None:
                values = self._assigned(mapping(plain(point), "a point gives each variable's value"))
            if self.point is not None and len(values) < len(self.variables):
                values = self._assigned(self.point) | values
            if missing := [symbol.data for symbol in self.variables if symbol not in values]:
                raise InputError(
                    f"no value is given for {', '.join(missing[:5])}{', …' * (len(missing) > 5)}"
                )
        profile = [[values[symbol] for symbol in player.variables] for player in self.players]
        for player, action in zip(self.players, profile, strict=True):
            with located(f"player {player.name}"):
                player.actions.require_member(action)
        return profile

    def _assigned(self, table: Mapping[str, Any]) -> dict[Node, Expr]:
        values: dict[Node, Expr] = {}
        exact, by_name = Evaluation({}), {symbol.data: symbol for symbol in self.variables}

        for key in sorted(table, key=lambda key: key.count("[")):  # q[2] overrides q.
            if (target := by_name.get(key)) is None and (target := look_up(self.scope, key)) is None:
                raise unknown("variable", key, [*self.scope.values, *list(by_name)[:1000]])
            with located(key):
                for symbol, value in spread(target, self.scope.compile(table[key])({})):
                    if not is_constant(value):
                        raise InputError(f"{symbol.data} needs one number")
                    values[symbol] = exact(value)
        return values

    def evaluation(self, profile: Profile) -> Evaluation:
        return Evaluation(dict(zip(self.variables, (x for action in profile for x in action), strict=True)))

    def views(self, profile: Profile, value: Evaluation | None = None) -> Iterator[View]:
        """Each player's gradient and cone. Raises InputError where a payoff is undefined or not smooth."""
        value = value or self.evaluation(profile)
        for player, names, action in zip(self.players, self.variable_names, profile, strict=True):
            with located(f"player {player.name}"):
                slopes = gradient_at(player.payoff, player.gradient, value, self.action_sets)
            yield View(player.name, names, slopes, tangent_cone(player.actions, action))

    @cached_property
    def action_sets(self) -> dict[Node, ActionSet]:
        """The set to which each variable belongs."""
        return {symbol: player.actions for player in self.players for symbol in player.variables}
