"""Theorem 1 of the robust equilibria paper for a point that moves with the parameters.

Under the `assumptions` the action sets are convex and bounded, the point is feasible, the payoffs are
continuously differentiable at it, and its active constraints are the same ones throughout, so its tangent
cone has one list of lines and rays. It is then robust exactly when there is no line and the loss -<v, z>
along every ray z is positive.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import combinations, islice, takewhile

from flint import fmpq

from robustcheck.check.jobs import CountedEvaluation, remembered
from robustcheck.check.parametric.algebra import quotient, simplified
from robustcheck.check.parametric.assumptions import Condition, Formulas, slack, vanishes
from robustcheck.check.parametric.sets import MovingSet
from robustcheck.errors import DomainError, InputError, Undecided, located, shorten
from robustcheck.formulas.derivative import gradient
from robustcheck.formulas.expression import ONE, ZERO, Expr, Node, is_constant, variables
from robustcheck.formulas.printing import describe
from robustcheck.formulas.reals import sign
from robustcheck.models.games.polyhedra import Row, Vector, generators, inner
from robustcheck.models.games.reader import Statement
from robustcheck.models.parametric.family import Family

MAX_CHOICES = 100  # of independent constraints among more that bind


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
            ray = {k: simplified(value / slopes[pivot]) for k, value in lines.pop(pivot).items()}
            lines = [level(line, normal, ray) for line in lines]
            rays = {k: level(other, normal, ray) for k, other in rays.items()} | {index: ray}
    return lines, rays


def _implying(rows: list[Row], count: int, size: int, at: Formulas) -> list[Row] | None:
    """`count` independent rows with the same cone as all of them: the others are assumed to hold on its rays."""
    for places in islice(combinations(range(len(rows)), count), MAX_CHOICES):
        kept, others = [rows[k] for k in places], [row for k, row in enumerate(rows) if k not in places]
        lines, rays = dual_basis([row.normal for row in kept], size, Formulas({}, at.reference.memo))
        moves = [ray for k, ray in rays.items() if not kept[k].equality]
        slopes = [simplified(inner(move, row.normal)) for row in others for move in moves]
        level = all(vanishes(inner(line, row.normal)) for row in others for line in lines)
        usable = len(rays) == count and level and not any(row.equality for row in others)
        if usable and all(at.leaning(slope) > 0 for slope in slopes):
            for slope in slopes:
                at.assume(slope, strict=False)
            return kept
    return None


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
        self._family, self._cones = family, dict[str, tuple[list[Vector], list[Vector]] | None]()
        self._active: set[Expr] = set()
        self.losses: list[Condition] = []
        self.rays: list[Vector] = []
        self.drifts: list[tuple[str, Expr]] = []
        with located("parameters"):
            for formula in family.guards:
                at(formula)
        for player, slopes in zip(family.players, family.gradients, strict=True):
            at.player = player.name
            with located(f"player {player.name}"):
                actions = MovingSet(player, at)
                lines, rays = self._cone(player, actions)
                actions.assume_valid(family.values)
                if isinstance(player.payoff, Node) and player.payoff.partial:
                    at(player.payoff)
                slopes = list(map(at, slopes))
            self.losses += [Condition(-inner(ray, slopes), "margin", player.name) for ray in rays]
            self.rays += rays
            self.drifts += [(player.name, inner(line, slopes)) for line in lines]
        at.player = ""
        with located("an entry of a list"):
            for formula in family.list_guards:  # Last, so that a player answers for the entries that it uses.
                at(formula)
        if at.edges:
            self._active.update(family.of_another_member(self._active))
        if loose := [base for base in at.edges if base not in self._active]:
            raise Undecided(f"a formula takes a root of {describe(loose[0])}, which is zero at the point")
        self.assumptions = list(at.assumptions.values())

    def _cone(self, player: Statement, actions: MovingSet) -> tuple[list[Vector], list[Vector]]:
        at, own = self._at, set(player.variables)
        rows, straight = [], True
        for function, comparison in actions.pieces:
            source, used = f"'{shorten(comparison.source)}'", variables(comparison.left, comparison.right)
            if any(symbol not in own and symbol not in self._family.values for symbol in used):
                raise InputError(f"{source} uses another player's variable")
            at(slack(comparison))  # It must be defined, even where a piece of it leaves a term out.
            if not vanishes(room := at(function)):
                if comparison.op == "==" or (is_constant(room) and not Condition(room).holds(at.reference)):
                    raise InputError(f"the point breaks {source} as the parameters vary")
                at.assume(room, "constraint")
                at.slacks.update([function, *self._family.of_another_member([function])])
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
        # Linear constraints, or independent normals, make the linearised cone the tangent cone.
        lines, rays = dual_basis([row.normal for row in rows], len(own), at)
        if len(rays) < len(rows) and straight and (kept := _implying(rows, len(rays), len(own), at)):
            rows, (lines, rays) = kept, dual_basis([row.normal for row in kept], len(own), at)
        if len(rays) < len(rows):
            raise Undecided(
                f"the constraints that bind {player.name} are not independent, and they curve or turn with "
                "the parameters"
            )
        return lines, [_cleared(ray, at) for k, ray in sorted(rays.items()) if not rows[k].equality]

    def failure(self, values: Mapping[Node, Expr]) -> tuple[str, str] | None:
        """A verdict other than robust at these parameter values, and the player it is about.

        The formula of a slack rests only on the domain assumptions that come before it.
        """
        at = CountedEvaluation(values)
        if not all(condition.holds(at) for condition in self.assumptions):
            sound = takewhile(lambda c: c.cause != "domain" or c.holds(at), self.assumptions)
            return _first(sound, lambda room: sign(at(room)) < 0, "infeasible")
        return (
            _first(self.losses, lambda loss: sign(at(loss)) < 0, "not-equilibrium")
            or next((("not-equilibrium", name) for name, slope in self.drifts if sign(at(slope))), None)
            or next((("not-robust", name) for name, _ in self.drifts), None)
            or _first(self.losses, lambda loss: not sign(at(loss)), "not-robust")
        )


conditions_at = remembered(Conditions)


def _first(
    conditions: Iterable[Condition], test: Callable[[Expr], bool], verdict: str
) -> tuple[str, str] | None:
    return next(((verdict, condition.player) for condition in conditions if test(condition.value)), None)
