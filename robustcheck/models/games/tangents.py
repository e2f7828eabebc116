"""The cone of feasible moves at a point of an action set."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from robustcheck.errors import DomainError, Undecided, shorten
from robustcheck.formulas.derivative import gradient
from robustcheck.formulas.expression import MINUS_ONE, ONE, ZERO, Expr, is_constant
from robustcheck.formulas.reals import Evaluation, compare, dot, sign
from robustcheck.models.games.action_sets import ActionSet
from robustcheck.models.games.constraints import Cone
from robustcheck.models.games.polyhedra import Row, Vector, generators, inner, sparse


@dataclass(frozen=True)
class TangentCone:
    """A cone that contains the tangent cone: the moves z that meet `rows`, `bends` and `apexes`.

    `bends` are the linearised curved constraints. The cone equals the tangent cone when one of its moves
    meets every bend strictly. `apexes` are second-order cones, in z alone, whose apex is the point.
    `lines` and `rays` generate the cone of the rows and bends; `rays` is None when there are too many.
    A box or simplex gives its generators in closed form, and no rows.
    """

    lines: Sequence[Vector]
    rays: Sequence[Vector] | None
    rows: Sequence[Row] = ()
    bends: Sequence[Row] = ()
    apexes: Sequence[Cone] = ()


class View(NamedTuple):
    """One player at a point: all that the margin rule needs to know of a game."""

    player: str
    variables: Sequence[str]
    gradient: Sequence[Expr] | Mapping[int, Expr]  # at least the entries that the cone's generators touch
    cone: TangentCone


def simplex_cone(support: Sequence[int], unused: Sequence[int]) -> TangentCone:
    """Moves of mass within the support, either way, and from it to an unused action."""
    moves: list[Vector] = [{support[0]: MINUS_ONE, k: ONE} for k in (*support[1:], *unused)]
    return TangentCone(moves[: len(support) - 1], moves[len(support) - 1 :])


def tangent_cone(actions: ActionSet, action: Sequence[Expr]) -> TangentCone:
    """The cone at an action that is known to be in the set."""
    if actions.shape == "simplex":
        used = list(map(sign, action))
        return simplex_cone([k for k, s in enumerate(used) if s], [k for k, s in enumerate(used) if not s])
    if actions.shape == "box":
        lines: list[Vector] = []
        rays: list[Vector] = []
        for k, (low, high) in enumerate(actions.limits):
            down, up = compare(action[k], low), compare(high, action[k])
            if up or down:
                (lines if up and down else rays).append({k: ONE if up else MINUS_ONE})
        return TangentCone(lines, rays)
    rows = [
        row._replace(bound=ZERO) for row in actions.rows if not compare(inner(row.normal, action), row.bound)
    ]
    bends, apexes, y = [], [], [*action, ONE]
    for cone in actions.cones:
        image, height = [dot(row, y) for row in cone.form], dot(cone.axis, y)
        if not sign(height):
            apexes.append(Cone([row[:-1] for row in cone.form[:-1]], cone.axis[:-1], cone.source))
        elif not compare(dot(image, y), height * height):
            normal = sparse(a - height * c for a, c in zip(image[:-1], cone.axis, strict=False))
            bends.append(Row(normal, source=cone.source))
    for curve in actions.curves:
        value = Evaluation(dict(zip(actions.variables, action, strict=True)))
        if sign(value(curve.function)):
            continue
        try:
            slopes = [value(slope) for slope in gradient(curve.function, actions.variables)]
        except DomainError:
            slopes = [*actions.variables]
        if not all(map(is_constant, slopes)):
            raise Undecided(f"the active constraint '{shorten(curve.source)}' has no gradient at the point")
        if (normal := sparse(slopes)) or curve.form is None:
            bends.append(Row(normal, source=curve.source))
        else:  # A convex quadratic at its minimum of zero holds only along its flat directions.
            rows += [Row(sparse(row[:-1]), ZERO, True, curve.source) for row in curve.form[:-1]]
    if (found := generators(len(action), [*rows, *bends])) is None:
        return TangentCone((), None, rows, bends, apexes)
    return TangentCone(found[0], found[1], rows, bends, apexes)
