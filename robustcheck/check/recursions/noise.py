"""Assumption 2, proved from the formulas: the noise grows at most linearly, and the bias dies away."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import filterfalse

from flint import fmpq

from robustcheck.check.recursions.scaling import Scaling
from robustcheck.check.stochastic import shapes
from robustcheck.check.stochastic.germs import CONSTANT, T, germ
from robustcheck.check.stochastic.rewriting import reshaped
from robustcheck.check.stochastic.sizes import Sizes
from robustcheck.check.stochastic.steps import defined_on_counts
from robustcheck.errors import DomainError, Undecided
from robustcheck.formulas import expression as ex
from robustcheck.formulas.expression import ONE, ZERO, Expr, Node
from robustcheck.formulas.intervals import INF, Interval


class Growth:
    """Bounds on formulas in the state x and the count n ≥ 1."""

    def __init__(self, counter: Node) -> None:
        self.counter, self.sizes = counter, Sizes({counter: Interval(ONE, INF)})
        self._scaling = Scaling(self.sizes)
        self._without_state: dict[Node, bool] = {}

    def _stateless(self, expression: Expr) -> bool:
        def rule(node: Node) -> bool:
            return node is self.counter if node.op == "var" else all(known[u] for u in node.children)

        known = self._without_state
        return not isinstance(expression, Node) or ex.fold(expression, rule, known)

    def _split(self, factors: Sequence[Expr]) -> tuple[Expr | None, Expr]:
        """The finite limit of the factors in n alone, if one is proved, and the product of the others."""
        timed = ex.substitute([ex.product(filter(self._stateless, factors))], {self.counter: T})[0]
        return germ(timed).ratio(CONSTANT), ex.product(filterfalse(self._stateless, factors))

    def linear(self, expression: Expr) -> bool:
        """Whether |expression| ≤ K (1 + ‖x‖) for all x and n."""
        try:
            if self.sizes.degree(expression := reshaped([expression])[0], self.counter) <= ONE:
                return True
            terms = expression.args if isinstance(expression, Node) and expression.op == "add" else ()
            return self._settles(expression) or (bool(terms) and all(map(self._settles, terms)))
        except (DomainError, Undecided):
            return False

    def _settles(self, term: Expr) -> bool:
        """Its factors in n alone have a finite limit together, and the others are at most linear."""
        limit, rest = self._split(term.args if isinstance(term, Node) and term.op == "mul" else [term])
        if limit is None or self.sizes.degree(rest, self.counter) <= ONE:
            return limit is not None
        return self.counter not in ex.variables(rest) and self._scaling(rest) is not None

    def vanishing(self, expression: Expr) -> bool:
        """Whether |expression| ≤ δ(n) (1 + ‖x‖) for all x, with δ(n) → 0."""
        known: dict[Node, bool] = {}

        def rule(node: Node) -> bool:
            try:
                if self._stateless(node):
                    return self._fades([node])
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

        if not isinstance(expression := reshaped([expression])[0], Node):
            return not expression
        return defined_on_counts(expression, self.counter) and ex.fold(expression, rule, known)

    def _product(self, factors: tuple[Node, ...]) -> bool:
        """Factors in n alone tend to zero together, and the others are at most linear.

        A divisor D that is a sum of nonnegative terms lends a little of its power to its terms in n:
        D^-k ≤ (those terms)^-a × D^(a - k).
        """
        if self._fades(factors):
            return True
        for k, factor in enumerate(factors):
            terms = shapes.summands(factor.args[0]) if factor.op == "pow" and factor.data < 0 else None
            if terms and all(self.sizes(term).low >= 0 for _, term in terms):
                timed = ex.total(weight * term for weight, term in terms if self._stateless(term))
                for lent in (-factor.data, -factor.data * fmpq(1, 8)) if self.sizes(timed).low > 0 else ():
                    parts = [ex.power(timed, -lent), ex.power(factor.args[0], factor.data + lent)]
                    if self._fades([*factors[:k], *parts, *factors[k + 1 :]]):
                        return True
        return False

    def _fades(self, factors: Sequence[Expr]) -> bool:
        limit, rest = self._split(factors)
        return limit == ZERO and self.linear(rest)
