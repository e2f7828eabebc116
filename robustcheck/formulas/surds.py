"""Recognises zero among numbers made of rationals and square roots of integers, by multiplying out.

Such a number is held as Σ a_m √m. Every step is an identity, so an empty sum proves zero. Any other result proves
nothing, since the m need not be free of squares.
"""

from functools import reduce
from math import gcd

from flint import fmpq

from robustcheck.formulas.expression import HALF, ONE, ZERO, Node, fold

MAX_PAIRS = 4096  # of terms, in one product
MAX_POWER = MAX_CONJUGATES = 8
MAX_BITS = 100_000  # of a coefficient
Surd = dict[int, fmpq]


class _Unfit(Exception):
    """The number is of another form, or too large."""


def _times(first: Surd, second: Surd) -> Surd:
    if len(first) * len(second) > MAX_PAIRS:
        raise _Unfit
    found: Surd = {}
    for m, a in first.items():
        for n, b in second.items():
            root = m * n // (common := gcd(m, n)) ** 2
            found[root] = found.get(root, ZERO) + a * b * common
    if any(a.height_bits() > MAX_BITS for a in found.values()):
        raise _Unfit
    return {m: a for m, a in found.items() if a}


def _inverse(bottom: Surd) -> Surd:
    """Multiply above and below by conjugates, until a nonzero rational is left below."""
    top = {1: ONE}
    for _ in range(MAX_CONJUGATES):
        if not bottom:
            break
        if (factor := max(bottom)) == 1:
            return _times(top, {1: 1 / bottom[1]})
        for m in bottom:
            factor = common if (common := gcd(factor, m)) > 1 else factor
        conjugate = {m: a if m % factor else -a for m, a in bottom.items()}
        top, bottom = _times(top, conjugate), _times(bottom, conjugate)
    raise _Unfit


def cancels(number: Node) -> bool:
    """True only if the number is zero."""
    memo: dict[Node, Surd] = {}

    def rule(node: Node) -> Surd:
        parts = [memo[child] for child in node.children]
        if node.op == "add":
            found = {1: node.data[0]}
            for weight, part in zip(node.data[1], parts, strict=True):
                found |= {m: found.get(m, ZERO) + weight * a for m, a in part.items()}
            return {m: a for m, a in found.items() if a}
        if node.op == "mul":
            return reduce(_times, parts)
        if node.op == "pow" and not parts and node.data == HALF and node.args[0].q == 1:
            return {int(node.args[0]): ONE}
        if node.op == "pow" and parts and node.data.q == 1 and abs(node.data) <= MAX_POWER:
            return reduce(_times, [parts[0] if node.data > 0 else _inverse(parts[0])] * abs(int(node.data)))
        raise _Unfit

    try:
        return not fold(number, rule, memo)
    except _Unfit:
        return False
