"""Theorem 1 of the robust equilibria paper for a point that moves with the parameters.

Under the `assumptions` the point is feasible, the payoffs are continuously differentiable at it, and its
active constraints are the same ones throughout, so its tangent cone has one list of lines and rays. It
is then robust exactly when there is no line and the loss -<v, z> along every ray z is positive.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from flint import fmpq

from robustcheck.check.parametric.algebra import quotient, simplified
from robustcheck.errors import DomainError, InputError, Undecided, located, shorten
from robustcheck.formulas.derivative import gradient
from robustcheck.formulas.expression import (
    ONE,
    ZERO,
    Expr,
    Node,
    fold,
    is_constant,
    operands,
    rebuild,
    variables,
)
from robustcheck.formulas.printing import describe
from robustcheck.formulas.reals import Evaluation, sign
from robustcheck.models.games.constraints import Comparison
from robustcheck.models.games.polyhedra import Row, Vector, generators, inner
from robustcheck.models.games.reader import Statement
from robustcheck.models.parametric.family import Family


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
        self.reference = Evaluation(reference)
        self.assumptions: dict[tuple[Expr, bool], Condition] = {}
        self.player = ""
        self.moving: set[Node] = set()  # nodes that hold a player's variable
        self.edges: list[Node] = []  # bases of roots that vanish at the point
        self.memo.update({symbol: self(value) for symbol, value in point.items()})
        self.moving.update(point)

    def __call__(self, expression: Expr) -> Expr:
        return fold(expression, self._rule, self.memo) if isinstance(expression, Node) else expression

    def assume(self, value: Expr, cause: str = "domain", strict: bool = True) -> None:
        condition = Condition(value, cause, self.player, strict)
        if not is_constant(value):
            self.assumptions.setdefault((value, strict), condition)
        elif not condition.holds(self.reference):
            raise DomainError(
                "a formula is undefined at the point (a symbolic exponent needs a positive base)"
            )

    def side(self, value: Expr) -> int:
        """Assume that `value` is not zero, and give its sign."""
        way = -1 if Condition(-value).holds(self.reference) else 1
        self.assume(value * way)
        return way

    def _rule(self, node: Node) -> Expr:
        args = operands(node, self.memo)
        if moving := not self.moving.isdisjoint(node.children):
            self.moving.add(node)
        if node.op == "step":
            if vanishes(args[0]):
                raise Undecided(f"the point sits on the kink where {describe(node.args[0])} = 0")
            return ONE if self.side(args[0]) > 0 else ZERO
        root = node.op == "pow" and node.data.q != 1
        if root and node.data > 0 and moving and vanishes(args[0]):
            self.edges.append(node.args[0])
            return ZERO
        if root or node.op == "log":
            self.assume(args[0], strict=moving or not root or node.data < 0)
        elif node.op == "pow" and node.data < 0:
            self.side(args[0])
        return rebuild(node, args)


def vanishes(value: Expr) -> bool:
    """True only for a formula that is zero wherever it is defined."""
    if isinstance(value, Node) and not value.constant and any(child.op != "var" for child in value.children):
        value = simplified(value)
    return is_constant(value) and not sign(Evaluation({})(value))


def slack(comparison: Comparison) -> Expr:
    """What a constraint keeps nonnegative, or zero."""
    left, op, right, _ = comparison
    return left - right if op == ">=" else right - left


def dual_basis(normals: Sequence[Vector], size: int, at: Formulas) -> tuple[list[Vector], dict[int, Vector]]:
    """Lines normal to all `normals`, and for each independent one a ray that raises it alone, by one."""
    lines: list[Vector] = [{k: ONE} for k in range(size)]
    rays: dict[int, Vector] = {}

    def level(vector: Vector, normal: Vector, ray: Vector) -> Vector:
        slope = inner(vector, normal)
        moved = {k: vector.get(k, ZERO) - slope * ray.get(k, ZERO) for k in sorted({*vector, *ray})}
        return {k: entry for k, value in moved.items() if (entry := simplified(value))}

    for index, normal in sorted(enumerate(normals), key=lambda pair: len(pair[1])):
        slopes = [simplified(inner(line, normal)) for line in lines]
        if usable := [k for k, slope in enumerate(slopes) if not vanishes(slope)]:
            pivot = min(usable, key=lambda k: not is_constant(slopes[k]))
            at.side(slopes[pivot])
            ray = {k: value / slopes[pivot] for k, value in lines.pop(pivot).items()}
            lines = [level(line, normal, ray) for line in lines]
            rays = {k: level(other, normal, ray) for k, other in rays.items()} | {index: ray}
    return lines, rays


def _cleared(ray: Vector, at: Formulas) -> Vector:
    """The same direction without denominators, which are made of pivots and so keep their signs."""
    for k in ray:
        found = quotient(ray[k])
        if isinstance(divisor := found.expression(found.denominator), Node):
            factor = divisor * at.side(divisor)
            ray = {j: simplified(entry * factor) for j, entry in ray.items()}
    return ray


class Conditions:
    """`losses` goes with `rays`, and `drifts` holds each line's player and the payoff's slope along it."""

    def __init__(self, family: Family, point: Mapping[Node, Expr], reference: Mapping[Node, Expr]) -> None:
        with located("point"):
            self._at = at = Formulas(point, reference)
        self._parameters, self._cones = family.values, dict[str, tuple[list[Vector], list[Vector]] | None]()
        self._active: set[Expr] = set()
        self.losses: list[Condition] = []
        self.rays: list[Vector] = []
        self.drifts: list[tuple[str, Expr]] = []
        for player, slopes in zip(family.players, family.gradients, strict=True):
            at.player = player.name
            with located(f"player {player.name}"):
                lines, rays = self._cone(player)
                if isinstance(player.payoff, Node) and player.payoff.partial:
                    at(player.payoff)
                slopes = list(map(at, slopes))
            self.losses += [Condition(-inner(ray, slopes), "margin", player.name) for ray in rays]
            self.rays += rays
            self.drifts += [(player.name, inner(line, slopes)) for line in lines]
        if loose := [base for base in at.edges if base not in self._active]:
            raise Undecided(f"a formula takes a root of {describe(loose[0])}, which is zero at the point")
        self.assumptions = list(at.assumptions.values())

    def _cone(self, player: Statement) -> tuple[list[Vector], list[Vector]]:
        at, own = self._at, set(player.variables)
        rows, straight = [], True
        for comparison in player.comparisons:
            function, source = slack(comparison), f"'{shorten(comparison.source)}'"
            if any(symbol not in own and symbol not in self._parameters for symbol in variables(function)):
                raise InputError(f"{source} uses another player's variable")
            if not vanishes(room := at(function)):
                if comparison.op == "==" or (is_constant(room) and not Condition(room).holds(at.reference)):
                    raise InputError(f"the point breaks {source} as the parameters vary")
                at.assume(room, "constraint")
                continue
            slopes = gradient(function, player.variables)
            straight &= own.isdisjoint(variables(*slopes))
            try:
                normal = {k: value for k, slope in enumerate(slopes) if not vanishes(value := at(slope))}
            except DomainError:
                raise Undecided(f"the active constraint {source} has no gradient at the point") from None
            rows.append(Row(normal, ZERO, comparison.op == "=="))
            self._active.add(function)
        if straight and all(isinstance(value, fmpq) for row in rows for value in row.normal.values()):
            if (key := repr((len(own), rows))) not in self._cones:
                outward = [row._replace(normal={k: -x for k, x in row.normal.items()}) for row in rows]
                self._cones[key] = generators(len(own), outward)
            if found := self._cones[key]:
                return found
            raise Undecided(f"the tangent cone of {player.name} has too many edges to list")
        # Independent normals qualify the constraints, so the linearised cone is the tangent cone.
        lines, rays = dual_basis([row.normal for row in rows], len(own), at)
        if len(rays) < len(rows):
            raise Undecided(
                f"the constraints that bind {player.name} are not independent, and they curve or turn with "
                "the parameters"
            )
        return lines, [_cleared(ray, at) for k, ray in sorted(rays.items()) if not rows[k].equality]

    def failure(self, at: Evaluation) -> tuple[str, str] | None:
        """A verdict other than robust at these parameter values, and the player it is about."""
        if not all(condition.holds(at) for condition in self.assumptions):
            domains = [condition for condition in self.assumptions if condition.cause == "domain"]
            if all(condition.holds(at) for condition in domains):
                return _first(self.assumptions, lambda room: sign(at(room)) < 0, "infeasible")
            return None
        return (
            _first(self.losses, lambda loss: sign(at(loss)) < 0, "not-equilibrium")
            or next((("not-equilibrium", name) for name, slope in self.drifts if sign(at(slope))), None)
            or next((("not-robust", name) for name, _ in self.drifts), None)
            or _first(self.losses, lambda loss: not sign(at(loss)), "not-robust")
        )


def _first(conditions: list[Condition], test: Callable[[Expr], bool], verdict: str) -> tuple[str, str] | None:
    return next(((verdict, condition.player) for condition in conditions if test(condition.value)), None)
