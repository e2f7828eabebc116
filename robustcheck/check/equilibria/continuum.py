"""A connected union of polytopes, every point of which is an equilibrium.

If v is affine on a polytope, each corner a is stationary, and ⟨v(a), mean of the corners − a⟩ = 0, then every
point of the polytope is stationary; see theorems/listing_equilibria.md.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from flint import fmpq

from robustcheck.check.certificate import require
from robustcheck.check.equilibria.field import field_of, formulas_of, slopes_at
from robustcheck.check.games.margin import player_margin
from robustcheck.check.games.point import located_at
from robustcheck.formulas.curvature import CELLS, affordable, is_defined
from robustcheck.formulas.expression import (
    ZERO,
    Expr,
    Node,
    is_affine,
    linear,
    substitute,
    total,
    variable,
    walk,
)
from robustcheck.formulas.intervals import Box, Interval, Ranges, holds_on
from robustcheck.formulas.matrices import pivot_of, to_flint
from robustcheck.formulas.polynomial import expand
from robustcheck.formulas.reals import dot, sign
from robustcheck.models.documents import Document
from robustcheck.models.games.game import Game, Profile
from robustcheck.models.games.smoothness import is_nonnegative_around

MAX_CORNERS = 2_000  # over all pieces


def flat(profile: Profile) -> list[Any]:
    return [x for action in profile for x in action]


def mean(piece: Sequence[Profile]) -> Profile:
    return [[total(xs) / len(piece) for xs in zip(*own, strict=True)] for own in zip(*piece, strict=True)]


def assess_continuum(game: Any, pieces: Sequence[Sequence[Profile]]) -> Document:
    """The claim `continuum`, from the feasible corners of each piece."""
    require(sum(map(len, pieces)) <= MAX_CORNERS, "a continuum has too many corners")
    reached: set[str] = set()
    dimensions = []
    for piece in pieces:
        keys = {str(corner) for corner in piece}
        dimensions.append(_dimension(formulas_of(game), piece))
        require(not reached or reached & keys, "a piece of a continuum shares no corner with an earlier one")
        reached |= keys
    corners = [[located_at(game, corner)["point"] for corner in piece] for piece in pieces]
    return {"dimension": max(dimensions), "pieces": corners}


def _dimension(game: Game, piece: Sequence[Profile]) -> int:
    """The dimension of one piece, after the proof that it consists of equilibria."""
    corners, middle = list(map(flat, piece)), flat(mean(piece))
    require(all(isinstance(x, fmpq) for x in flat(corners)), "the corners of a continuum must be rational")
    for profile, corner in zip(piece, corners, strict=True):
        verdicts = {player_margin(view, "inf").verdict for view in game.views(profile)}
        require(verdicts <= {"robust", "not-robust"}, "a corner of a continuum is not an equilibrium")
        slopes = map(game.evaluation(profile), flat([player.gradient for player in game.players]))
        gain = dot(slopes, (m - x for m, x in zip(middle, corner, strict=True)))
        require(not sign(gain), "a player loses by moving within a continuum")
    echelon, rank = to_flint([[x - m for x, m in zip(c, middle, strict=True)] for c in corners]).rref()
    require(rank, "a piece of a continuum is a single point")
    if field_of(game).affine is None or any(
        isinstance(p.payoff, Node) and p.payoff.partial for p in game.players
    ):
        _require_affine(game, echelon.tolist()[:rank], corners)
    return rank


def _require_affine(game: Game, basis: Sequence[Sequence[fmpq]], corners: Sequence[Sequence[fmpq]]) -> None:
    """On the piece's span, with the pivots of `basis` as coordinates, v is affine and the payoffs are defined."""
    pivots = list(map(pivot_of, basis))
    steps = [variable(f"step {k}") for k in pivots]
    moved: dict[Node, Expr] = {
        symbol: linear(((row[j], t) for row, t in zip(basis, steps, strict=True)), corners[0][j])
        for j, symbol in enumerate(game.variables)
    }
    slopes = slopes_at(flat([player.gradient for player in game.players]), moved)
    smooth = not any(isinstance(slope, Node) and slope.kinked for slope in slopes)
    require(
        smooth and all(expand(s, 1) is not None for s in slopes), "v is not affine on a piece of a continuum"
    )
    reach = [[corner[k] - corners[0][k] for corner in corners] for k in pivots]
    box = {t: Interval(min(ZERO, *ends), max(ends)) for t, ends in zip(steps, reach, strict=True)}
    payoffs = substitute([player.payoff for player in game.players], moved)
    require(all(is_defined(payoff, box) for payoff in payoffs), "a payoff may be undefined on a continuum")
    require(_has_room(game, moved, box), "a payoff may be undefined next to a continuum")


def _has_room(game: Game, moved: Mapping[Node, Expr], box: Box) -> bool:
    """Whether payoffs that are defined on a piece are defined next to it: no root's base turns negative there.

    An affine base that vanishes on the piece vanishes at a corner, and the corners have been checked.
    """
    nodes = walk(player.payoff for player in game.players)
    roots = (node for node in nodes if node.op == "pow" and node.data > 0 and node.data.q != 1)
    bases = list(dict.fromkeys(root.args[0] for root in roots if not is_affine(root.args[0])))
    on_piece = substitute(bases, moved)

    def test(cell: Box) -> bool:
        ranges = Ranges(cell)
        return all(
            ranges(restricted).low > 0
            or is_nonnegative_around(base, lambda symbol: ranges(moved[symbol]), game.action_sets)
            for base, restricted in zip(bases, on_piece, strict=True)
        )

    return holds_on(box, test, affordable(CELLS, *bases))
