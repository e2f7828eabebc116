"""Rewrites formulas into the shapes that the rules know. No value or domain changes."""

from collections.abc import Iterable
from typing import Any

from flint import fmpq

from robustcheck.check.jobs import spend
from robustcheck.check.stochastic.shapes import boltzmann
from robustcheck.check.stochastic.sizes import Sizes
from robustcheck.formulas import expression as ex
from robustcheck.formulas.expression import ONE, ZERO, Expr, Node
from robustcheck.formulas.intervals import Ranges
from robustcheck.formulas.matrices import squares
from robustcheck.formulas.polynomial import expand


def reshaped(expressions: Iterable[Expr]) -> list[Expr]:
    """A nonnegative quadratic under a root, a divisor or a logarithm becomes a sum of squares, a mean with
    softmax weights becomes one quotient, and 0 × u goes where u is defined everywhere.
    """
    memo: dict[Node, Expr] = {}
    sizes = Sizes({})

    def rule(node: Node) -> Expr:
        args = ex.operands(node, memo)
        if node.op in ("pow", "log") and node.partial and not node.constant:
            args = [_squares(args[0])]
        found = node if all(a is b for a, b in zip(args, node.args, strict=True)) else ex.rebuild(node, args)
        return (
            _sum(found, sizes) if isinstance(found, Node) and found.op == "add" and found.partial else found
        )

    return [ex.fold(item, rule, memo) if isinstance(item, Node) else item for item in expressions]


def _sum(node: Node, sizes: Sizes) -> Expr:
    """A sum, with the terms over one divisor taken together where that makes a Boltzmann mean."""
    terms = {u: w for u, w in zip(node.args, node.data[1], strict=True) if w or not sizes.defined(u)}
    shares: dict[Node, dict[Node, Expr]] = {}
    for term in terms:
        for k, factor in enumerate(term.args if term.op == "mul" else ()):
            if factor.op == "pow" and factor.data == -1:
                shares.setdefault(factor, {})[term] = ex.product(term.args[:k] + term.args[k + 1 :])
    for divisor, group in shares.items():
        if len(group) > 1 and group.keys() <= terms.keys():
            mean = ex.linear((terms[term], share) for term, share in group.items()) * divisor
            if isinstance(mean, Node) and boltzmann(mean):
                terms = {u: w for u, w in terms.items() if u not in group} | {mean: terms.get(mean, ZERO) + 1}
    return ex.linear(((weight, term) for term, weight in terms.items()), node.data[0])


def _squares(quadratic: Expr) -> Expr:
    if not isinstance(quadratic, Node) or quadratic.op != "add" or not (terms := expand(quadratic, 2)):
        return quadratic
    if any(isinstance(value, Node) for value in terms.values()) or Ranges({})(quadratic).low >= 0:
        return quadratic
    basis: list[Any] = [*ex.variables(quadratic), ONE]
    place, last = {symbol: k for k, symbol in enumerate(basis[:-1])}, len(basis) - 1
    cells = {monomial: sorted([*(place[x] for x in monomial), last, last][:2]) for monomial in terms}
    first = {j: i for i, j in sorted(cells.values(), reverse=True)}  # No row fills in before its first entry.
    spend(len(basis) * (len(basis) + sum(j - i for j, i in first.items())) // 4)
    matrix: list[list[Any]] = [[ZERO] * len(basis) for _ in basis]
    for monomial, value in terms.items():
        i, j = cells[monomial]
        matrix[i][j] += value / 2
        matrix[j][i] += value / 2
    parts = squares(matrix)
    if any(weight < 0 for weight, _ in parts):
        return quadratic
    return ex.linear((w, ex.power(ex.linear(zip(row, basis, strict=True)), fmpq(2))) for w, row in parts)
