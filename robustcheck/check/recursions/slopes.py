"""Global Lipschitz rules: how the rate of change of each node follows from those of simpler ones.

Along any segment, at almost every point, a node's rate is a sum of `Term`s in the rates u′ of other nodes.
A node that has such a rule, down to the variables, is globally Lipschitz.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from flint import fmpq

from robustcheck.check.jobs import spend
from robustcheck.check.recursions.curves import slope_range
from robustcheck.check.stochastic import shapes
from robustcheck.check.stochastic.costs import extent
from robustcheck.check.stochastic.germs import T
from robustcheck.check.stochastic.sizes import Sizes, raised
from robustcheck.errors import DomainError
from robustcheck.formulas import expression as ex
from robustcheck.formulas.derivative import derivative, slope_of
from robustcheck.formulas.expression import MINUS_ONE, ONE, ZERO, Expr, Node
from robustcheck.formulas.intervals import EVERYTHING, INF, Interval

LARGE, MAX_WASTED = 40, 5_000  # nodes: in a large formula, and in all those on which the costly rules fail


class Term(NamedTuple):
    """A number in the convex hull of the c u′, or, with `p`, one no larger than the p-norm of the c u′."""

    members: Sequence[tuple[fmpq, Expr]]
    p: fmpq | None = None


def _between(slope: Interval, u: Expr) -> Term:
    return Term([(slope.low, u)] if slope.low == slope.high else [(slope.low, u), (slope.high, u)])


class Slopes:
    """The rules for the nodes of some formulas. `sizes` must have proved them defined everywhere."""

    def __init__(self, sizes: Sizes) -> None:
        self.sizes = sizes
        self.terms: dict[Node, list[Term] | None] = {}
        self.sums: dict[Node, list[Term]] = {}  # those whose terms are their operands, in order
        self._supports: dict[Node, frozenset[Node]] = {}
        self._groups: dict[Node, list[Term]] = {}
        self._wasted = 0

    def lipschitz(self, expression: Expr) -> bool:
        return not isinstance(expression, Node) or ex.fold(expression, self._rule, self.terms) is not None

    def support(self, expression: Expr) -> frozenset[Node]:
        """The variables that it mentions."""

        def rule(node: Node) -> frozenset[Node]:
            own = frozenset([node] if node.op == "var" else [])
            parts = [self._supports[child] for child in node.children]
            widest = max(parts, key=len, default=own)  # Many nodes can share one large set.
            if parts and all(part is widest or part <= widest for part in parts):
                return widest
            spend(sum(map(len, parts)))
            return own.union(*parts)

        return ex.fold(expression, rule, self._supports) if isinstance(expression, Node) else frozenset()

    def _rule(self, node: Node) -> list[Term] | None:
        if node.constant or node.op == "var":
            return []
        if (inner := shapes.log_sum_exp(node)) and all(map(self.lipschitz, inner)):
            return [Term([(ONE, u) for u in inner])]
        if (parts := shapes.norm(node, self.sizes)) and all(self.lipschitz(u) for _, u in parts):
            return [Term([(raised(self.sizes(w).high, node.data), u) for w, u in parts], 1 / node.data)]
        if (share := shapes.softmax(node)) and all(map(self.lipschitz, share[1])):
            scale = raised(self.sizes(share[0]).low, MINUS_ONE) / 4  # p′ = p(1 - p) × a mean gap's rate
            return [Term([(ONE, ZERO), *((scale, gap) for gap in share[1])])] if scale is not INF else None
        if (mean := shapes.boltzmann(node)) and all(map(self.lipschitz, values := mean[1])):
            tilt = fmpq(len(values) - 1, 4)  # Each p_j p_k β|v_j - v_k| is at most 1/4.
            return [Term([(ONE, v) for v in values]), *(_between(Interval(-tilt, tilt), v) for v in values)]
        if all(map(self.lipschitz, node.args)) and (terms := self._chain(node)):
            return terms
        spend(size := len(ex.walk([node])))
        if size > LARGE and self._wasted > MAX_WASTED:
            return None
        terms = self._gate(node) or self._partials(node)
        self._wasted += size if size > LARGE and not terms else 0
        return terms

    def _gate(self, node: Node) -> list[Term] | None:
        for u, function in shapes.gates(node):
            if self.lipschitz(u) and (slope := slope_range(function, self.sizes(u))).bounded:
                return [_between(slope, u)]
        return None

    def _chain(self, node: Node) -> list[Term] | None:
        args = node.args
        if node.op == "add":
            self.sums[node] = [Term([member]) for member in zip(node.data[1], args, strict=True)]
            return self.sums[node]
        if node.op in ("max", "min"):
            return [Term([(ONE, arg) for arg in args])]
        if node.op == "abs":
            return [_between(Interval(MINUS_ONE, ONE), args[0])]
        if node.op == "mul":
            spend(len(args) ** 2)
            partials = [
                (ex.product(args[:k] + args[k + 1 :]), u) for k, u in enumerate(args) if not u.constant
            ]
        else:
            partials = [(slope_of(node), args[0])]
        slopes = [(_enclose(self.sizes, slope), u) for slope, u in partials]
        return [_between(*pair) for pair in slopes] if all(slope.bounded for slope, _ in slopes) else None

    def _partials(self, node: Node) -> list[Term] | None:
        """Bounded partial derivatives in the variables and in the norms, which are not smooth at zero."""
        norms = [u for u in ex.walk(node.args) if (t := self.terms[u]) and t[0].p and self.sizes(u).low == 0]
        hidden = {u: ex.variable(f"#{k}") for k, u in enumerate(norms)}
        shown: dict[Node, Expr] = {symbol: u for u, symbol in hidden.items()}
        outer, terms = ex.substitute([node], hidden)[0], []
        for part in ex.walk([outer]):  # The chain rule needs every root to be locally Lipschitz.
            root = part.op == "pow" and 0 < part.data < 1 and not part.constant
            if root and not self.sizes.positive(ex.substitute(part.args, shown)[0]):
                return None
        for symbol in ex.variables(outer):
            spend(extent(partial := derivative(outer, symbol)))
            slope = _enclose(self.sizes, ex.substitute([partial], shown)[0])
            if not slope.bounded:
                return None
            terms.append(_between(slope, shown.get(symbol, symbol)))
        return terms

    def grouped(self, node: Node) -> list[Term]:
        """A second rule for a sum, in which curved terms in one and the same variable are taken together."""
        if node in self.sums and node not in self._groups:
            groups: dict[Any, list[tuple[fmpq, Node]]] = {}
            for weight, u in zip(node.data[1], node.args, strict=True):
                alone = u.op != "var" and len(self.support(u)) == 1
                groups.setdefault(self.support(u) if alone else u, []).append((weight, u))
            joined = map(self._joined, groups.values()) if len(groups) < len(node.args) else ()
            self._groups[node] = [term for terms in joined for term in terms]
        return self._groups.get(node, [])

    def _joined(self, group: list[tuple[fmpq, Node]]) -> list[Term]:
        if len(group) > 1:
            (symbol,) = self.support(group[0][1])
            slope = slope_range(ex.substitute([ex.linear(group)], {symbol: T})[0], EVERYTHING)
            if slope.bounded:
                return [_between(slope, symbol)]
        return [Term([member]) for member in group]


def _enclose(sizes: Sizes, expression: Expr) -> Interval:
    try:
        return sizes(expression)
    except DomainError:
        return EVERYTHING
