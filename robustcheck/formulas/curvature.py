"""Proofs that an expression is concave on a box: by composition rules, or by its Hessian.

A proof covers the points of the box where the expression is defined, so log x is concave on [0, 1].
"""

from collections.abc import Sequence
from contextlib import suppress

from flint import fmpq

from robustcheck.errors import DomainError
from robustcheck.formulas.composition import MAX_QUADRATIC, Shapes
from robustcheck.formulas.derivative import derivative, powers
from robustcheck.formulas.expression import (
    ONE,
    ZERO,
    Expr,
    Node,
    fold,
    is_affine,
    linear,
    operands,
    power,
    product,
    rebuild,
    variables,
    walk,
)
from robustcheck.formulas.intervals import INF, Box, Interval, Ranges, holds_on
from robustcheck.formulas.matrices import Matrix, is_positive_semidefinite, to_flint
from robustcheck.formulas.polynomial import affine, quadratic_form
from robustcheck.formulas.reals import bounds, sign

CELLS = 400
WORK = 60_000  # nodes that one bisection may enclose
MAX_HESSIAN = 40  # variables of a Hessian that is not constant


def affordable(cells: int, *expressions: Expr) -> int:
    """A bisection's budget, cut so that large expressions do not make it slow."""
    return max(1, min(cells, WORK // (1 + len(walk(expressions)))))


def _guards(expression: Expr) -> list[Node]:
    """The affine functions that are at least zero wherever the expression is defined."""
    return [
        arg
        for node in walk([expression])
        if node.op == "log" or (node.op == "pow" and node.data.q != 1)
        for arg in node.children
        if is_affine(arg) and not arg.constant
    ]


def narrowed(expression: Expr, box: Box) -> dict[Node, Interval]:
    """The box without the slices on which a logarithm or root of one variable is undefined."""
    found = dict(box)
    for slopes, constant in filter(None, map(affine, _guards(expression))):
        for symbol, slope in slopes.items() if len(slopes) == 1 else ():
            if side := sign(slope):
                low, high = bounds(-constant / slope)
                found[symbol] = found[symbol].meet(Interval(low, INF) if side > 0 else Interval(-INF, high))
    return found


def is_defined(expression: Expr, box: Box, edges: bool = False) -> bool:
    """Whether the expression is proved defined on all of a bounded box; see `Ranges` for `edges`."""
    if not isinstance(expression, Node) or not expression.partial:
        return True
    return holds_on(box, lambda cell: bool(Ranges(cell, edges=edges)(expression)), 1) or holds_on(
        box, lambda cell: bool(Ranges(cell)(expression)), affordable(CELLS, expression)
    )


def is_concave(expression: Expr, box: Box, directions: Matrix | None = None, cells: int = CELLS) -> bool:
    """Whether the expression is proved concave in the variables of a bounded box, which are all it has.

    `directions` spans the lines along which it must be concave; by default, all lines.
    """
    if not isinstance(expression, Node):
        return True
    if not is_defined(expression, box, edges=True):
        with suppress(DomainError):  # The guards cut a convex domain out of the box.
            ranges = Ranges(box, edges=True)
            shapes = Shapes({**box, **{u: ranges(u).meet(Interval(ZERO, INF)) for u in _guards(expression)}})
            return bool(shapes.ranges(expression)) and shapes.of(expression)[1]
        return False
    expression = without_idle_kinks(expression, box)
    if not isinstance(expression, Node):
        return True
    shapes = Shapes(box)
    rest = [term for term in _summands(expression) if not shapes.of(linear([term]))[1]]
    if not rest:
        return True
    groups: dict[frozenset[Node], list[tuple[fmpq, Node]]] = {}
    for term in rest:
        groups.setdefault(frozenset(variables(term[1])), []).append(term)
    apart = len(groups) > 1 or directions is not None or len(next(iter(groups))) < len(box)
    places, share = {symbol: k for k, symbol in enumerate(box)}, max(8, cells // len(groups))
    if apart and all(
        _hessian_rule(linear(group), {x: box[x] for x in sorted(own, key=places.__getitem__)}, None, share)
        for own, group in groups.items()
    ):
        return True
    return any(
        _hessian_rule(part, box, directions, cells) for part in dict.fromkeys([expression, linear(rest)])
    )


def _summands(expression: Node) -> list[tuple[fmpq, Node]]:
    """The weighted terms of a sum and of the sums inside it, without the constants."""
    weights = {expression: ONE}
    for node in reversed(walk([expression])):
        if node.op == "add" and node in weights:
            outer = weights.pop(node)
            for weight, term in zip(node.data[1], node.args, strict=True):
                weights[term] = weights.get(term, ZERO) + outer * weight
    return [(weight, term) for term, weight in weights.items() if weight]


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


def _hessian_rule(expression: Expr, box: Box, directions: Matrix | None, cells: int) -> bool:
    symbols = list(box)
    if len(symbols) > MAX_QUADRATIC or (isinstance(expression, Node) and expression.kinked):
        return False
    if (form := quadratic_form(expression, symbols)) is not None:
        matrix = -to_flint([row[:-1] for row in form[:-1]])
        if directions is not None:
            basis = to_flint(directions, len(symbols))
            matrix = basis * matrix * basis.transpose()
        return is_positive_semidefinite(matrix)
    if len(symbols) > MAX_HESSIAN or len(symbols) * len(walk([expression])) > WORK // 10:
        return False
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

    return holds_on(
        box, test, affordable(cells // max(1, len(entries)), *(x for row in entries for x in row))
    )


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
