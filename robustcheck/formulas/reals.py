"""Exact real numbers: expressions without variables, their signs, and formulas evaluated at a point."""

from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from functools import cmp_to_key
from typing import Any

from flint import fmpq

from robustcheck.errors import DomainError, InputError, Undecided, shorten
from robustcheck.formulas.expression import (
    ONE,
    ZERO,
    Expr,
    Node,
    fold,
    is_constant,
    linear,
    operands,
    positions,
    rebuild,
    relevant,
    total,
)
from robustcheck.formulas.intervals import EVERYTHING, Infinity, Interval, enclose
from robustcheck.formulas.printing import describe
from robustcheck.formulas.separation import separation
from robustcheck.formulas.surds import cancels

PRECISIONS = (64, 256, 1024, 8192)
MAX_SEPARATION = 30_000  # bits
DIGITS = 20  # significant digits of a stored bound on an irrational number


def _enclosure(value: Node, precision: int) -> Interval:
    balls = value.balls = value.balls or {}
    if precision not in balls:
        try:
            balls[precision] = enclose(value, precision=precision)
        except DomainError:  # A divisor or radicand is too close to zero for this precision.
            balls[precision] = EVERYTHING
    return balls[precision]


def sign(value: Expr) -> int:
    """-1, 0 or 1, proved. Raises Undecided for a number that no ball separates from zero."""
    if not isinstance(value, Node):
        return 0 if not value else 1 if value > ZERO else -1
    for precision in PRECISIONS:
        low, high = _enclosure(value, precision)
        if low > 0 or high < 0 or low == high:
            return int(low > 0) - int(high < 0)
        if precision == PRECISIONS[1] and (side := _algebraic_sign(value, Interval(low, high))) is not None:
            return side
    if _enclosure(value, PRECISIONS[2]).bounded:  # so the number is well defined
        from robustcheck.formulas.identities import is_zero

        if is_zero(value):
            return 0
    raise Undecided(f"could not decide whether {describe(value)} is zero")


def _algebraic_sign(value: Node, found: Interval) -> int | None:
    """The sign of a number made of roots: it is zero once it is closer to zero than it could otherwise be."""
    bits, precision = separation(value), PRECISIONS[1]
    if bits is None or bits > MAX_SEPARATION:
        return None
    if bits > precision and cancels(value):  # This is quicker than balls that long.
        return 0
    while found.low <= 0 <= found.high:
        if found.magnitude < fmpq(2) ** -bits:
            return 0
        if precision > MAX_SEPARATION:
            return None
        precision *= 2
        found = _enclosure(value, precision)
    return 1 if found.low > 0 else -1


def compare(first: Expr, second: Expr) -> int:
    return 0 if first is second else sign(first - second)


by_value = cmp_to_key(compare)  # a key for min, max and sorted


def dot(first: Iterable[Expr], second: Iterable[Expr]) -> Expr:
    return total(a * b for a, b in zip(first, second, strict=True) if a and b)


def rounded(value: Any, up: bool, digits: int = DIGITS) -> Any:
    """A rational rounded up or down to about `digits` significant decimal digits. Infinity is kept."""
    if isinstance(value, Infinity) or not value:
        return value
    unit = fmpq(10) ** ((value.p.bit_length() - value.q.bit_length()) * 30103 // 100000 - digits)
    return ((value / unit).ceil() if up else (value / unit).floor()) * unit


def bounds(value: Expr) -> Interval:
    """Rational bounds on a number: itself when it is rational, and about 20 digits otherwise."""
    if not isinstance(value, Node):
        return Interval(value, value)
    for precision in PRECISIONS[1:]:
        low, high = found = _enclosure(value, precision)
        if found.bounded and (high - low) * 10 ** (2 * DIGITS) <= found.magnitude:
            return found if low == high else Interval(rounded(low, up=False), rounded(high, up=True))
        if low <= 0 <= high and sign(value) == 0:
            return Interval(ZERO, ZERO)
    raise InputError(f"{describe(value)} is too large or too small to hold (the limit is 10^±19,000)")


def approximate(value: Expr, digits: int = 6) -> str:
    """A short decimal for people to read."""
    middle = bounds(value).middle
    near = rounded(middle, up=True, digits=digits + 6)
    number = Decimal(str(near.p)) / Decimal(str(near.q))
    return f"{float(number):.{digits}g}" if abs(number.adjusted()) < 300 else f"{number:.{digits - 1}e}"


def to_float(value: Expr) -> float:
    try:
        return float(bounds(value).middle if isinstance(value, Node) else value)
    except OverflowError:
        raise InputError(f"{shorten(approximate(value))} is too large for floating point") from None


class Evaluation:
    """Exact values of expressions at one point, sharing the work between them.

    An undefined expression raises DomainError. A `step` at a tie stays as it is, so a derivative at a
    kink comes back with `is_constant` false. `edges` collects the bases of fractional powers that
    vanish at the point: there the expression may be undefined arbitrarily close by.
    """

    def __init__(self, point: Mapping[Node, Expr]) -> None:
        self.memo: dict[Node, Expr] = dict(point)
        self.edges: list[Node] = []

    def __call__(self, expression: Expr) -> Expr:
        return fold(expression, self._value, self.memo) if isinstance(expression, Node) else expression

    def _value(self, node: Node) -> Expr:
        args, op = operands(node, self.memo), node.op
        if op in ("add", "mul", "var") or not all(map(is_constant, args)):
            return rebuild(node, args)
        if op in ("max", "min"):
            return (max if op == "max" else min)(args, key=by_value)
        if op == "step":
            side = sign(args[0])
            return fmpq(int(side > 0)) if side else node
        if op == "abs":
            return args[0] * sign(args[0])
        if op == "log" or (op == "pow" and (node.data < 0 or node.data.q != 1)):
            side = sign(args[0])
            if side == 0 and op == "pow" and node.data > 0 and not node.constant:
                self.edges.append(node.args[0])
            if side == 0 or (side < 0 and (op == "log" or node.data.q != 1)):
                try:
                    return rebuild(node, [fmpq(side)])
                except DomainError as error:
                    raise DomainError(f"{error}, in {describe(node)}") from None
        return rebuild(node, args)

    def restricted(self, expression: Expr, free: Sequence[Node]) -> Expr:
        """`expression` as a function of `free` alone, with the other variables at the point.

        The cost follows the number of terms that hold `free`, not the length of shared sums.
        """
        memo: dict[Node, Expr] = {symbol: symbol for symbol in free}

        def rule(node: Node) -> Expr:
            moving = {
                k: memo[arg]
                for k in positions(node, free)
                if type(arg := node.args[k]) is Node and not is_constant(memo[arg])
            }
            if not moving:
                return self(node)
            if node.op == "add" and len(moving) < len(node.args):
                weights = node.data[1]
                changes = [(weights[k], term - self(node.args[k])) for k, term in moving.items()]
                return linear([*changes, (ONE, self(node))])
            return rebuild(node, [moving[k] if k in moving else self(arg) for k, arg in enumerate(node.args)])

        return fold(expression, rule, memo, relevant(free)) if isinstance(expression, Node) else expression
