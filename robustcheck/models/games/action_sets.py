"""One player's action set, proved convex and bounded."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from flint import fmpq

from robustcheck.errors import DomainError, InputError, shorten
from robustcheck.formulas.composition import MAX_QUADRATIC
from robustcheck.formulas.curvature import is_concave, is_defined
from robustcheck.formulas.expression import HALF, MINUS_ONE, ONE, ZERO, Expr, Node, power, total
from robustcheck.formulas.intervals import Box, Interval, holds_on
from robustcheck.formulas.matrices import is_positive_semidefinite, nullspace, squares
from robustcheck.formulas.polynomial import affine
from robustcheck.formulas.printing import describe
from robustcheck.formulas.reals import Evaluation, bounds, by_value, compare, dot, sign
from robustcheck.models.games.constraints import Comparison, Cone, Curve, classify, require_moderate
from robustcheck.models.games.extent import (
    EMPTY,
    affine_maximum,
    bounding_box,
    excluded,
    nonempty,
    satisfies,
)
from robustcheck.models.games.polyhedra import Polyhedron, Row, Vector, generators, inner, scaled, sparse


@dataclass(frozen=True, eq=False)
class ActionSet:
    """The actions that meet all `rows`, `cones` and `curves`.

    `shape` is "box" (with exact `limits` per variable), "simplex" (x >= 0 and Σx = `mass`), "polytope" or
    "curved". `box` is a rational box around the set. A curved set is known to be nonempty only once a
    point of it has been checked.
    """

    variables: Sequence[Node]
    shape: str
    box: dict[Node, Interval]
    rows: Sequence[Row]
    cones: Sequence[Cone] = ()
    curves: Sequence[Curve] = ()
    limits: Sequence[tuple[Expr, Expr]] = ()
    mass: Expr = ONE

    @cached_property
    def curved_functions(self) -> list[tuple[Expr, str]]:
        """Each cone and curve as a convex function that must not be positive, with its source."""
        y: list[Expr] = [*self.variables, ONE]
        found: list[tuple[Expr, str]] = []
        for cone in self.cones:
            size = total(weight * dot(line, y) ** 2 for weight, line in squares(cone.form))
            found.append((power(size, HALF) - dot(cone.axis, y), cone.source))
        return found + [(curve.function, curve.source) for curve in self.curves]

    @cached_property
    def directions(self) -> list[list[fmpq]] | None:
        """A basis of the moves that keep the stated rational equalities, or None for all moves."""
        if (size := len(self.variables)) > MAX_QUADRATIC:
            return None
        dense = ([row.normal.get(k, ZERO) for k in range(size)] for row in self.rows if row.equality)
        rational = [kept for row in dense if len(kept := [x for x in row if isinstance(x, fmpq)]) == size]
        return nullspace(rational, size) if rational else None

    @cached_property
    def excesses(self) -> list[Expr]:
        """Functions that are all at most zero exactly on the set."""
        functions = [function for function, _ in self.curved_functions]
        for row in self.rows:
            excess = inner(row.normal, self.variables) - row.bound
            functions += [excess, -excess] if row.equality else [excess]
        return functions

    @cached_property
    def places(self) -> dict[Node, int]:
        return {symbol: k for k, symbol in enumerate(self.variables)}

    @cached_property
    def _polyhedron(self) -> Polyhedron:
        return nonempty(len(self.variables), self.rows)

    def maximum(self, objective: Vector) -> Expr | None:
        """The largest value of objective · x under the linear constraints, or None if it is unbounded."""
        if self.shape == "box":
            return total(slope * self.limits[k][sign(slope) > 0] for k, slope in objective.items())
        if self.shape == "simplex":
            absent = [ZERO] if len(objective) < len(self.variables) else []
            return self.mass * max([*objective.values(), *absent], key=by_value)
        return self._polyhedron.fork().maximum(objective)

    def misses(self, cell: Box) -> bool:
        """Whether some constraint is proved to fail on all of a box."""
        return excluded(cell, self.excesses)

    def violation(self, action: Sequence[Expr]) -> str | None:
        """A constraint that the action breaks, or None if it is in the set."""
        for row in self.rows:
            if not satisfies(row, action):
                return row.source
        value = Evaluation(dict(zip(self.variables, action, strict=True)))
        try:
            return next(
                (source for function, source in self.curved_functions if sign(value(function)) > 0), None
            )
        except DomainError as error:  # Curves are defined on all of `box`, so the action lies outside it.
            return str(error)

    def require_member(self, action: Sequence[Expr]) -> None:
        if self.shape == "box" and all(
            compare(low, x) <= 0 <= compare(high, x)
            for x, (low, high) in zip(action, self.limits, strict=True)
        ):
            return
        if (broken := self.violation(action)) is None:
            return
        if self.shape == "curved" and holds_on(self.box, self.misses, 2000):
            raise InputError(EMPTY)
        values = ", ".join(
            f"{x.data} = {describe(value)}" for x, value in zip(self.variables, action, strict=True)
        )
        raise InputError(
            f"the point is outside the action set: {shorten(values, 200)} breaks '{shorten(broken)}'"
        )

    def vertices(self) -> list[list[Expr]] | None:
        """Every vertex of a polytope; None for a curved set, or when there are too many to list."""
        size = len(self.variables)
        lifted = [Row({**row.normal, size: -row.bound}, ZERO, row.equality) for row in self.rows]
        found = None if self.shape == "curved" else generators(size + 1, [Row({size: MINUS_ONE}), *lifted])
        return found and [[ray.get(k, ZERO) / ray[size] for k in range(size)] for ray in found[1]]


def affine_maximum_on(function: Expr, sets: Mapping[Node, ActionSet]) -> Expr | None:
    """The largest value of an affine function under the linear constraints of its variables' sets.

    None if it is unbounded there, or not affine.
    """
    if (parts := affine(function)) is None:
        return None
    objectives: dict[ActionSet, Vector] = {}
    for symbol, slope in parts[0].items():
        objectives.setdefault(sets[symbol], {})[sets[symbol].places[symbol]] = slope
    peaks = [parts[1]]
    for actions, objective in objectives.items():
        if (peak := actions.maximum(objective)) is None:
            return None
        peaks.append(peak)
    return total(peaks)


def action_set(symbols: Sequence[Node], comparisons: Iterable[Comparison]) -> ActionSet:
    """Recognise a set's shape. Raises InputError if it is empty, unbounded or not provably convex."""
    rows, cones, curves = classify(symbols, comparisons)
    if not cones and not curves and (simple := _box_or_simplex(symbols, rows)):
        return simple
    require_moderate(symbols)
    smooth = []
    for curve in curves:
        if curve.form is None or is_positive_semidefinite([row[:-1] for row in curve.form[:-1]]):
            smooth.append(curve)
        else:
            cones.append(_nappe(curve, rows, len(symbols)))
    box = dict(zip(symbols, bounding_box(symbols, rows, cones, smooth), strict=True))
    actions = ActionSet(symbols, "curved" if cones or smooth else "polytope", box, rows, cones, smooth)
    for curve in smooth:
        if not is_defined(curve.function, box, edges=True):
            raise InputError(f"'{shorten(curve.source)}' may be undefined within the bounds; tighten them")
        if curve.form is None and not is_concave(-curve.function, box):
            raise _not_convex(curve)
    return actions


def _not_convex(curve: Curve) -> InputError:
    return InputError(
        f"the action set is not convex, as far as can be proved: '{shorten(curve.source)}' is not of the form "
        "convex function <= concave function"
    )


def _nappe(curve: Curve, rows: Sequence[Row], dimension: int) -> Cone:
    """x² + y² <= z² or xy >= 1, where the rows leave only one of its two halves, as a second-order cone."""
    form = curve.form or ()
    negative = [(weight, line) for weight, line in squares(form) if weight < 0]
    if len(negative) == 1:
        ((weight, line),) = negative
        rest = [
            [entry / -weight + a * b for entry, b in zip(row, line, strict=True)]
            for row, a in zip(form, line, strict=True)
        ]
        for side in (ONE, MINUS_ONE):
            wrong_side = affine_maximum(nonempty(dimension, rows), scaled(sparse(line), -side))
            if wrong_side is not None and sign(wrong_side) <= 0:
                return Cone(rest, [side * entry for entry in line], curve.source)
    raise _not_convex(curve)


def _box_or_simplex(symbols: Sequence[Node], rows: Sequence[Row]) -> ActionSet | None:
    lows: dict[int, Expr] = {}
    highs: dict[int, Expr] = {}
    joint = []
    for row in rows:
        if len(row.normal) != 1:
            joint.append(row)
            continue
        ((k, weight),) = row.normal.items()
        limit, upper = row.bound / weight, sign(weight) > 0
        if (upper or row.equality) and (k not in highs or compare(limit, highs[k]) < 0):
            highs[k] = limit
        if (not upper or row.equality) and (k not in lows or compare(limit, lows[k]) > 0):
            lows[k] = limit
    size = len(symbols)
    if not joint and len(lows) == len(highs) == size:
        limits, box = [(lows[k], highs[k]) for k in range(size)], {}
        for symbol, (low, high) in zip(symbols, limits, strict=True):
            if compare(low, high) > 0:
                raise InputError(
                    f"the action set is empty: it needs {describe(low)} <= {symbol.data} <= {describe(high)}"
                )
            box[symbol] = Interval(bounds(low).low, bounds(high).high)
        return ActionSet(symbols, "box", box, rows, limits=limits)
    if len(joint) == 1 and joint[0].equality and len(joint[0].normal) == len(lows) == size:
        weight, *others = joint[0].normal.values()
        mass = joint[0].bound / weight
        even = all(other == weight for other in others) and not any(lows.values())
        if even and sign(mass) > 0 and all(compare(high, mass) >= 0 for high in highs.values()):
            return ActionSet(
                symbols, "simplex", dict.fromkeys(symbols, Interval(ZERO, bounds(mass).high)), rows, mass=mass
            )
    return None
