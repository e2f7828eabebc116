"""Encloses the rate of change of a Lipschitz formula, from the rates of its variables."""

from collections.abc import Callable, Mapping

from robustcheck.check.jobs import spend
from robustcheck.check.recursions.curves import STILL
from robustcheck.check.recursions.slopes import Slopes, Term
from robustcheck.check.stochastic.sizes import raised
from robustcheck.formulas import expression as ex
from robustcheck.formulas.expression import ZERO, Expr, Node
from robustcheck.formulas.intervals import EVERYTHING, Interval, hull
from robustcheck.formulas.work import weight


class Rates:
    """Each variable's rate lies in `given`, and the others stand still. `slopes` must have seen the formulas."""

    def __init__(self, slopes: Slopes, given: Mapping[Node, Interval]) -> None:
        self.slopes, self.given = slopes, given
        self._memo: dict[Node, Interval] = {}

    def __call__(self, expression: Expr) -> Interval:
        if not isinstance(expression, Node):
            return STILL
        if expression in self._memo:
            return self._memo[expression]
        return ex.fold(expression, lambda node: self._rate(node, self), self._memo, self._needs)

    def _needs(self, node: Node) -> list[Node]:
        return _members([*(self.slopes.terms[node] or ()), *self.slopes.grouped(node)])

    def _rate(self, node: Node, of: Callable[[Expr], Interval]) -> Interval:
        if node.op == "var":
            return self.given.get(node, STILL)
        if (terms := self.slopes.terms[node]) is None:
            return EVERYTHING
        found, grouped = _total(terms, of), self.slopes.grouped(node)
        return found.meet(_total(grouped, of)) if grouped else found

    def but(self, symbol: Node, rate: Interval, expression: Expr) -> Interval:
        """The enclosure when one variable has another rate. Only what holds it is worked out again."""
        slopes, memo = self.slopes, {symbol: rate}

        def of(u: Expr) -> Interval:
            return memo[u] if isinstance(u, Node) and symbol in slopes.support(u) else self(u)

        def changed(node: Node) -> list[Term]:
            """The few terms of a wide sum that hold the variable."""
            if len(node.args) <= ex.WIDE or node not in slopes.sums or slopes.grouped(node):
                return []
            return [slopes.sums[node][k] for k in ex.positions(node, [symbol])]

        def below(node: Node) -> list[Node]:
            return [u for u in _members(changed(node)) or self._needs(node) if symbol in slopes.support(u)]

        def rule(node: Node) -> Interval:
            if few := changed(node):  # Each end of the whole is the sum of its terms' ends.
                whole, old, new = self(node), _total(few, self), _total(few, of)
                return Interval(whole.low - old.low + new.low, whole.high - old.high + new.high)
            return self._rate(node, of)

        return ex.fold(expression, rule, memo, below) if isinstance(expression, Node) else STILL


def _members(terms: list[Term]) -> list[Node]:
    return [u for term in terms for _, u in term.members if isinstance(u, Node)]


def _total(terms: list[Term], of: Callable[[Expr], Interval]) -> Interval:
    low, high, count = ZERO, ZERO, 0
    for members, p in terms:
        parts = [of(u).scaled(c) for c, u in members]
        if p:
            size = raised(sum((raised(part.magnitude, p) for part in parts), ZERO), 1 / p)
            parts = [Interval(-size, size)]
        term = hull(*parts)
        low, high, count = low + term.low, high + term.high, count + len(members)
    spend(count * (1 + weight(high)))
    return Interval(low, high)
