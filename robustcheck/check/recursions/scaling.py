"""The scaling limit h∞, by rules. Each rule proves h(x) - h∞(x) = o(‖x‖), which is uniform convergence."""

from __future__ import annotations

from collections.abc import Sequence

from robustcheck.check.jobs import kept
from robustcheck.check.stochastic import shapes
from robustcheck.check.stochastic.germs import T, germ, order
from robustcheck.check.stochastic.sizes import Sizes
from robustcheck.errors import DomainError, Undecided
from robustcheck.formulas import expression as ex
from robustcheck.formulas.expression import ONE, ZERO, Expr, Node
from robustcheck.formulas.intervals import INF, NEG_INF, Interval

MAX_SPREAD = 200  # products multiplied out, in one model


class Scaling:
    """`Scaling(sizes)(h)` is h∞, or None where no rule applies. h must be defined everywhere."""

    def __init__(self, sizes: Sizes) -> None:
        self.sizes = sizes
        self.memo: dict[Node, Expr | None] = {}
        self._spread = 0

    def __call__(self, expression: Expr) -> Expr | None:
        return ex.fold(expression, self._rule, self.memo) if isinstance(expression, Node) else ZERO

    def each(self, parts: Sequence[Expr]) -> list[Expr] | None:
        limits = []
        for part in parts:
            if (limit := self(part)) is None:
                return None
            limits.append(limit)
        return limits

    def _rule(self, node: Node) -> Expr | None:
        if self.sizes.degree(node) < ONE:
            return ZERO
        if node.op == "var":
            return node
        if node.op in ("add", "abs", "max", "min") and (limits := self.each(node.args)):
            if node.op == "add":
                return ex.linear(zip(node.data[1], limits, strict=True))
            return ex.rebuild(node, limits)
        if (inner := shapes.log_sum_exp(node)) and (limits := self.each(inner)):
            return ex.extremum("max", limits)
        if (parts := shapes.norm(node, self.sizes)) and (limits := self.each([u for _, u in parts])):
            return _norm([(w, u) for (w, _), u in zip(parts, limits, strict=True) if u], 1 / node.data)
        if (mean := shapes.boltzmann(node)) and (limits := self.each(mean[1])):
            return ex.extremum(mean[0], limits)
        if node.op == "mul":
            moving = [arg for arg in node.args if not arg.constant]
            if len(moving) == 1 and (limit := self(moving[0])) is not None:
                return ex.product([*(arg for arg in node.args if arg.constant), limit])
        for u, function in shapes.gates(node):
            if (limit := self._through(u, function)) is not None:
                return limit
        return self._multiplied_out(node) if node.op == "mul" else None

    def _through(self, u: Node, function: Expr) -> Expr | None:
        """A continuous f with f(t)/t → a at +∞ and → b at -∞ has f(u) = a max(u, 0) + b min(u, 0) + o(u)."""
        if (inner := self(u)) is None:
            return None
        reach = self.sizes(u)
        try:
            slopes = _slopes_at_infinity(function, reach)
        except (Undecided, DomainError):
            return None
        if not slopes:
            return None
        a, b = slopes[0], slopes[-1]
        if not a - b:
            return a * inner
        if not a + b:
            return a * ex.apply("abs", inner)
        return a * ex.extremum("max", [inner, ZERO]) + b * ex.extremum("min", [inner, ZERO])

    def _multiplied_out(self, node: Node) -> Expr | None:
        for k, factor in enumerate(node.args):
            if factor.op == "add" and not factor.constant and self._spread < MAX_SPREAD:
                self._spread += 1
                others = ex.product(node.args[:k] + node.args[k + 1 :])
                if limits := self.each([others * u for u in factor.args] + [others * factor.data[0]]):
                    return ex.linear(zip((*factor.data[1], ONE), limits, strict=True))
        return None


@kept
def _slopes_at_infinity(function: Expr, domain: Interval) -> list[Expr]:
    """The limit of f(t)/t at each infinite end of the domain, +∞ first; empty unless all are proved."""
    Sizes({T: domain})(function)  # It must be defined there.
    sides = [side for side, end in ((1, domain.high), (-1, domain.low)) if end is INF or end is NEG_INF]
    ratios = [germ(side * ex.substitute([function], {T: side * T})[0]).ratio(order(1)) for side in sides]
    slopes = [ratio for ratio in ratios if ratio is not None]
    return slopes if len(slopes) == len(sides) else []


def _norm(parts: list[tuple[Expr, Expr]], p: Expr) -> Expr:
    if len(parts) == 1:
        return ex.power(parts[0][0], 1 / p) * ex.apply("abs", parts[0][1])
    even = not isinstance(p, Node) and (p / 2).q == 1
    sizes = [u if even or (isinstance(u, Node) and u.op == "abs") else ex.apply("abs", u) for _, u in parts]
    return ex.power(ex.total(w * ex.power(u, p) for (w, _), u in zip(parts, sizes, strict=True)), 1 / p)
