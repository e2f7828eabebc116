"""One player's margin: m = min { -⟨v, z⟩ : z a feasible move of norm one } (Theorem 1).

The point is robust for the player when m > 0, stationary but not robust when m = 0, and no equilibrium
when m < 0. On a cone with known generators their slopes decide, and a positive m is attained on one of
them, because a norm is convex. `conic` handles the other cones.
"""

from typing import Any

from robustcheck.check.certificate import require
from robustcheck.check.games.conic import conic_margin
from robustcheck.check.games.findings import UNQUALIFIED, Finding, rate
from robustcheck.errors import Undecided
from robustcheck.formulas.expression import MINUS_ONE, ZERO
from robustcheck.formulas.intervals import INF
from robustcheck.formulas.reals import bounds, by_value, sign
from robustcheck.models.games.polyhedra import Vector, inner, scaled
from robustcheck.models.games.tangents import View


def needs_witness(view: View) -> bool:
    return view.cone.rays is None or bool(view.cone.apexes)


def player_margin(view: View, norm: str, witness: Any = None) -> Finding:
    """Decide one player. `witness` is used only where `needs_witness`."""
    try:
        if needs_witness(view):
            return conic_margin(view, norm, witness or {})
        require(witness is None, f"player {view.player} takes no witness: the cone's generators decide")
        return _by_generators(view, norm)
    except Undecided as reason:
        return Finding("undecided", reason=str(reason))


def _by_generators(view: View, norm: str) -> Finding:
    cone, rays = view.cone, view.cone.rays or ()
    moves = [*rays, *cone.lines, *(scaled(line, MINUS_ONE) for line in cone.lines)]
    # If each bend is met strictly by some ray, the sum of the rays meets them all strictly, and then the
    # linearised cone is the tangent cone. Otherwise it may be larger, and only bounds m from below.
    is_exact = all(any(sign(inner(ray, bend.normal)) for ray in rays) for bend in cone.bends)
    by_side: dict[int, list[Vector]] = {-1: [], 0: [], 1: []}
    doubt = None
    for move in moves:
        try:
            by_side[sign(inner(move, view.gradient))].append(move)
        except Undecided as reason:
            doubt = reason
    if doubt and not by_side[1]:
        raise doubt
    if (by_side[0] or by_side[1]) and not is_exact:
        raise Undecided(UNQUALIFIED)
    if by_side[1]:
        return Finding(
            "not-equilibrium", direction=max(by_side[1], key=lambda z: bounds(rate(view, z, norm)).low)
        )
    if by_side[0]:
        return Finding("not-robust", ZERO, ZERO, by_side[0][0])
    if not moves:
        return Finding("robust", INF, INF)
    losses = [-rate(view, move, norm) for move in moves]
    least = min(range(len(moves)), key=lambda k: by_value(losses[k])) if losses[1:] else 0
    return (
        Finding("robust", losses[least], losses[least], moves[least])
        if is_exact
        else Finding("robust", losses[least], INF)
    )
