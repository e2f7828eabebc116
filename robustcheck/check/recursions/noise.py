"""Assumption 2, proved from the formulas: the noise grows at most linearly, and the bias dies away."""

from __future__ import annotations

from flint import fmpq

from robustcheck.check.recursions import shapes
from robustcheck.check.recursions.germs import CONSTANT, T, germ
from robustcheck.check.recursions.scaling import Scaling
from robustcheck.check.recursions.sizes import Sizes
from robustcheck.check.recursions.steps import defined_on_counts
from robustcheck.errors import DomainError, Undecided
from robustcheck.formulas import expression as ex
from robustcheck.formulas.expression import ONE, ZERO, Expr, Node
from robustcheck.formulas.intervals import INF, Interval


class Growth:
    """Bounds on formulas in the state x and the count n ≥ 1."""

    def __init__(self, counter: Node) -> None:
        self.counter, self.sizes = counter, Sizes({counter: Interval(ONE, INF)})
        self._scaling = Scaling(self.sizes)

    def _timeless(self, expression: Expr) -> bool:
        return self.counter not in ex.variables(expression)

    def _stateless(self, expression: Expr) -> bool:
        return ex.variables(expression) in ([], [self.counter])

    def _in_time(self, expression: Expr) -> Expr | None:
        """The finite limit of a formula in n alone, if one is proved."""
        return germ(ex.substitute([expression], {self.counter: T})[0]).ratio(CONSTANT)

    def linear(self, expression: Expr) -> bool:
        """Whether |expression| ≤ K (1 + ‖x‖) for all x and n."""
        try:
            if self.sizes.degree(expression := shapes.with_squares([expression])[0], self.counter) <= ONE:
                return True
            if self._timeless(expression):
                return self._scaling(expression) is not None
            return self._stateless(expression) and self._in_time(expression) is not None
        except (DomainError, Undecided):
            return False

    def vanishing(self, expression: Expr) -> bool:
        """Whether |expression| ≤ δ(n) (1 + ‖x‖) for all x, with δ(n) → 0."""
        known: dict[Node, bool] = {}

        def rule(node: Node) -> bool:
            try:
                if self._stateless(node):
                    return self._in_time(node) == ZERO
                parts = [known[arg] if isinstance(arg, Node) else not arg for arg in node.args]
                if node.op in ("add", "abs", "max", "min", "sin", "tanh", "atan"):
                    return all(parts) and not (node.op == "add" and node.data[0])
                others = [arg for arg in node.args if not self.sizes(arg).bounded]
                if node.op == "mul" and any(
                    p and others in ([], [u]) for p, u in zip(parts, node.args, strict=True)
                ):
                    return True
                return node.op in ("mul", "pow") and self._product(node.args if node.op == "mul" else (node,))
            except (DomainError, Undecided):
                return False

        if not isinstance(expression := shapes.with_squares([expression])[0], Node):
            return not expression
        return defined_on_counts(expression, self.counter) and ex.fold(expression, rule, known)

    def _product(self, factors: tuple[Node, ...]) -> bool:
        """Factors in n alone tend to zero together, and the others are at most linear.

        A divisor D that is a sum of nonnegative terms lends a little of its power to its terms in n:
        D^-k ≤ (those terms)^-a × D^(a - k).
        """
        if self._split(list(factors)):
            return True
        for k, factor in enumerate(factors):
            terms = shapes.summands(factor.args[0]) if factor.op == "pow" and factor.data < 0 else None
            if terms and all(self.sizes(term).low >= 0 for _, term in terms):
                timed = ex.total(weight * term for weight, term in terms if self._stateless(term))
                for lent in (-factor.data, -factor.data * fmpq(1, 8)) if self.sizes(timed).low > 0 else ():
                    parts = [ex.power(timed, -lent), ex.power(factor.args[0], factor.data + lent)]
                    if self._split([*factors[:k], *parts, *factors[k + 1 :]]):
                        return True
        return False

    def _split(self, factors: list[Expr]) -> bool:
        timed = ex.product(filter(self._stateless, factors))
        return self._in_time(timed) == ZERO and self.linear(
            ex.product(f for f in factors if not self._stateless(f))
        )
