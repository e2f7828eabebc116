"""How large a formula can be on an unbounded box.

Plain intervals see x/√(1 + x²) as ∞ × 0. Here a divisor D first bounds its own parts, as in |x| ≤ D^(1/2)
for D = 1 + x², and those bounds cancel against it.
"""

from functools import reduce
from typing import Any

from flint import fmpq

from robustcheck.check.jobs import spend
from robustcheck.check.stochastic.shapes import Directions, log_sum_exp
from robustcheck.errors import DomainError
from robustcheck.formulas import expression as ex
from robustcheck.formulas.expression import ONE, ZERO, Expr, Node, as_power
from robustcheck.formulas.intervals import INF, Box, Interval, Ranges

SLOW = fmpq(1, 1024)  # a power that outgrows every logarithm
MAX_FACTS = 10_000
Bound = tuple[Any, fmpq]  # (K, θ), for |u| ≤ K D^θ; K may be infinite
_UNKNOWN: Bound = (INF, ZERO)


def raised(value: Any, exponent: fmpq) -> Any:
    """An upper bound on value^exponent, for a value in [0, ∞]."""
    if not exponent:
        return ONE
    if value is INF or not value:
        return INF if (value is INF) == (exponent > 0) else ZERO
    if exponent == ONE and value.height_bits() <= 1024:
        return value
    spend(15)
    symbol = ex.variable("#base")
    return Ranges({symbol: Interval(value, value)})(ex.power(symbol, exponent)).high


class Sizes(Ranges):
    """`Ranges` that cancel in quotients, and know that a sum of exponentials is never zero."""

    def __init__(self, box: Box) -> None:
        super().__init__(box)
        self._directions = Directions()
        self._positive: dict[Node, bool] = {}
        self._facts: dict[Node, dict[Node, Bound]] = {}
        self._degrees: dict[Node | None, dict[Node, Any]] = {}

    def defined(self, expression: Expr) -> bool:
        """Whether it is proved to be defined on all of the box."""
        try:
            return bool(self(expression))
        except DomainError:
            return False

    def positive(self, expression: Expr) -> bool:
        """Whether it is proved above zero at every point, though perhaps not away from zero."""

        def rule(node: Node) -> bool:
            if (low := self(node).low) != 0:
                return low > 0
            parts = [known[child] for child in node.children]
            if node.op == "add":
                return any(parts) and self._all_nonnegative(node) and all(node.data[1])
            if node.op in ("mul", "pow", "min", "abs"):
                return all(parts) and len(parts) == len(node.args)
            return node.op == "exp" or (node.op == "max" and any(parts))

        known = self._positive
        return ex.fold(expression, rule, known) if isinstance(expression, Node) else expression > 0

    def _all_nonnegative(self, node: Node) -> bool:
        terms = zip(node.data[1], node.args, strict=True)
        return node.data[0] >= 0 and all(self(arg).scaled(weight).low >= 0 for weight, arg in terms)

    def _require_nonzero(self, arg: Expr, x: Interval, message: str) -> None:
        if not (x.low == 0 and self.positive(arg)):
            super()._require_nonzero(arg, x, message)

    def _range(self, node: Node) -> Interval:
        found = super()._range(node)
        spend(8 + 4 * len(node.args))
        if node.op == "mul" and not found.bounded:
            size, left = self._cancel(node)
            if not left:
                return found.meet(Interval(-size, size))
        return found

    def _cancel(self, node: Node) -> tuple[Any, list[tuple[Node, fmpq]]]:
        """K and unbounded factors (u, a > 0) with |node| ≤ K Π |u|^a."""
        size: Any = ONE
        above: list[tuple[Node, fmpq]] = []
        below: list[tuple[Any, fmpq]] = []
        for factor in node.args:
            base, exponent = as_power(factor)
            if factor.constant:
                size *= self(factor).magnitude
            elif exponent < 0 and self.positive(base):
                below.append((base, -exponent))
            else:
                above.append((base, exponent) if exponent > 0 else (factor, ONE))
        if all(self(divisor).low > 0 for divisor, _ in below):  # A falling exponential is a divisor too.
            falling = [(u, a) for u, a in above if u.op == "exp" and self(u.args[0]).high <= 0]
            above = [factor for factor in above if factor not in falling]
            below += [(ex.apply("exp", -u.args[0]), a) for u, a in falling]
        for divisor, spare in below:
            spend(5 * len(above))
            low = self(divisor).low
            for k, (base, exponent) in enumerate(above):
                if spare and exponent and not (low > 0 and self(base).bounded):
                    factor, theta = self._against(base, divisor)
                    if factor is not INF and theta:
                        used = min(exponent, spare / theta)
                        size, spare = size * raised(factor, used), spare - used * theta
                        above[k] = base, exponent - used
            size *= raised(low, -spare)
        for base, exponent in above:
            size *= raised(self(base).magnitude, exponent) if self(base).bounded else ONE
        return size, [(base, exponent) for base, exponent in above if exponent and not self(base).bounded]

    def _against(self, root: Node, divisor: Node) -> Bound:
        """(K, θ) with |root| ≤ K divisor^θ on the box."""
        if divisor not in self._facts:
            self._facts[divisor] = self._parts(divisor)
        facts, low = self._facts[divisor], self(divisor).low

        def rule(node: Node) -> Bound:
            spend(5 + 3 * len(node.args))
            scale, base, shift = self._directions(node)
            if base is not node and base in facts and facts[base][0] is not INF:
                return _sum([(scale, facts[base]), (shift, (ONE, ZERO))], low)
            if self(node).bounded:
                return self(node).magnitude, ZERO
            parts = [facts[arg] if isinstance(arg, Node) else (abs(arg), ZERO) for arg in node.args]
            if node.op == "add":
                return _sum([*zip(node.data[1], parts, strict=True), (node.data[0], (ONE, ZERO))], low)
            if node.op in ("abs", "max", "min"):
                return _sum([(ONE, part) for part in parts], low)
            if node.op == "mul":
                return reduce(lambda a, b: (a[0] * b[0], a[1] + b[1]), parts)
            if node.op == "pow" and node.data > 0:
                return raised(parts[0][0], node.data), parts[0][1] * node.data
            return _UNKNOWN

        return ex.fold(root, rule, facts)

    def _parts(self, divisor: Node) -> dict[Node, Bound]:
        """Bounds on the parts of a positive divisor, from the outside in."""
        facts: dict[Node, Bound] = {}
        stack: list[tuple[Node, Any, fmpq]] = [(divisor, ONE, ONE)]
        low, sums = self(divisor).low, []
        for _ in range(MAX_FACTS):
            if not stack:
                break
            spend(3)
            node, size, theta = stack.pop()
            if size is INF or node.constant or (node in facts and facts[node][1] <= theta):
                continue
            facts[node] = size, theta
            if node.op == "pow" and node.data > 0:
                stack.append((node.args[0], raised(size, 1 / node.data), theta / node.data))
            elif node.op in ("abs", "max"):
                stack += [(u, size, theta) for u in node.children if node.op == "abs" or self(u).low >= 0]
            elif node.op == "exp" and self(node.args[0]).low >= 0:  # u ≤ 3 exp(u/8)
                stack.append((node.args[0], 3 * raised(size, fmpq(1, 8)), theta / 8))
            elif node.op == "mul" and len(moving := [u for u in node.args if not u.constant]) == 1:
                least = self(ex.product(u for u in node.args if u.constant)).absolute().low
                stack.append((moving[0], size * raised(least, -ONE), theta))
            elif node.op == "add" and self._all_nonnegative(node):
                stack += [
                    (u, size / abs(w), theta) for w, u in zip(node.data[1], node.args, strict=True) if w
                ]
            elif node.op == "add":
                scale, base, shift = self._directions(node)
                stack.append((base, *_sum([(1 / scale, (size, theta)), (shift / scale, (ONE, ZERO))], low)))
                sums.append(node)
        for node in sorted(sums, key=lambda node: len(node.args)):  # A sum bounds its one unknown term.
            terms = list(zip(node.data[1], node.args, strict=True))
            if len(unknown := [(w, u) for w, u in terms if u not in facts]) == 1 and unknown[0][0]:
                known = [(w, facts[u]) for w, u in terms if u in facts]
                size, theta = _sum([*known, (ONE, facts[node]), (node.data[0], (ONE, ZERO))], low)
                facts[unknown[0][1]] = size / abs(unknown[0][0]), theta
        return facts

    def degree(self, expression: Expr, fixed: Node | None = None) -> Any:
        """A p with |expression| ≤ C (1 + ‖x‖)^p, or INF. The variable `fixed` is no part of x."""

        def of(arg: Expr) -> Any:
            return known[arg] if isinstance(arg, Node) else ZERO

        def rule(node: Node) -> Any:
            if self(node).bounded:
                return ZERO
            if node.op == "var":
                return INF if node is fixed else ONE
            if node.op in ("add", "abs", "max", "min"):
                return max(map(of, node.args))
            if node.op == "mul":
                size, left = self._cancel(node)
                cancelled = INF if size is INF else sum((self.degree(u, fixed) * a for u, a in left), ZERO)
                return min(cancelled, sum(map(of, node.args), ZERO))
            if node.op == "pow" and node.data > 0:
                return of(node.args[0]) * node.data
            if node.op == "log" and self(node.args[0]).low > 0 and of(node.args[0]) is not INF:
                return min(SLOW, of(node.args[0]))
            return max(self.degree(u, fixed) for u in inner) if (inner := log_sum_exp(node)) else INF

        known = self._degrees.setdefault(fixed, {})
        self(expression)
        return ex.fold(expression, rule, known) if isinstance(expression, Node) else ZERO


def _sum(terms: list[tuple[fmpq, Bound]], low: Any) -> Bound:
    """A bound on Σ weight × term, through D^θ ≤ low^(θ - top) D^top."""
    terms = [term for term in terms if term[0]]
    top = max((theta for _, (_, theta) in terms), default=ZERO)
    return sum((abs(weight) * size * raised(low, theta - top) for weight, (size, theta) in terms), ZERO), top
