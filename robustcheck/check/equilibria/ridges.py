"""Kinks that could hold a robust equilibrium away from the vertices, as -|x| does at 0 on [-1, 1].

Theorem 1 puts robust equilibria at vertices only where payoffs are differentiable. A kink does no harm if
it keeps to one branch on the action sets, if a power above one smooths it, or if it bends every payoff
upwards: the payoff is then the largest of smooth ones, and a sharp peak is one of each of them.

The root of an affine function vanishes on whole faces of a polytope, and is smooth along them. A curved set
touches its zero plane to second order, so there a square root is a kink: −√(x + 1) peaks on the unit disc.
"""

from contextlib import suppress

from robustcheck.check.equilibria.field import game_box, once_per_game
from robustcheck.errors import DomainError
from robustcheck.formulas.curvature import CELLS, affordable, without_idle_kinks
from robustcheck.formulas.derivative import derivative
from robustcheck.formulas.expression import HALF, Node, is_affine, substitute, variable, variables, walk
from robustcheck.formulas.intervals import Box, Ranges, holds_on
from robustcheck.models.games.game import Game

MAX_WORK = 2_000_000  # nodes of all payoffs, times the kinks examined
_KINK = variable("the kink")  # No user's name has a space.


@once_per_game
def may_have_ridge(game: Game) -> bool:
    """False only if it is proved that no kink or cusp can hold a player firm away from a vertex."""
    payoffs = [player.payoff for player in game.players]
    if not any(isinstance(payoff, Node) and (payoff.kinked or payoff.partial) for payoff in payoffs):
        return False
    nodes = walk(payoffs)
    used = [payoff for payoff in payoffs if isinstance(payoff, Node)]
    used += [child for node in nodes for child in node.children if not _is_smoothed(child, node)]
    kinks = [node for node in dict.fromkeys(used) if _is_kink(node, game)]
    slopes = walk(slope for player in game.players for slope in player.gradient) if kinks else []
    if not any(node.op == "step" or (node.op == "pow" and node.data < 0) for node in slopes):
        return False  # No kink is in a player's own action.
    box = game_box(game)
    ranges, work = Ranges(box, edges=True), 0
    for kink in kinks:
        with suppress(DomainError):
            if kink.op == "pow" and ranges(kink.args[0]).low > 0:
                continue
            if (work := work + len(nodes)) <= MAX_WORK and _is_harmless(kink, game, box):
                continue
        return True
    return False


def _is_kink(node: Node, game: Game) -> bool:
    if node.constant or node.op != "pow":
        return not node.constant and node.op in ("abs", "max", "min")
    if is_affine(node.args[0]):
        return 0 < node.data <= HALF and _may_vanish_on_a_curve(node.args[0], game)
    return 0 < node.data < 1


def _may_vanish_on_a_curve(base: Node, game: Game) -> bool:
    owners = dict.fromkeys(game.action_sets[symbol] for symbol in variables(base))
    if all(actions.shape != "curved" for actions in owners):
        return False

    def is_clear(cell: Box) -> bool:
        return Ranges(cell)(base).low > 0 or any(actions.misses(cell) for actions in owners)

    box = {symbol: side for actions in owners for symbol, side in actions.box.items()}
    return not holds_on(box, is_clear, affordable(CELLS, base, *box))


def _is_smoothed(kink: Node, parent: Node) -> bool:
    vanishes = kink.op == "abs" or (kink.op in ("max", "min") and len(kink.args) == 2 and kink.args[1] == 0)
    return vanishes and parent.op == "pow" and parent.data > 1


def _is_harmless(kink: Node, game: Game, box: Box) -> bool:
    settled = without_idle_kinks(kink, box)
    if kink.op != "pow" and not (isinstance(settled, Node) and settled.op == kink.op):
        return True
    ranges = Ranges({**box, _KINK: Ranges(box, edges=True)(kink)}, edges=True)
    way = -1 if kink.op == "min" else 1
    payoffs = substitute([player.payoff for player in game.players], {kink: _KINK})
    return all(ranges(derivative(payoff, _KINK) * way).low >= 0 for payoff in payoffs)
