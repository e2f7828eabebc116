"""How a formula in one variable behaves as that variable t grows: leading terms and a proved O(·) rest.

An order (a, b, p, r, s) stands for exp(a t² + b t) t^p (log t)^r (log log t)^s, so orders compare
lexicographically. Whatever leaves this scale raises Undecided, or is absorbed into the rest. A germ says
nothing about where its formula is defined.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import cmp_to_key, reduce
from typing import NamedTuple

from flint import fmpq

from robustcheck.check.jobs import spend
from robustcheck.check.stochastic.costs import extent
from robustcheck.errors import Undecided
from robustcheck.formulas import expression as ex
from robustcheck.formulas.derivative import derivative
from robustcheck.formulas.expression import MINUS_ONE, ONE, ZERO, Expr, Node
from robustcheck.formulas.reals import Evaluation, compare, sign
from robustcheck.formulas.work import weight

T = ex.variable("#t")  # No model can declare this name.
TERMS = 4
LONG, MAX_BITS = 2**18, 2**21  # of a coefficient; past the first, only the leading term is kept
Order = tuple[Expr, ...]


def order(p: fmpq | int = 0, r: fmpq | int = 0, s: fmpq | int = 0) -> Order:
    return (ZERO, ZERO, fmpq(p), fmpq(r), fmpq(s))


CONSTANT = order()
_LOGARITHMS = (order(2), order(1), order(0, 1), order(0, 0, 1))  # of the first four factors of an order
_NEGLIGIBLE = order(-64)


def versus(first: Order, second: Order) -> int:
    """1, 0 or -1 as `first` grows faster than, like, or more slowly than `second`."""
    return next((side for a, b in zip(first, second, strict=True) if (side := compare(a, b))), 0)


_by_growth = cmp_to_key(versus)


class Germ(NamedTuple):
    """Σ coefficient × order + O(rest). The terms fall strictly, are not zero, and exceed the rest."""

    terms: tuple[tuple[Order, Expr], ...]
    rest: Order | None = None  # None when the terms are exact

    @property
    def size(self) -> Order | None:
        """An order that bounds the germ; None for zero."""
        return self.terms[0][0] if self.terms else self.rest

    @property
    def side(self) -> int:
        """The sign that it has in the end."""
        if not self.terms and self.rest:
            raise Undecided("a term oscillates or cancels")
        return sign(self.terms[0][1]) if self.terms else 0

    def below(self, bound: Order) -> bool:
        """Whether it is proved to be o(bound)."""
        return self.size is None or versus(self.size, bound) < 0

    def exceeds(self, bound: Order) -> bool:
        """Whether its ratio to `bound` is proved to tend to ±∞."""
        return bool(self.terms) and versus(self.terms[0][0], bound) > 0

    def ratio(self, bound: Order) -> Expr | None:
        """The finite limit of its ratio to `bound`, if one is proved."""
        if self.below(bound):
            return ZERO
        return self.terms[0][1] if self.terms and not self.exceeds(bound) else None


def _germ(terms: Iterable[tuple[Order, Expr]], *rests: Order | None) -> Germ:
    rest = max(filter(None, rests), key=_by_growth, default=None)
    merged: list[tuple[Order, Expr]] = []
    for size, value in sorted(terms, key=lambda term: _by_growth(term[0]), reverse=True):
        spend(10)
        if merged and not versus(merged[-1][0], size):
            merged[-1] = merged[-1][0], merged[-1][1] + value
        elif rest is None or versus(size, rest) > 0:
            merged.append((size, value))
    bits = max((value.height_bits() for _, value in merged if isinstance(value, fmpq)), default=0)
    if bits > MAX_BITS:
        raise Undecided("a coefficient is too long")
    spend(sum(weight(value) + 4 * extent(value) for _, value in merged))
    kept, count = [term for term in merged if sign(term[1])], TERMS if bits <= LONG else 1
    return Germ(tuple(kept[:count]), kept[count][0] if len(kept) > count else rest)


def _number(value: Expr) -> Germ:
    return _germ([(CONSTANT, value)])


def _sum(parts: Iterable[tuple[Expr, Germ]]) -> Germ:
    parts = [(factor, part) for factor, part in parts if factor]
    terms = ((size, factor * value) for factor, part in parts for size, value in part.terms)
    return _germ(terms, *(part.rest for _, part in parts))


def _join(first: Order | None, second: Order | None) -> Order | None:
    return tuple(a + b for a, b in zip(first, second, strict=True)) if first and second else None


def _times(first: Germ, second: Germ) -> Germ:
    terms = ((_join(a, b) or (), u * v) for a, u in first.terms for b, v in second.terms)
    return _germ(terms, _join(first.rest, second.size), _join(first.size, second.rest))


def _taylor(function: Expr, x: Germ) -> Germ:
    """A formula in T that is smooth near the limit of x, at x."""
    centre = x.ratio(CONSTANT)
    if centre is None:
        raise Undecided("a term has no limit")
    small, at = _sum([(ONE, x), (-centre, _number(ONE))]), Evaluation({T: centre})
    parts, raised = [], _number(ONE)
    for k in range(1, TERMS + 1):
        parts.append((at(function), raised))
        function, raised = derivative(function, T) / k, _times(raised, small)
    return _sum([*parts, (ONE, Germ((), raised.size))])


def _unit(x: Germ) -> Germ:
    """x over its leading term."""
    size, value = x.terms[0]
    return _times(x, Germ(((tuple(-part for part in size), ex.power(value, MINUS_ONE)),)))


def _power(x: Germ, exponent: fmpq) -> Germ:
    if not x.terms and exponent > 0:
        return Germ((), x.rest and tuple(part * exponent for part in x.rest))
    if x.side == 0 or (x.side < 0 and exponent.q != 1):
        raise Undecided("a power is undefined")
    size, value = x.terms[0]
    lead = Germ(((tuple(part * exponent for part in size), ex.power(value, exponent)),))
    return _times(lead, _taylor(T**exponent, _unit(x)))


def _log(x: Germ) -> Germ:
    if x.side <= 0 or sign(x.terms[0][0][-1]):
        raise Undecided("a logarithm is undefined, or nested more than twice")
    size, value = x.terms[0]
    lead = _germ([*zip(_LOGARITHMS, size, strict=False), (CONSTANT, ex.apply("log", value))])
    return _sum([(ONE, lead), (ONE, _taylor(ex.apply("log", T), _unit(x)))])


def _exp(x: Germ) -> Germ:
    large = [term for term in x.terms if versus(term[0], CONSTANT) > 0]
    powers = [ex.total(value for size, value in large if not versus(size, known)) for known in _LOGARITHMS]
    small = Germ(x.terms[len(large) :], x.rest)
    if len(large) > sum(map(bool, powers)) or versus(small.size or CONSTANT, CONSTANT) > 0:
        if x.exceeds(order(0, 1)) and x.side < 0:
            return Germ((), _NEGLIGIBLE)
        raise Undecided("an exponential grows too fast to follow")
    bounded = Germ((), CONSTANT) if small.ratio(CONSTANT) is None else _taylor(ex.apply("exp", T), small)
    return _times(Germ((((*powers, ZERO), ONE),)), bounded)


def _extreme(op: str, first: Germ, second: Germ) -> Germ:
    gap = _sum([(ONE, first), (MINUS_ONE, second)])
    if not gap.terms:
        return _germ(first.terms, first.rest, gap.rest)
    return first if (gap.side > 0) == (op == "max") else second


def germ(expression: Expr, phase: int | None = None) -> Germ:
    """The germ of a formula in T.

    With a `phase` it holds only along a sequence t → ∞: the one on which the first argument of sin or
    cos that tends to ±∞ equals phase × π/2, up to whole turns. That argument is continuous, so there is one.
    """
    memo: dict[Node, Germ] = {T: Germ(((order(1), ONE),))}
    angles: list[Node] = []

    def rule(node: Node) -> Germ:
        if node.constant and not node.kinked:
            return _number(Evaluation({})(node))
        args = [memo[arg] if isinstance(arg, Node) else _number(arg) for arg in node.args]
        x, op = args[0], node.op
        match op:
            case "add":
                return _sum([*zip(node.data[1], args, strict=True), (node.data[0], _number(ONE))])
            case "mul":
                return reduce(_times, args)
            case "pow":
                return _power(x, node.data)
            case "exp" | "log":
                return _exp(x) if op == "exp" else _log(x)
            case "max" | "min":
                return reduce(lambda a, b: _extreme(op, a, b), args)
            case "abs":
                return _sum([(fmpq(x.side), x)]) if x.terms else x
            case "step":
                if not x.side:
                    raise Undecided("the path runs along a kink")
                return _number(fmpq(int(x.side > 0)))
        if x.ratio(CONSTANT) is not None:
            return _taylor(ex.apply(op, T), x)
        if x.exceeds(CONSTANT):
            side = fmpq(x.side)
            if op == "tanh":
                return _taylor(side * (1 - T) / (1 + T), _exp(_sum([(-2 * side, x)])))
            if op == "atan":
                return _taylor(2 * side * ex.apply(op, ONE) - ex.apply(op, T), _power(x, MINUS_ONE))
            angles.append(node.args[0])
            if phase is not None and angles[0] is node.args[0]:
                return _number(fmpq((0, 1, 0, -1)[(phase + (op == "cos")) % 4]))
        return Germ((), CONSTANT)

    return ex.fold(expression, rule, memo) if isinstance(expression, Node) else _number(expression)
