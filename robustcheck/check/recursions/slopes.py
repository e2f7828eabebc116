"""Global Lipschitz rules: how the rate of change of each node follows from those of simpler ones.

Along any segment, at almost every point, a node's rate is a sum of `Term`s in the rates u′ of other nodes.
A node that has such a rule, down to the variables, is globally Lipschitz.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise, permutations
from typing import Any, NamedTuple

from flint import fmpq

from robustcheck.check.stochastic import shapes
from robustcheck.check.stochastic.germs import T
from robustcheck.check.stochastic.sizes import Sizes, raised
from robustcheck.errors import DomainError
from robustcheck.formulas import expression as ex
from robustcheck.formulas.derivative import derivative, slope_of
from robustcheck.formulas.expression import MINUS_ONE, ONE, ZERO, Expr, Node
from robustcheck.formulas.intervals import EVERYTHING, INF, Interval, hull
from robustcheck.formulas.polynomial import affine

STILL = Interval(ZERO, ZERO)
MAX_CUTS, CUT_WORK = 120, 12_000  # in sharpening the slope of a function of one quantity; cuts × nodes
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
        self._supports: dict[Node, frozenset[Node]] = {}
        self._groups: dict[Node, list[Term] | None] = {}
        self._sums: set[Node] = set()  # whose terms are their operands, in order
        self._wasted = 0

    def lipschitz(self, expression: Expr) -> bool:
        return not isinstance(expression, Node) or ex.fold(expression, self._rule, self.terms) is not None

    def support(self, expression: Expr) -> frozenset[Node]:
        """The variables that it mentions."""

        def rule(node: Node) -> frozenset[Node]:
            own = frozenset([node] if node.op == "var" else [])
            parts = [self._supports[child] for child in node.children]
            widest = max(parts, key=len, default=own)  # Many nodes can share one large set.
            return widest if all(part is widest or part <= widest for part in parts) else own.union(*parts)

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
        size = len(ex.walk([node]))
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
            self._sums.add(node)
            return [Term([member]) for member in zip(node.data[1], args, strict=True)]
        if node.op in ("max", "min"):
            return [Term([(ONE, arg) for arg in args])]
        if node.op == "abs":
            return [_between(Interval(MINUS_ONE, ONE), args[0])]
        if node.op == "mul":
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
            slope = _enclose(self.sizes, ex.substitute([derivative(outer, symbol)], shown)[0])
            if not slope.bounded:
                return None
            terms.append(_between(slope, shown.get(symbol, symbol)))
        return terms

    def rates(self, given: Mapping[Node, Interval]) -> Callable[..., Interval]:
        """A function that encloses the rate of a Lipschitz formula, when each variable's lies in `given`.

        Variables that are not given stand still. Its optional second argument, a pair (variable, range),
        overrides one of them; only the nodes that hold that variable are then worked out again.
        """
        shared: dict[Node, Interval] = {}

        def rate(expression: Expr, own: tuple[Node, Interval] | None = None) -> Interval:
            memo = dict([own]) if own else shared

            def moved(u: Expr) -> bool:
                return isinstance(u, Node) and (own is None or own[0] in self.support(u))

            def of(u: Expr) -> Interval:
                return STILL if not isinstance(u, Node) else memo[u] if moved(u) else rate(u)

            def changed(node: Node) -> list[Term] | None:
                """The few terms of a wide sum that hold the overridden variable."""
                if own is None or node.op != "add" or len(node.args) <= ex.WIDE or self._grouped(node):
                    return None
                terms = self.terms[node] if node in self._sums else None
                return terms and [terms[k] for k in ex.positions(node, own[:1])]

            def below(node: Node) -> list[Any]:
                terms = changed(node) or [*(self.terms[node] or ()), *(self._grouped(node) or ())]
                return [u for term in terms for _, u in term.members if moved(u)]

            def rule(node: Node) -> Interval:
                if node.op == "var":
                    return given.get(node, STILL)
                if (terms := self.terms[node]) is None:
                    return EVERYTHING
                if (few := changed(node)) and (whole := rate(node)).bounded:
                    old, new = _total(few, rate), _total(few, of)
                    return Interval(whole.low - old.low + new.low, whole.high - old.high + new.high)
                found, grouped = _total(terms, of), self._grouped(node)
                return found.meet(_total(grouped, of)) if grouped else found

            return ex.fold(expression, rule, memo, below) if isinstance(expression, Node) else STILL

        return rate

    def _grouped(self, node: Node) -> list[Term] | None:
        """A second rule for a sum, in which curved terms in one and the same variable are taken together."""
        if node not in self._groups:
            self._groups[node] = None
            if node in self._sums:
                groups: dict[Any, list[tuple[fmpq, Node]]] = {}
                for weight, u in zip(node.data[1], node.args, strict=True):
                    alone = u.op != "var" and len(self.support(u)) == 1
                    groups.setdefault(self.support(u) if alone else u, []).append((weight, u))
                if len(groups) < len(node.args):
                    self._groups[node] = [term for group in groups.values() for term in self._joined(group)]
        return self._groups[node]

    def _joined(self, group: list[tuple[fmpq, Node]]) -> list[Term]:
        if len(group) > 1:
            (symbol,) = self.support(group[0][1])
            slope = slope_range(ex.substitute([ex.linear(group)], {symbol: T})[0], EVERYTHING)
            if slope.bounded:
                return [_between(slope, symbol)]
        return [Term([member]) for member in group]


def _total(terms: list[Term], of: Callable[[Expr], Interval]) -> Interval:
    low = high = ZERO
    for members, p in terms:
        parts = [of(u).scaled(c) for c, u in members]
        if p:
            size = raised(sum((raised(part.magnitude, p) for part in parts), ZERO), 1 / p)
            parts = [Interval(-size, size)]
        low, high = low + min(part.low for part in parts), high + max(part.high for part in parts)
    return Interval(low, high)


def _enclose(sizes: Sizes, expression: Expr) -> Interval:
    try:
        return sizes(expression)
    except DomainError:
        return EVERYTHING


@lru_cache(maxsize=1024)
def slope_range(function: Expr, domain: Interval) -> Interval:
    """The slopes of a formula in T between any two points of `domain`; unbounded if none are proved."""
    memo: dict[Node, Expr] = {}

    def uncancelled(node: Node) -> Expr:
        """tanh and exp(u)/(1 + exp(u)) have slopes that are small differences; 1/(1 + exp(-u)) has not."""
        args = ex.operands(node, memo)
        if node.op == "tanh":
            return 1 - 2 / (1 + ex.apply("exp", 2 * args[0]))
        for above, below in permutations(args, 2) if node.op == "mul" and len(set(args)) == len(args) else ():
            if isinstance(above, Node) and above.op == "exp" and below is 1 / (1 + above):
                others = [arg for arg in args if arg is not above and arg is not below]
                return ex.product(others) / (1 + ex.apply("exp", -above.args[0]))
        return ex.rebuild(node, args)

    if not isinstance(function, Node):
        return STILL
    slope = derivative(ex.fold(function, uncancelled, memo), T)
    roots = [u.args[0] for u in ex.walk([function]) if u.op == "pow" and 0 < u.data < 1 and not u.constant]
    kinks = {}
    for node in ex.walk([slope]):
        line: Any = affine(node.args[0]) if node.op == "step" else None
        if line and isinstance(line[0].get(T), fmpq) and line[0][T] and isinstance(line[1], fmpq):
            kinks[node] = -line[1] / line[0][T], line[0][T] > 0

    def on(cell: Interval) -> Interval:
        """Every rational kink of an affine argument is an end of cells, so each cell lies on one side."""
        sides = {node: fmpq(int((cell.low >= at) == rising)) for node, (at, rising) in kinks.items()}
        sizes = Sizes({T: cell} | {node: Interval(side, side) for node, side in sides.items()})
        try:
            sizes(function)
            return sizes(slope) if all(map(sizes.positive, roots)) else EVERYTHING
        except DomainError:
            return EVERYTHING

    inner = {at for at in (ZERO, *(at for at, _ in kinks.values())) if domain.low < at < domain.high}
    cells = {
        cell: on(cell) for cell in map(Interval._make, pairwise([domain.low, *sorted(inner), domain.high]))
    }
    for cut in range(min(MAX_CUTS, CUT_WORK // (1 + len(ex.walk([slope]))))):
        cell = max(cells, key=lambda cell: cells[cell].high if cut % 2 else -cells[cell].low)
        if cells[cell].low == cells[cell].high:
            continue
        if not cell.bounded and max(cell.low, -cell.high) > 2**24:
            if not cells[cell].bounded:
                break
            continue
        at = cell.middle if cell.bounded else 4 * cell.low + 1 if cell.high is INF else 4 * cell.high - 1
        whole = cells.pop(cell)
        cells |= {half: on(half).meet(whole) for half in (Interval(cell.low, at), Interval(at, cell.high))}
    return hull(*cells.values())
