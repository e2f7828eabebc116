"""The margin on a cone without a short list of rays: a second-order cone's apex, or a very degenerate vertex.

The witness brings a feasible move, which bounds m above, and vectors of the polar cone, which bound it
below. They may be inexact: their residuals are charged to the bound.
"""

from collections.abc import Sequence
from itertools import product
from typing import Any

from robustcheck.check.certificate import require
from robustcheck.check.games.findings import UNQUALIFIED, Finding, rate
from robustcheck.check.spelling import fields
from robustcheck.errors import Undecided
from robustcheck.formulas.expression import HALF, MINUS_ONE, ONE, ZERO, Expr, power, total
from robustcheck.formulas.intervals import INF
from robustcheck.formulas.matrices import is_positive_semidefinite
from robustcheck.formulas.reals import bounds, compare, dot, sign
from robustcheck.models.documents import number, rational
from robustcheck.models.games.constraints import Cone
from robustcheck.models.games.extent import satisfies
from robustcheck.models.games.norms import DUAL
from robustcheck.models.games.polyhedra import Polyhedron, Row, Vector, combine, inner, sparse
from robustcheck.models.games.tangents import TangentCone, View

MAX_SIGN_DIMENSION = 8  # The 1-norm's own bound takes one polar vector per sign pattern.


def cone_rows(cone: TangentCone) -> list[Row]:
    """The linear conditions on a move, in the order that witnesses use."""
    return [*cone.rows, *cone.bends, *(Row(sparse(-entry for entry in apex.axis)) for apex in cone.apexes)]


def dual_corners(dimension: int, norm: str) -> list[Vector]:
    """Vectors s with ‖z‖ = max s·z, for the norms "inf" and "1"."""
    if norm == "inf":
        return [{k: side} for k in range(dimension) for side in (ONE, MINUS_ONE)]
    return [dict(enumerate(signs)) for signs in product((ONE, MINUS_ONE), repeat=dimension)]


def _image(apex: Cone, w: Sequence[Expr]) -> list[Expr]:
    return [dot(row, w) for row in apex.form]


def apex_square(apex: Cone, z: Sequence[Expr]) -> Expr:
    return dot(_image(apex, z), z)


def _cut(apex: Cone, image: Sequence[Expr], t: Expr) -> Vector:
    """Qw - t·axis, given Qw. By Cauchy-Schwarz its product with a move is not positive, if t >= sqrt(wᵀQw)."""
    return sparse(a - t * entry for a, entry in zip(image, apex.axis, strict=True))


def contains(cone: TangentCone, z: Sequence[Expr]) -> bool:
    return all(satisfies(row, z) for row in cone_rows(cone)) and all(
        compare(apex_square(apex, z), dot(apex.axis, z) ** 2) <= 0 for apex in cone.apexes
    )


def _numbers(entries: Any, count: int) -> list[Expr]:
    require(isinstance(entries, list) and len(entries) == count, f"a witness needs {count} numbers here")
    return [number(entry, "witness") for entry in entries]


def conic_margin(view: View, norm: str, witness: Any) -> Finding:
    witness = fields(witness, "witness", optional=("direction", "interior", "cuts", "inf", "1", "2"))
    cone, dimension, direction = view.cone, len(view.variables), None
    if "direction" in witness:
        z = _numbers(witness["direction"], dimension)
        require(
            sparse(z) and contains(cone, z), f"the direction of player {view.player} is not a feasible move"
        )
        if cone.bends:
            if "interior" not in witness:
                raise Undecided(UNQUALIFIED)
            inside = _numbers(witness["interior"], dimension)
            enters = contains(cone, inside) and all(sign(inner(bend.normal, inside)) for bend in cone.bends)
            require(
                enters, f"the interior move of player {view.player} does not enter every curved constraint"
            )
        direction = sparse(z)
        side = sign(inner(direction, view.gradient))
        if side > 0:
            return Finding("not-equilibrium", direction=direction)
        if side == 0:
            return _flat(view, direction, witness.get("cuts", []))
    lower = _linear_bound(view, "inf", witness["inf"]) if "inf" in witness else ZERO
    if lower <= 0:
        raise Undecided(
            "the solver's witness does not settle this cone: its margin is too close to zero, "
            "or it is degenerate or badly scaled"
        )
    if norm != "inf":
        lower = lower / (dimension if norm == "1" else power(ONE * dimension, HALF))
    if norm == "1" and "1" in witness:
        require(dimension <= MAX_SIGN_DIMENSION, "the witness has too many sign patterns")
        lower = max(lower, _linear_bound(view, "1", witness["1"]))
    if norm != "inf" and "2" in witness:
        squared = _quadratic_bound(view, witness["2"]) / (dimension if norm == "1" else 1)
        lower = max(bounds(lower).low, bounds(power(squared, HALF)).low)
    return Finding("robust", lower, -rate(view, direction, norm) if direction else INF, direction)


def _flat(view: View, direction: Vector, cuts: Any) -> Finding:
    """A flat move gives m <= 0. No move gains if none does in a polyhedral cone around this one."""
    rows, dimension = cone_rows(view.cone), len(view.variables)
    for w in (_numbers(cut, dimension) for cut in cuts):
        rows += [
            Row(_cut(apex, _image(apex, w), power(apex_square(apex, w), HALF)))
            for apex in view.cone.apexes
            if sign(apex_square(apex, w))
        ]
    if Polyhedron(dimension, rows).maximum(sparse(view.gradient[k] for k in range(dimension))) is None:
        raise Undecided("a flat move shows that the point is not robust, but a gaining move is not ruled out")
    return Finding("not-robust", ZERO, ZERO, direction)


def _polar(cone: TangentCone, dimension: int, witness: Any) -> Vector:
    """A vector y with y·z <= 0 for every move z, from multipliers on the rows and a cut on each apex."""
    witness, rows = fields(witness, "a polar vector", ("rows", "apexes")), cone_rows(cone)
    y: Vector = {}
    for row, weight in zip(rows, _numbers(witness["rows"], len(rows)), strict=True):
        require(row.equality or sign(weight) >= 0, "a multiplier is negative")
        y = combine(y, weight, row.normal) if weight else y
    for apex, entries in zip(cone.apexes, witness["apexes"], strict=True):
        *w, t = _numbers(entries, dimension + 1)
        image = _image(apex, w)
        require(sign(t) >= 0 and compare(dot(image, w), t * t) <= 0, "a cut does not support its cone")
        y = combine(y, ONE, _cut(apex, image, t))
    return y


def _linear_bound(view: View, norm: str, witness: Any) -> Any:
    """Where s·z = ‖z‖, and y - v = μs + r for a polar y: -⟨v, z⟩ >= (μ - ‖r‖*) ‖z‖."""
    dimension, found = len(view.variables), []
    for corner, entry in zip(dual_corners(dimension, norm), witness, strict=True):
        entry = fields(entry, "a bound", ("level", "polar"))
        level, y = rational(entry["level"], "level"), _polar(view.cone, dimension, entry["polar"])
        residual = [
            bounds(y.get(k, ZERO) - view.gradient[k] - level * corner.get(k, ZERO)).magnitude
            for k in range(dimension)
        ]
        found.append(level - (sum(residual, ZERO) if DUAL[norm] == "1" else max(residual)))
    return min(found)


def _quadratic_bound(view: View, witness: Any) -> Any:
    """The S-procedure: ⟨v, z⟩² >= level ‖z‖₂² on the cone, if vvᵀ - level·I exceeds forms that are >= 0 there.

    Those are τ((axis·z)² - zᵀQz) for an apex, and (a·z)(y·z) for a row a with a polar y; for an equality,
    any y will do.
    """
    witness = fields(witness, "the quadratic bound", ("level", "apexes", "rows"))
    cone, size, v = view.cone, len(view.variables), view.gradient
    level, weights = rational(witness["level"], "level"), _numbers(witness["apexes"], len(cone.apexes))
    require(level >= 0 and all(sign(weight) >= 0 for weight in weights), "a multiplier is negative")
    pairs = [
        (row.normal, sparse(_numbers(entry, size)) if row.equality else _polar(cone, size, entry))
        for row, entry in zip(cone_rows(cone), witness["rows"], strict=True)
    ]
    matrix = [[ZERO] * size for _ in range(size)]
    for i in range(size):
        for j in range(i + 1):
            forms = [
                t * (apex.axis[i] * apex.axis[j] - apex.form[i][j])
                for t, apex in zip(weights, cone.apexes, strict=True)
            ]
            forms += [a[p] * y[q] / 2 for a, y in pairs for p, q in ((i, j), (j, i)) if p in a and q in y]
            entry = bounds(v[i] * v[j] - level * (i == j) - total(forms))
            matrix[i][j] += entry.middle
            matrix[j][i] = matrix[i][j]
            for k in (i, j):  # The diagonal absorbs the rounding of an irrational entry.
                matrix[k][k] -= entry.high - entry.middle
    require(is_positive_semidefinite(matrix), f"the quadratic bound of player {view.player} does not hold")
    return level
