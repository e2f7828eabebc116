"""Convexity and concavity on a box, from how an expression is composed."""

from collections.abc import Sequence

from flint import fmpq

from robustcheck.errors import DomainError
from robustcheck.formulas.expression import (
    ONE,
    Expr,
    Node,
    as_power,
    fold,
    is_affine,
    product,
    variables,
)
from robustcheck.formulas.intervals import Box, Interval, Ranges
from robustcheck.formulas.matrices import is_positive_semidefinite
from robustcheck.formulas.polynomial import quadratic_form

MAX_QUADRATIC = 300  # variables of a quadratic form
Shape = tuple[bool, bool]  # convex, concave
AFFINE, UNKNOWN = (True, True), (False, False)


class Shapes:
    """Composition rules: a convex, nondecreasing function of a convex one is convex, and so on."""

    def __init__(self, box: Box) -> None:
        self.ranges = Ranges(box, edges=True)
        self.memo: dict[Node, Shape] = {}

    def of(self, expression: Expr) -> Shape:
        return fold(expression, self._rule, self.memo) if isinstance(expression, Node) else AFFINE

    def _rule(self, node: Node) -> Shape:
        try:
            return AFFINE if node.constant or node.op == "var" else self._compound(node)
        except DomainError:
            return UNKNOWN

    def _compound(self, node: Node) -> Shape:
        shapes = [self.of(arg) for arg in node.args]
        if node.op == "add":
            shapes = [s if w >= 0 else (s[1], s[0]) for w, s in zip(node.data[1], shapes, strict=True)]
        if node.op in ("add", "max", "min"):
            convex, concave = map(all, zip(*shapes, strict=True))
            return convex and node.op != "min", concave and node.op != "max"
        if node.op == "mul":
            return self._product(node)
        if node.op in ("pow", "log") and (shape := self._mean(node)) != UNKNOWN:
            return shape
        (convex, concave), (rises, falls) = _outer(node, self.ranges(node.args[0]))
        inner = shapes[0]
        return (
            convex and (inner == AFFINE or (rises and inner[0]) or (falls and inner[1])),
            concave and (inner == AFFINE or (rises and inner[1]) or (falls and inner[0])),
        )

    def _is_geometric(self, factors: Sequence[Node], exponent: fmpq) -> bool:
        """Whether a power of a product is a weighted geometric mean of concave functions, and so concave."""
        parts = [as_power(arg) for arg in factors]
        fits = all(weight > 0 and self.of(base)[1] and self.ranges(base).low >= 0 for base, weight in parts)
        return fits and 0 < exponent * sum(weight for _, weight in parts) <= 1

    def _mean(self, node: Node) -> Shape:
        """Log-sum-exp, and powers of Euclidean norms, of geometric means and of power means (CES)."""
        inner = node.args[0]
        if is_affine(inner):
            return UNKNOWN
        if node.op == "pow" and inner.op == "mul" and self._is_geometric(inner.args, node.data):
            return False, True
        if node.op == "pow" and node.data >= fmpq(1, 2) and len(own := variables(inner)) <= MAX_QUADRATIC:
            form = quadratic_form(inner, own)
            if form is not None and is_positive_semidefinite(form):
                return True, False
        if inner.op != "add" or inner.data[0] < 0 or min(inner.data[1]) <= 0:
            return UNKNOWN
        terms = [term for term in inner.args if not (term.constant and self.ranges(term).low >= 0)]
        if node.op == "log":
            return all(term.op == "exp" and self.of(term.args[0])[0] for term in terms), False
        if any(term.op != "pow" or term.data != terms[0].data for term in terms):
            return UNKNOWN
        order, bases = (
            terms[0].data,
            [(self.of(term.args[0]), self.ranges(term.args[0]).low) for term in terms],
        )
        degree, even = order * node.data, order.q == 1 and order.p % 2 == 0
        return (
            order > 1
            and degree >= 1
            and all((s[0] and low >= 0) or (even and s == AFFINE) for s, low in bases),
            order < 1 and 0 < degree <= 1 and all(s[1] and low >= 0 for s, low in bases),
        )

    def _product(self, node: Node) -> Shape:
        scale = self.ranges(product(arg for arg in node.args if arg.constant))
        moving = [arg for arg in node.args if not arg.constant]
        shape = self.memo[moving[0]] if len(moving) == 1 else (False, self._is_geometric(moving, ONE))
        if shape == AFFINE or scale.low >= 0:
            return shape
        return (shape[1], shape[0]) if scale.high <= 0 else UNKNOWN


def _outer(node: Node, x: Interval) -> tuple[Shape, tuple[bool, bool]]:
    """The shape of a one-argument function on the range x, and whether it rises or falls there."""
    right, left = x.low >= 0, x.high <= 0
    if node.op in ("exp", "log"):
        return (node.op == "exp", node.op == "log"), (True, False)
    if node.op in ("tanh", "atan"):
        return (left, right), (True, False)
    if node.op == "abs" or (node.op == "pow" and node.data > 0 and node.data.q == 1 and node.data.p % 2 == 0):
        return (True, node.op == "abs" and (right or left)), (right, left)
    if node.op == "pow" and right:
        return (not 0 < node.data < 1, 0 < node.data < 1), (node.data > 0, node.data < 0)
    return UNKNOWN, (False, False)
