"""Proved ranges of expressions over boxes.

Arb balls give every transcendental value. They are kept as two rational ends, because a ball around
[0, 1] reaches below zero, where a root is undefined and a tie is lost. An end may be infinite.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import total_ordering
from typing import Any, NamedTuple

from flint import arb, ctx, fmpq

from robustcheck.errors import DomainError
from robustcheck.formulas.expression import MINUS_ONE, ONE, ZERO, Expr, Node, fold, is_affine

PRECISION = 64
_MAX_SCALE = 1 << 16  # bits
_TURN = threading.RLock()


@contextmanager
def working_precision(bits: int) -> Iterator[None]:
    """Arb has one precision for the whole process, so threads take turns."""
    with _TURN, ctx.workprec(bits):
        yield


@total_ordering
class Infinity:
    """An unbounded end. It compares with rationals, and zero times it is zero."""

    def __init__(self, positive: bool) -> None:
        self.positive = positive

    def __lt__(self, other: object) -> bool:
        return self is not other and not self.positive

    def __neg__(self) -> Infinity:
        return NEG_INF if self.positive else INF

    def __abs__(self) -> Infinity:
        return INF

    def __add__(self, other: object) -> Infinity:
        return self

    def __rsub__(self, other: object) -> Infinity:
        return -self

    def __mul__(self, other: Any) -> Any:
        return ZERO if other == 0 else self if other > 0 else -self

    def __truediv__(self, other: fmpq) -> Any:
        return self * other

    __radd__, __sub__, __rmul__ = __add__, __add__, __mul__

    def __float__(self) -> float:
        return float(repr(self))

    def __repr__(self) -> str:
        return "inf" if self.positive else "-inf"

    def __reduce__(self) -> str:
        return "INF" if self.positive else "NEG_INF"


INF: Any = Infinity(True)
NEG_INF: Any = Infinity(False)


class Interval(NamedTuple):
    """A closed range. `low` is an fmpq or NEG_INF, `high` an fmpq or INF."""

    low: Any
    high: Any

    @property
    def bounded(self) -> bool:
        return self.low is not NEG_INF and self.high is not INF

    @property
    def middle(self) -> fmpq:
        return (self.low + self.high) / 2

    @property
    def magnitude(self) -> Any:
        return max(abs(self.low), abs(self.high))

    def plus(self, other: Interval) -> Interval:
        return Interval(self.low + other.low, self.high + other.high)

    def scaled(self, factor: fmpq) -> Interval:
        low, high = self.low * factor, self.high * factor
        return Interval(low, high) if factor >= 0 else Interval(high, low)

    def times(self, other: Interval) -> Interval:
        corners = [self.low * other.low, self.low * other.high, self.high * other.low, self.high * other.high]
        return Interval(min(corners), max(corners))

    def absolute(self) -> Interval:
        return Interval(max(ZERO, self.low, -self.high), self.magnitude)

    def meet(self, other: Interval) -> Interval:
        """The intersection; it is empty when its low end exceeds its high end."""
        return Interval(max(self.low, other.low), min(self.high, other.high))


EVERYTHING = Interval(NEG_INF, INF)
Box = Mapping[Node, Interval]


def hull(*sides: Interval) -> Interval:
    """The least interval that holds all of these."""
    return sides[0] if len(sides) == 1 else Interval(min(s.low for s in sides), max(s.high for s in sides))


def to_ball(side: Interval) -> arb:
    """A ball around an interval, at the current precision. It is not finite if the interval is unbounded."""
    return arb(side.low).union(arb(side.high)) if side.bounded else arb("nan")


def ends(ball: arb) -> Interval:
    """The rational ends of a ball."""
    if not ball.is_finite():
        return EVERYTHING
    return Interval(_below(ball.lower()), -_below(-ball.upper()))


def _below(exact: arb) -> Any:
    """Extreme magnitudes are slow as rationals, so they are rounded to infinity or towards zero."""
    mantissa, exponent = exact.man_exp()
    scale = min(_MAX_SCALE, 128 * max(ctx.prec, PRECISION))
    if abs(exponent) <= scale:
        return exact.fmpq()
    if exponent > 0:
        return fmpq(2) ** scale if mantissa > 0 else NEG_INF
    return ZERO if mantissa > 0 else -(fmpq(2) ** (mantissa.bit_length() - scale))


def _increasing(function: Callable[[arb], arb], x: Interval, limits: Interval) -> Interval:
    low = limits.low if x.low is NEG_INF else ends(function(arb(x.low))).low
    high = limits.high if x.high is INF else ends(function(arb(x.high))).high
    return Interval(low, high).meet(limits)


def _reciprocal(x: Interval) -> Interval:
    """1/x on one side of zero, where an end at zero counts as a limit."""
    if x.high <= 0:
        return _reciprocal(x.scaled(MINUS_ONE)).scaled(MINUS_ONE)
    return Interval(ZERO if x.high is INF else 1 / x.high, 1 / x.low if x.low else INF)


def _power_end(end: Any, exponent: fmpq) -> Interval:
    """end^exponent for a positive exponent; `end` is negative only under an odd integer one."""
    if isinstance(end, Infinity) or end in (ZERO, ONE):
        return Interval(end, end)
    if exponent.q == 1 and exponent * end.height_bits() <= _MAX_SCALE:
        return Interval(*[end ** int(exponent)] * 2)
    value = ends(arb(abs(end)) ** arb(exponent)).meet(Interval(ZERO, INF))
    return value if end > 0 else value.scaled(MINUS_ONE)


def _power(x: Interval, exponent: fmpq) -> Interval:
    if exponent < 0:
        return _power(_reciprocal(x), -exponent)
    if exponent.q == 1 and exponent.p % 2 == 0:
        x = x.absolute()
    return Interval(_power_end(x.low, exponent).low, _power_end(x.high, exponent).high)


def _wave(op: str, x: Interval) -> Interval:
    """sin or cos: monotone where the other one keeps its sign, and otherwise bounded on the whole ball."""
    limits = Interval(MINUS_ONE, ONE)
    if not x.bounded:
        return limits
    function, slope = (arb.sin, arb.cos) if op == "sin" else (arb.cos, arb.sin)
    ball = to_ball(x)
    if slope(ball) > 0 or slope(ball) < 0:
        first, last = ends(function(arb(x.low))), ends(function(arb(x.high)))
        return hull(first, last).meet(limits)
    return ends(function(ball)).meet(limits)


class Ranges:
    """Encloses expressions over one box, sharing the work between them: `Ranges(box)(expression)`.

    A variable missing from the box ranges over the whole line. A result proves that the expression is
    defined on all of the box; otherwise DomainError is raised. With `edges`, an affine argument of a
    logarithm or negative power may touch zero, which it does on the box's boundary only; the result then
    holds inside the box. Any node, not only a variable, may be given a known range in `box`.
    """

    def __init__(self, box: Box, precision: int = PRECISION, edges: bool = False) -> None:
        self.memo, self.precision, self.edges = dict(box), precision, edges

    def __call__(self, expression: Expr) -> Interval:
        if not isinstance(expression, Node):
            return Interval(expression, expression)
        if expression in self.memo:
            return self.memo[expression]
        with working_precision(self.precision):
            return fold(expression, self._rounded, self.memo)

    def _rounded(self, node: Node) -> Interval:
        low, high = self._range(node)
        limit = 16 * self.precision
        if isinstance(low, fmpq) and low.height_bits() > limit:
            low = ends(arb(low)).low
        if isinstance(high, fmpq) and high.height_bits() > limit:
            high = ends(arb(high)).high
        return Interval(low, high)

    def _require_nonzero(self, arg: Expr, x: Interval, message: str) -> None:
        if x.low > 0 or x.high < 0:
            return
        if not (self.edges and is_affine(arg) and (x.low == 0) != (x.high == 0)):
            raise DomainError(message)

    def _range(self, node: Node) -> Interval:
        if node.op == "var":
            return EVERYTHING
        args = [self.memo[arg] if type(arg) is Node else Interval(arg, arg) for arg in node.args]
        x = args[0]
        match node.op:
            case "add":
                low = high = node.data[0]
                for weight, (a, b) in zip(node.data[1], args, strict=True):
                    a, b = (a, b) if weight >= ZERO else (b, a)
                    low, high = low + a * weight, high + b * weight
                return Interval(low, high)
            case "mul":
                for other in args[1:]:
                    x = x.times(other)
                return x
            case "pow":
                if node.data.q != 1 and x.low < 0:
                    raise DomainError("the base of a root or fractional power may be negative")
                if node.data < 0:
                    self._require_nonzero(node.args[0], x, "a divisor may be zero")
                return _power(x, node.data)
            case "log":
                if x.low < 0:
                    raise DomainError("the argument of a logarithm may be negative")
                self._require_nonzero(node.args[0], x, "the argument of a logarithm may be zero")
                return _increasing(arb.log, x, EVERYTHING)
            case "exp":
                return _increasing(arb.exp, x, Interval(ZERO, INF))
            case "tanh":
                return _increasing(arb.tanh, x, Interval(MINUS_ONE, ONE))
            case "atan":
                right_angle = ends(arb.pi() / 2).high
                return _increasing(arb.atan, x, Interval(-right_angle, right_angle))
            case "abs":
                return x.absolute()
            case "step":
                return Interval(ONE if x.low > 0 else ZERO, ZERO if x.high < 0 else ONE)
            case "max" | "min":
                pick = max if node.op == "max" else min
                return Interval(pick(arg.low for arg in args), pick(arg.high for arg in args))
        return _wave(node.op, x)


def enclose(expression: Expr, box: Box | None = None, precision: int = PRECISION) -> Interval:
    """The range of one expression over a box; see `Ranges`."""
    return Ranges(box or {}, precision)(expression)


def halves(box: Box, symbol: Node) -> tuple[dict[Node, Interval], dict[Node, Interval]]:
    """A bounded box cut in two across one variable."""
    side = box[symbol]
    return {**box, symbol: Interval(side.low, side.middle)}, {**box, symbol: Interval(side.middle, side.high)}


def widest(cell: Box, box: Box) -> Node | None:
    """The variable in which a cell is widest for its box, or None if the cell is a point."""
    loose = [symbol for symbol, side in cell.items() if side.low != side.high]
    return max(loose, key=lambda s: (cell[s].high - cell[s].low) / (box[s].high - box[s].low), default=None)


def holds_on(box: Box, test: Callable[[Box], bool], budget: int) -> bool:
    """Whether `test` passes on every cell of some bisection of a bounded box, trying `budget` cells.

    A cell on which `test` raises DomainError is cut further, like one on which it fails.
    """
    cells = [box]
    for _ in range(budget):
        cell = cells.pop()
        try:
            passed = test(cell)
        except DomainError:
            passed = False
        if not passed:
            if (symbol := widest(cell, box)) is None:
                return False
            cells += halves(cell, symbol)
        if not cells:
            return True
    return False
