"""Players who choose among routes: share[i][k] is the weight that player i puts on its route k."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from robustcheck.formulas.derivative import gradient
from robustcheck.formulas.expression import ONE, ZERO, Expr, Node, total
from robustcheck.formulas.reals import Evaluation, dot
from robustcheck.formulas.scope import Scope
from robustcheck.models.games.action_sets import action_set
from robustcheck.models.games.constraints import Comparison
from robustcheck.models.games.game import Player
from robustcheck.models.networks.graph import Route

SHARE = "share"
Choices = Sequence[Sequence[Route]]  # each player's routes


@dataclass(frozen=True, eq=False)
class RoutePlayer(Player):
    """Its payoff is Σ share × value + change, where the routes' `values` do not depend on its own shares.

    So nothing needs to look through the values' long formulas for those shares.
    """

    values: Sequence[Expr]
    change: Expr

    @cached_property
    def gradient(self) -> list[Expr]:
        return [a + b for a, b in zip(self.values, gradient(self.change, self.variables), strict=True)]

    def own_payoff(self, value: Evaluation) -> Expr:
        return super().own_payoff(value) if self.change else dot(self.variables, map(value, self.values))


def declare_shares(scope: Scope, choices: Choices) -> list[list[Node]]:
    return [scope.declare(f"{SHARE}[{i}][k] for k in range({len(own)})")({}) for i, own in enumerate(choices)]


def route_player(
    name: str, shares: Sequence[Node], values: Sequence[Expr], change: Expr = ZERO
) -> RoutePlayer:
    comparisons = [Comparison(share, ">=", ZERO, f"{share.data} >= 0") for share in shares]
    comparisons.append(Comparison(total(shares), "==", ONE, "the shares of the routes sum to 1"))
    return RoutePlayer(name, action_set(shares, comparisons), dot(shares, values) + change, values, change)


def link_users(choices: Choices, shares: Sequence[Sequence[Node]]) -> dict[int, dict[int, Expr]]:
    """For each link on some route: the share of each player that takes it."""
    found: dict[int, dict[int, list[Node]]] = {}
    for player, (routes, own) in enumerate(zip(choices, shares, strict=True)):
        for route, share in zip(routes, own, strict=True):
            for link in route:
                found.setdefault(link, {}).setdefault(player, []).append(share)
    return {link: {player: total(own) for player, own in users.items()} for link, users in found.items()}
