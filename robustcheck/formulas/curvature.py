"""Proofs that an expression is concave on a box: by composition rules, or by its Hessian.

A proof covers the points of the box where the expression is defined, so log x is concave on [0, 1].
"""

from collections.abc import Sequence
from contextlib import suppress

from flint import fmpq

from robustcheck.errors import DomainError
from robustcheck.formulas.derivative import derivative, powers
from robustcheck.formulas.expression import (
    ONE,
    ZERO,
    Expr,
    Node,
    fold,
    linear,
    operands,
    power,
    product,
    rebuild,
)
from robustcheck.formulas.intervals import INF, Box, Interval, Ranges, holds_on
from robustcheck.formulas.matrices import Matrix, is_positive_semidefinite, to_flint
from robustcheck.formulas.polynomial import quadratic_form

CELLS = 400
Shape = tuple[bool, bool]  # convex, concave
AFFINE, UNKNOWN = (True, True), (False, False)


def is_defined(expression: Expr, box: Box, edges: bool = False) -> bool:
    """Whether the expression is proved defined on all of a bounded box; see `Ranges` for `edges`."""
    if not isinstance(expression, Node) or not expression.partial:
        return True
    return holds_on(box, lambda cell: bool(Ranges(cell, edges=edges)(expression)), 1) or holds_on(
        box, lambda cell: bool(Ranges(cell)(expression)), CELLS
    )


def is_concave(expression: Expr, box: Box, directions: Matrix | None = None, cells: int = CELLS) -> bool:
    """Whether the expression is proved concave in the variables of a bounded box, which are all it has.

    `directions` spans the lines along which it must be concave; by default, all lines.
    """
    if not isinstance(expression, Node):
        return True
    if not is_defined(expression, box, edges=True):
        return False
    expression = without_idle_kinks(expression, box)
    if not isinstance(expression, Node):
        return True
    terms = list(zip(expression.data[1], expression.args, strict=True)) if expression.op == "add" else []
    shapes = _Shapes(box)
    rest = linear(term for term in terms or [(ONE, expression)] if not shapes.of(linear([term]))[1])
    return not isinstance(rest, Node) or any(
        not part.kinked and _hessian_rule(part, box, directions, cells)
        for part in dict.fromkeys([expression, rest])
    )


def without_idle_kinks(expression: Expr, box: Box) -> Expr:
    """The same function on the box, with each abs, max and min that keeps to one branch replaced by it."""
    if not isinstance(expression, Node) or not expression.kinked:
        return expression
    ranges = Ranges(box, edges=True)
    memo: dict[Node, Expr] = {}

    def rule(node: Node) -> Expr:
        args = operands(node, memo)
        if node.op in ("abs", "max", "min"):
            options, way = [args[0], -args[0]] if node.op == "abs" else args, -1 if node.op == "min" else 1
            with suppress(DomainError):
                leader = max(options, key=lambda option: ranges(option * way).low)
                if all(other is leader or ranges((leader - other) * way).low >= 0 for other in options):
                    return leader
        return rebuild(node, args)

    return fold(expression, rule, memo)


def hessian(expression: Expr, symbols: Sequence[Node], directions: Matrix | None = None) -> list[list[Expr]]:
    """Second derivatives along `directions`, by default the coordinates."""

    def slopes(function: Expr) -> list[Expr]:
        parts = [derivative(function, symbol) for symbol in symbols]
        if directions is None:
            return parts
        return [linear((w, part) for w, part in zip(z, parts, strict=True) if w) for z in directions]

    return [slopes(slope) for slope in slopes(expression)]


def _hessian_rule(expression: Node, box: Box, directions: Matrix | None, cells: int) -> bool:
    symbols = list(box)
    if (form := quadratic_form(expression, symbols)) is not None:
        matrix = -to_flint([row[:-1] for row in form[:-1]])
        if directions is not None:
            basis = to_flint(directions, len(symbols))
            matrix = basis * matrix * basis.transpose()
        return is_positive_semidefinite(matrix)
    entries = [
        list(map(factored, row[: k + 1])) for k, row in enumerate(hessian(expression, symbols, directions))
    ]

    def test(cell: Box) -> bool:
        # Any matrix in the ranges is the centre plus an error that the diagonal's slack dominates.
        ranges, size = Ranges(cell, edges=True), len(entries)
        bound = [[ZERO] * size for _ in entries]
        for i, row in enumerate(entries):
            *sides, diagonal = map(ranges, row)
            if diagonal.high is INF or not all(side.bounded for side in sides):
                return False
            bound[i][i] -= diagonal.high
            for j, side in enumerate(sides):
                bound[i][j] = bound[j][i] = -side.middle
                bound[i][i] -= side.high - side.middle
                bound[j][j] -= side.high - side.middle
        return is_positive_semidefinite(bound)

    return holds_on(box, test, max(1, cells // max(1, len(entries))))


def factored(expression: Expr) -> Expr:
    """A sum with its common denominators taken out, which often lets terms cancel before they are enclosed."""
    if not isinstance(expression, Node) or expression.op != "add" or not expression.partial:
        return expression
    constant, weights = expression.data
    terms = [(weight, *powers([arg])) for weight, arg in zip(weights, expression.args, strict=True) if weight]
    terms += [(constant, {}, [])] if constant else []
    bases = dict.fromkeys(base for _, exponents, _ in terms for base in exponents)
    least = {base: min(exponents.get(base, ZERO) for _, exponents, _ in terms) for base in bases}
    least = {base: exponent for base, exponent in least.items() if exponent < 0}
    if len(least) != 1:
        return expression
    ((base, lowest),) = least.items()
    numerators = []
    for weight, exponents, others in terms:
        shifted = exponents | {base: exponents.get(base, ZERO) - lowest}
        if shifted[base] not in (ZERO, ONE):
            return expression
        numerators.append((weight, product([*others, *(power(b, e) for b, e in shifted.items() if e)])))
    return product((linear(numerators), power(base, lowest)))


class _Shapes:
    """Composition rules: a convex, nondecreasing function of a convex one is convex, and so on."""

    def __init__(self, box: Box) -> None:
        self.symbols, self.ranges = list(box), Ranges(box, edges=True)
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
        if node.op == "pow" and node.data >= fmpq(1, 2):
            form = quadratic_form(node.args[0], self.symbols)
            if form is not None and is_positive_semidefinite(form):  # a power of a Euclidean norm
                return True, False
        (convex, concave), (rises, falls) = _outer(node, self.ranges(node.args[0]))
        inner = shapes[0]
        return (
            convex and (inner == AFFINE or (rises and inner[0]) or (falls and inner[1])),
            concave and (inner == AFFINE or (rises and inner[1]) or (falls and inner[0])),
        )

    def _product(self, node: Node) -> Shape:
        scale = self.ranges(product(arg for arg in node.args if arg.constant))
        moving = [arg for arg in node.args if not arg.constant]
        if len(moving) == 1:
            shape = self.memo[moving[0]]
        else:  # A weighted geometric mean of nonnegative concave factors is concave.
            parts = [(arg.args[0], arg.data) if arg.op == "pow" else (arg, ONE) for arg in moving]
            fits = all(
                weight > 0 and self.of(base)[1] and self.ranges(base).low >= 0 for base, weight in parts
            )
            shape = False, fits and sum(weight for _, weight in parts) <= 1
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
