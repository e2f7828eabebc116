"""How a formula in one variable behaves as x ↓ 0, as a sum of terms c · x^a · (−log x)^b."""

from typing import Any, NamedTuple

from flint import fmpq

from robustcheck.check.jobs import job, remembered, spend
from robustcheck.errors import DomainError, Undecided
from robustcheck.formulas.derivative import derivative
from robustcheck.formulas.expression import (
    MINUS_ONE,
    ONE,
    ZERO,
    Expr,
    Node,
    apply,
    fold,
    power,
    variable,
    walk,
)
from robustcheck.formulas.intervals import INF, NEG_INF
from robustcheck.formulas.printing import describe
from robustcheck.formulas.reals import Evaluation, sign
from robustcheck.formulas.work import weight

TERMS = 8  # kept of each expansion
STEPS = 8  # of work, for one term or one node of its coefficient
Order = tuple[fmpq, fmpq]  # (a, b)
CONSTANT: Order = (ZERO, ZERO)


class Series(NamedTuple):
    """Nonzero terms, the largest first, and a remainder that is O(x^e) for every e < `error`."""

    terms: list[tuple[Order, Expr]]
    error: Any = INF

    @property
    def order(self) -> Any:
        """The whole is O(x^e) for every e below this."""
        return self.terms[0][0][0] if self.terms else self.error

    def plus(self, other: "Series", factor: Expr = ONE) -> "Series":
        return _tidy(self.terms + [(key, factor * c) for key, c in other.terms], min(self.error, other.error))

    def times(self, other: "Series") -> "Series":
        terms = [((a + p, b + q), c * d) for (a, b), c in self.terms for (p, q), d in other.terms]
        return _tidy(terms, min(self.error + other.order, other.error + self.order))

    def leading(self) -> tuple[Order, Expr]:
        if not self.terms:
            raise Undecided("its leading terms cancel")
        return self.terms[0]

    def limit(self) -> Any:
        """An exact number, INF or NEG_INF."""
        if self.order > 0:
            return ZERO
        (a, b), c = self.leading()
        return (INF if sign(c) > 0 else NEG_INF) if a < 0 or b > 0 else ZERO if b else c


def _tidy(terms: list[tuple[Order, Expr]], error: Any) -> Series:
    sums: dict[Order, Expr] = {}
    for key, c in terms:
        if key[0] < error:
            sums[key] = sums.get(key, ZERO) + c
    # Each sign takes a pass over the whole of a coefficient.
    spend(STEPS * (len(terms) + sum(weight(c) + len(walk([c])) for c in sums.values())))
    keys = sorted((key for key in sums if sign(sums[key])), key=lambda k: (k[0], -k[1]))
    error = keys[TERMS][0] if len(keys) > TERMS else error
    return Series([(key, sums[key]) for key in keys if key[0] < error], error)


def _number(value: Expr) -> Series:
    return _tidy([(CONSTANT, value)], INF)


def _taylor(function: Expr, symbol: Node, inner: Series) -> Series:
    """An analytic function of a series that tends to a number at the pace of a power of x."""
    centre = dict(inner.terms).get(CONSTANT, ZERO)
    rest = inner.plus(_number(centre), MINUS_ONE)
    if not rest.order > 0:
        raise Undecided("a part of it is not a power series")
    value, found, term = Evaluation({symbol: centre}), Series([], rest.order * TERMS), _number(ONE)
    for k in range(1, TERMS + 1):
        found = found.plus(term, value(function))
        function, term = derivative(function, symbol) / k, term.times(rest)
    return found


def _sign(series: Series) -> int:
    return 0 if series.order is INF else sign(series.leading()[1])


@job()
@remembered
def expand(expression: Expr, symbol: Node) -> Series:
    """The expansion as `symbol` ↓ 0, of a formula in it alone. Raises Undecided where there is none."""
    memo: dict[Node, Series] = {symbol: Series([((ONE, ZERO), ONE)])}
    u = variable("u")

    def rule(node: Node) -> Series:
        if node.constant:
            return _number(Evaluation({})(node))
        first, *others = args = [memo[arg] if isinstance(arg, Node) else _number(arg) for arg in node.args]
        if node.op == "add":
            first = _number(node.data[0])
            for factor, arg in zip(node.data[1], args, strict=True):
                first = first.plus(arg, factor)
            return first
        if node.op in ("mul", "max", "min"):
            for other in others:
                if node.op == "mul":
                    first = first.times(other)
                elif (_sign(other.plus(first, MINUS_ONE)) > 0) == (node.op == "max"):
                    first = other
            return first
        if node.op == "abs":
            return first.times(_number(fmpq(_sign(first))))
        if node.op == "step":
            return _number(fmpq(int(sign(first.leading()[1]) > 0)))
        if node.op not in ("pow", "log"):
            return _taylor(apply(node.op, u), u, first)
        if node.op == "pow" and node.data > 0 and first.order is INF:
            return first
        (a, b), c = first.leading()
        unit = first.times(Series([((-a, -b), 1 / c)]))
        if (node.op == "log" or node.data.q != 1) and sign(c) < 0:
            raise DomainError("it is undefined there")
        if node.op == "pow":
            scale = Series([((a * node.data, b * node.data), power(c, node.data))])
            return scale.times(_taylor(power(u, node.data), u, unit))
        if b:
            raise Undecided("it has a logarithm of a logarithm")
        logarithm = _tidy([((ZERO, ONE), -a), (CONSTANT, apply("log", c))], INF)
        return logarithm.plus(_taylor(apply("log", u), u, unit))

    try:
        return fold(expression, rule, memo) if isinstance(expression, Node) else _number(expression)
    except (Undecided, DomainError) as reason:
        raise Undecided(f"{describe(expression)} could not be expanded at zero: {reason}") from None
