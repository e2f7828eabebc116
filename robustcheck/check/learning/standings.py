"""Where each player stands at the point: the gradient, the cone, and the verdict of Theorem 1."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from robustcheck.check.games.findings import Finding
from robustcheck.check.games.margin import player_margin
from robustcheck.check.games.point import VERDICTS
from robustcheck.check.spelling import fields
from robustcheck.formulas.expression import Expr
from robustcheck.models.documents import mapping
from robustcheck.models.games.action_sets import ActionSet
from robustcheck.models.games.game import Game, Profile
from robustcheck.models.games.tangents import View, tangent_cone
from robustcheck.models.learning.dynamics import Dynamics


class Standing(NamedTuple):
    actions: ActionSet
    action: Sequence[Expr]
    view: View
    finding: Finding  # in the 2-norm


def standings(dynamics: Dynamics, profile: Profile, witness: Any) -> list[Standing]:
    """`witness` is that of a point certificate in the 2-norm, without a deviation."""
    cones = mapping(fields(witness, "witness.point", (), ("cones",)).get("cones", {}), "witness.point.cones")
    game, found = dynamics.game, []
    for i, view in enumerate(game.views(profile)):
        actions, finding = dynamics.sets[i], player_margin(view, "2", cones.get(view.player))
        if not isinstance(game, Game):  # Its own view keeps the best rival only.
            view = view._replace(
                gradient=game.action_values(i, profile), cone=tangent_cone(actions, profile[i])
            )
        found.append(Standing(actions, profile[i], view, finding))
    return found


def decisive(players: Sequence[Standing]) -> Finding:
    """The finding that gives the point its verdict."""
    return min((player.finding for player in players), key=lambda finding: VERDICTS.index(finding.verdict))
