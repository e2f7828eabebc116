"""The hypothesis of Corollary 2: every compact invariant set of ẋ = h(x) consists of zeros of h.

Assumption 1 must be proved before these rules are used. A single point is proved block by block: once
the earlier blocks rest at their zero, the next one has a single compact invariant set, its own zero.
"""

from collections.abc import Callable

from flint import fmpq

from robustcheck.check.certificate import require
from robustcheck.check.jobs import MAX_STEPS, spend, spent
from robustcheck.check.recursions.contraction import max_norm, pushes, quadratic
from robustcheck.check.recursions.feedback import linear_part
from robustcheck.check.recursions.fields import Field
from robustcheck.check.recursions.forms import length, positive
from robustcheck.check.stochastic.costs import arithmetic
from robustcheck.check.stochastic.shapes import same
from robustcheck.check.stochastic.sizes import Sizes
from robustcheck.check.stochastic.witness import exact, stated, vector
from robustcheck.formulas.expression import ONE, ZERO, Node, substitute, walk
from robustcheck.formulas.intervals import EVERYTHING, Box, Interval
from robustcheck.formulas.matrices import to_flint
from robustcheck.models.documents import Document

MAX_AFFINE = 400
PRECISION = 256


def values_at(field: Field, earlier: Box, point: list[fmpq]) -> list[Interval]:
    box = {x: earlier[x] for x in field.support() if x in earlier}
    sizes = Sizes(box | {x: Interval(c, c) for x, c in zip(field.variables, point, strict=True)})
    sizes.precision = PRECISION
    return list(map(sizes, field.h))


def _around(centre: list[fmpq], radii: list[fmpq]) -> list[Interval]:
    return [Interval(-radius + c, radius + c) for c, radius in zip(centre, radii, strict=True)]


def _affine(field: Field, earlier: Box, witness: Document) -> list[Interval]:
    """h = Ax + b, and A is a block of the stable h∞, so it is Hurwitz."""
    require((size := len(field)) <= MAX_AFFINE, "the block is too large for an exact solution")
    matrix, values = linear_part(field), values_at(field, earlier, [ZERO] * size)
    if not all(value.bounded for value in values):
        return [EVERYTHING] * size
    slack = max(value.high - value.middle for value in values)
    bits = sum(length(to_flint([row])) for row in matrix.tolist())  # of the determinant, roughly
    lifting, fractions = size * bits * (64 * size + bits) // 2_000_000, size**2 if slack else size
    steps = lifting + fractions * arithmetic(bits, bits) // 2
    require(spent() + steps <= MAX_STEPS, "the numbers are too long for an exact solution")
    spend(steps)
    centre = matrix.solve(to_flint([[-value.middle] for value in values])).entries()
    radii = [slack * sum(map(abs, row), ZERO) for row in matrix.inv().tolist()] if slack else [ZERO] * size
    return _around(centre, radii)


def _max_norm(field: Field, earlier: Box, witness: Document) -> list[Interval]:
    """In the component where the zero is farthest from c, |h_i(c)| ≥ distance × |push_i|."""
    (weights, found), centre = max_norm(field, witness), vector(witness["centre"], len(field))
    pairs = zip(values_at(field, earlier, centre), found, strict=True)
    distance = max(value.magnitude / -push for value, push in pairs)
    return _around(centre, [distance * weight for weight in weights])


def _quadratic(field: Field, earlier: Box, witness: Document) -> list[Interval]:
    """ε ‖c - x*‖² ≤ -2 (c - x*)ᵀ P h(c), so ‖c - x*‖ ≤ 2 ‖P h(c)‖ / ε."""
    (matrix, margin), centre = quadratic(field, witness), vector(witness["centre"], len(field))
    require(positive(matrix), "the quadratic form is not positive definite")
    residual = max(value.magnitude for value in values_at(field, earlier, centre))
    return _around(centre, [residual * (2 * sum(map(abs, matrix.entries()), ZERO) / margin)] * len(field))


def _monotone(field: Field, earlier: Box, witness: Document) -> list[Interval]:
    """A nonincreasing analytic function of one component that changes sign has exactly one zero."""
    require(len(field) == 1 and pushes(field, [ONE])[0] <= 0, "the component is not nonincreasing")
    for node in walk(field.h):
        if field.variables[0] in field.slopes.support(node):
            root = node.op == "pow" and node.data.q != 1 and not field.slopes.sizes.positive(node.args[0])
            require(not root and node.op not in ("abs", "max", "min"), "the component is not analytic")
    low, high = exact(witness["low"]), exact(witness["high"])
    require(
        values_at(field, earlier, [low])[0].low > 0 > values_at(field, earlier, [high])[0].high,
        "the component does not change sign",
    )
    return [Interval(low, high)]


METHODS: dict[str, Callable[[Field, Box, Document], list[Interval]]] = {
    "affine": _affine,
    "max-norm": _max_norm,
    "quadratic": _quadratic,
    "monotone": _monotone,
}


def enclose_zero(block: Field, earlier: Box, witness: Document) -> dict[Node, Interval]:
    """The block's one zero, when the earlier blocks rest somewhere in `earlier`."""
    sides = METHODS[witness["method"]](block, earlier, witness)
    return dict(zip(block.variables, map(stated, sides), strict=True))


def is_own_limit(field: Field, limit: Field, centre: list[fmpq]) -> bool:
    """Whether h(centre + x) is written as h∞(x), so that the centre is globally stable."""
    moved = substitute(field.h, {x: x + c for x, c in zip(field.variables, centre, strict=True)})
    return all(map(same, moved, limit.h))


def convergence(field: Field, limit: Field, witness: Document) -> tuple[str, dict[Node, Interval] | None]:
    """Either "point" with its enclosure, or "set" for a flow that does not expand a maximum norm."""
    if "centre" in witness:
        centre = vector(witness["centre"], len(field))
        require(is_own_limit(field, limit, centre), "h is not its own scaling limit about the centre")
        return "point", {x: Interval(c, c) for x, c in zip(field.variables, centre, strict=True)}
    if "weights" in witness:
        require(
            max(pushes(field, vector(witness["weights"], len(field)))) <= 0, "the flow may expand the norm"
        )
        return "set", None
    box: dict[Node, Interval] = {}
    for block, own in zip(field.blocks(witness["blocks"]), witness["blocks"], strict=True):
        box |= enclose_zero(block, box, own)
    return "point", box
