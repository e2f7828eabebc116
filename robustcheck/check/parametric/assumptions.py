"""Formulas at a point that moves with the parameters, and what must be assumed for them to be smooth there."""

from collections.abc import Mapping, Set
from typing import Any, NamedTuple

from robustcheck.check.jobs import CountedEvaluation
from robustcheck.check.parametric.algebra import simplified
from robustcheck.errors import DomainError, Undecided
from robustcheck.formulas.expression import (
    HALF,
    KINKS,
    ONE,
    ZERO,
    Expr,
    Node,
    fold,
    is_constant,
    operands,
    power,
    rebuild,
    substitute,
    variable,
    variables,
    walk,
)
from robustcheck.formulas.printing import describe
from robustcheck.formulas.reals import Evaluation, sign
from robustcheck.models.games.constraints import Comparison, pieces


class Condition(NamedTuple):
    """value > 0, or >= 0 when not strict. `cause` is "margin", "constraint" or "domain"."""

    value: Expr
    cause: str = "domain"
    player: str = ""
    strict: bool = True

    def holds(self, at: Evaluation) -> bool:
        try:
            return sign(at(self.value)) >= self.strict
        except DomainError:
            return False


class Formulas:
    """Expressions at a point, as formulas in the parameters. Collects what they need to be smooth there.

    A divisor or a kink is assumed to stay on the side that it takes at the `reference` values. Either
    side would be sound, so the reference needs no trust.
    """

    def __init__(self, point: Mapping[Node, Expr], reference: Mapping[Node, Expr]) -> None:
        self.memo: dict[Node, Expr] = {}
        self.reference = CountedEvaluation(reference)
        self.assumptions: dict[tuple[Expr, bool, str], Condition] = {}
        self.player = ""
        self.moving: set[Node] = set()  # nodes that hold a player's variable
        self.edges: list[Node] = []  # bases of roots that vanish at the point
        # Slacks that are assumed positive at the point. No action makes one negative, so a root of one is
        # defined, and a kink in one keeps its side, even where it reaches zero.
        self.slacks: set[Expr] = set()
        self.memo.update({symbol: self(value) for symbol, value in point.items()})
        self.moving.update(point)

    def __call__(self, expression: Expr) -> Expr:
        return fold(expression, self._rule, self.memo) if isinstance(expression, Node) else expression

    def assume(self, value: Expr, cause: str = "domain", strict: bool = True) -> None:
        """A slack may reach zero on a box and a domain may not, so a slack never stands for a domain."""
        condition = Condition(value, cause, self.player, strict)
        if is_constant(value):
            if not condition.holds(self.reference):
                raise DomainError(
                    "a formula is undefined at the point (a symbolic exponent needs a positive base)"
                )
        elif (value, strict, "domain") not in self.assumptions:
            self.assumptions.setdefault((value, strict, cause), condition)

    def leaning(self, value: Expr) -> int:
        """-1 if `value` is negative at the reference, and otherwise 1."""
        return -1 if Condition(-value).holds(self.reference) else 1

    def side(self, value: Expr) -> int:
        """Assume that `value` is not zero, and give its sign."""
        way = self.leaning(value)
        self.assume(value * way)
        return way

    def _rule(self, node: Node) -> Expr:
        args = operands(node, self.memo)
        if moving := not self.moving.isdisjoint(node.children):
            self.moving.add(node)
        if node.op == "step":
            if vanishes(args[0]):
                raise Undecided(f"the point sits on the kink where {describe(node.args[0])} = 0")
            if node.args[0] * (way := self.leaning(args[0])) not in self.slacks:
                self.assume(args[0] * way)
            return ONE if way > 0 else ZERO
        root = node.op == "pow" and node.data.q != 1
        if root and node.data > 0 and moving and vanishes(args[0]):
            self.edges.append(node.args[0])
            return ZERO
        if root and node.data > 0:
            if node.args[0] not in self.slacks:
                self.assume(args[0], strict=moving)
        elif root or node.op == "log":
            self.assume(args[0])
        elif node.op == "pow" and node.data < 0:
            self.side(args[0])
        if root and moving and node.data.q == 2 and (size := self._square_root(args[0])) is not None:
            return power(size, 2 * node.data)
        return rebuild(node, args)

    def _square_root(self, value: Expr) -> Expr | None:
        """The root of a number times the square of a symbol, which is what a norm often is at the point."""
        if len(symbols := variables(value)) == 1 and is_constant(
            ratio := simplified(value / symbols[0] ** 2)
        ):
            return power(ratio, HALF) * symbols[0] * self.side(symbols[0]) if sign(ratio) > 0 else None
        return None


def vanishes(value: Expr) -> bool:
    """True only for a formula that is zero wherever it is defined."""
    if isinstance(value, Node) and not value.constant and any(child.op != "var" for child in value.children):
        value = simplified(value)
    return is_constant(value) and not sign(CountedEvaluation({})(value))


def slack(comparison: Comparison) -> Expr:
    """What a constraint keeps nonnegative, or zero."""
    left, op, right, _ = comparison
    return left - right if op == ">=" else right - left


def slacks(comparison: Comparison, own: Set[Node]) -> list[Expr]:
    """Functions whose least is the slack: |x| <= K is read as two bounds, as in any one game."""
    function = slack(comparison)
    if comparison.op == "==" or not isinstance(function, Node) or not function.kinked:
        return [function]
    fixed = [node for node in walk([function]) if node.op in KINKS and own.isdisjoint(variables(node))]
    hidden: dict[Node, Any] = {node: variable(f"#{k}") for k, node in enumerate(fixed)}
    found = pieces(-substitute([function], hidden)[0], comparison.source)
    return substitute((-piece for piece in found), {name: node for node, name in hidden.items()})
