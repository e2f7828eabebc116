"""One player at a robust point: its rays, and how scores confine the action.

The *lead* of scores y on a ray z is −⟨y, z⟩. If every lead is at least `threshold(ray, r)`, then Q(y) lies
in `box(r)`. The proof is Lemma 1 of theorems/robust_theorem_2.md. The radius r measures one variable on a
box or simplex, the Euclidean distance under that regularizer, and otherwise the sum of the active slacks.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from flint import fmpq

from robustcheck.check.learning.kernels import Kernel
from robustcheck.check.learning.standings import Standing
from robustcheck.errors import Undecided
from robustcheck.formulas.expression import ONE, ZERO, Expr, Node, total
from robustcheck.formulas.intervals import INF, NEG_INF, Interval
from robustcheck.formulas.reals import bounds, rounded, sign
from robustcheck.models.games.norms import length
from robustcheck.models.games.polyhedra import Vector, combine, inner, scaled, sparse
from robustcheck.models.games.tangents import TangentCone, View


class Term(NamedTuple):
    """One slack s of h: its change along a ray, its value at x*, and the most it moves per unit of ‖·‖∞."""

    rate: Interval
    value: Interval
    spread: fmpq
    active: bool


class Ray(NamedTuple):
    direction: Vector
    gap: Expr  # −⟨v(x*), z⟩
    terms: Sequence[Term]
    span: fmpq  # a radius that confines nothing
    pace: Interval  # how fast the measure of radius grows along the ray, at the least

    @property
    def steepness(self) -> list[Interval]:
        """The rates of the slacks that vanish at x*."""
        return [term.rate for term in self.terms if term.active]


def touching(vectors: Iterable[Vector]) -> Callable[[Vector], list[int]]:
    """A look-up of the places of those vectors that share a variable with a given one."""
    places: dict[int, list[int]] = {}
    for j, vector in enumerate(vectors):
        for k in vector:
            places.setdefault(k, []).append(j)
    return lambda z: sorted({j for k in z for j in places.get(k, ())})


class Corner:
    """A player whose margin is proved positive. Raises Undecided where Lemma 1 does not cover its set."""

    def __init__(self, player: Standing, kernel: Kernel) -> None:
        actions, action, view, finding = player
        self.actions, self.action, self.kernel = actions, action, kernel
        self.separable = actions.shape in ("box", "simplex")
        self.sides = [actions.box[symbol] for symbol in actions.variables]
        self.reach = kernel.regularizer.reach(actions)
        self._slacks = kernel.regularizer.slacks(actions)
        self._values = [slack.at(action) for slack in self._slacks]
        self._active = [j for j, s in enumerate(self._values) if not kernel.euclidean and not sign(s)]
        self._alike: dict[tuple[Any, Any], Interval] = {}
        self._touching = touching(slack.weights for slack in self._slacks)
        if self.separable:
            self.rays = [self._ray(z, view, None) for z in view.cone.rays or ()]
            return
        _ = kernel.at_zero  # Raises Undecided unless h is finite at x*.
        gradient = [view.gradient[k] for k in range(len(action))]
        axis, directions = sparse(-slope for slope in gradient), view.cone.rays
        if not _decides(view.cone, gradient):
            if not kernel.euclidean:
                raise Undecided("the corner has too many edges; use the euclidean regularizer")
            directions = _enclosing_rays(axis, len(action), finding.lower)
        elif actions.shape == "polytope":
            axis = {}
            for row in view.cone.rows:
                axis = axis if row.equality else combine(axis, -ONE, row.normal)
        self.rays = [self._ray(z, view, axis) for z in directions or ()]

    def _ray(self, z: Vector, view: View, axis: Vector | None) -> Ray:
        terms = []
        for j in self._touching(z):
            if sign(rate := inner(z, weights := self._slacks[j].weights)):
                spread = bounds(length(weights.values(), "1")).high
                active = not self.kernel.euclidean and not sign(self._values[j])
                terms.append(Term(bounds(rate), bounds(self._values[j]), spread, active))
        if axis is None:
            side = self.sides[next(iter(z))]
            span, pace = side.high - side.low, Interval(ONE, ONE)
        elif self.kernel.euclidean:
            span = bounds(length((side.high - side.low for side in self.sides), "2")).high
            pace = bounds(inner(z, axis) / length(axis.values(), "2"))
        else:
            span = self.reach * len(self._active)
            pace = bounds(total(inner(z, self._slacks[j].weights) for j in self._active))
        return Ray(z, -inner(z, view.gradient), terms, span, pace)

    def lead_within(self, ray: Ray, distance: fmpq) -> Interval:
        """Encloses the least lead that ∇h(x) can have when each slack moves as ‖x − x*‖∞ <= distance allows."""
        if self.actions.shape != "simplex":
            return self._lead_within(ray, distance)
        if (key := (distance.p, distance.q)) not in self._alike:  # All rays of a simplex have the same terms.
            self._alike[key] = self._lead_within(ray, distance)
        return self._alike[key]

    def _lead_within(self, ray: Ray, distance: fmpq) -> Interval:
        found = Interval(ZERO, ZERO)
        for rate, value, spread, _ in ray.terms:
            shift = distance * spread if rate.low > 0 else -distance * spread
            low, high = (s + shift if self.kernel.euclidean else min(s + shift, self.reach) for s in value)
            slope = self.kernel.slope(low)
            slope = slope if low == high else Interval(slope.low, self.kernel.slope(high).high)
            found = found.plus(slope.times(rate).scaled(-ONE))
        return found

    def threshold(self, ray: Ray, radius: fmpq) -> Any:
        """A lead that keeps the action within `radius`: −∞ if any does, +∞ if none is known to."""
        if radius >= ray.span:
            return NEG_INF
        if self.separable:
            return self.lead_within(ray, radius).high
        inactive = self.lead_within(ray._replace(terms=[t for t in ray.terms if not t.active]), ZERO)
        chord = Interval(radius, radius)
        if not self.kernel.euclidean:
            chord = self.kernel.chord(radius / len(self._active))
        return inactive.high - chord.times(ray.pace).low

    def box(self, share: fmpq) -> dict[Node, Interval]:
        """Where the action lies when each ray's radius is this share of its span."""
        moves = [Interval(ZERO, ZERO)] * len(self.sides)
        for ray in self.rays:
            radius = share * ray.span
            for k, entry in ray.direction.items():
                if self.kernel.euclidean and not self.separable:
                    end = radius * sign(entry)
                else:
                    end = bounds(entry).magnitude * sign(entry) * radius / ray.pace.low
                low, high = moves[k]
                if self.actions.shape == "simplex" and end < 0:  # All the other actions draw on this one.
                    end += low
                moves[k] = Interval(min(low, end), max(high, end))
        if share >= 1:
            return dict(self.actions.box)
        near = (bounds(x).plus(move) for x, move in zip(self.action, moves, strict=True))
        return dict(zip(self.actions.variables, map(Interval.meet, near, self.sides), strict=True))

    def radius_for(self, tolerance: fmpq) -> fmpq:
        """A radius within which ‖x − x*‖∞ <= tolerance."""
        if self.actions.shape == "simplex":
            return tolerance / len(self.rays)
        if self.separable or self.kernel.euclidean:
            return tolerance
        return tolerance * min(
            r.pace.low / bounds(length(r.direction.values(), "inf")).high for r in self.rays
        )


def _decides(cone: TangentCone, gradient: Sequence[Expr]) -> bool:
    """Whether the cone's own rays are listed, and all lose."""
    return cone.rays is not None and not cone.lines and all(sign(inner(z, gradient)) < 0 for z in cone.rays)


def _enclosing_rays(axis: Vector, size: int, margin: Any) -> list[Vector]:
    """Rays around every z with ⟨axis, z⟩ >= margin · ‖z‖₂: the section ⟨axis, z⟩ = 1 has ‖z‖₁ <= √size/margin."""
    if margin is INF:  # There is no move.
        return []
    extent = rounded(bounds(length([ONE] * size, "2")).high / bounds(margin).low, up=True, digits=2)
    centre = scaled(axis, 1 / inner(axis, axis))
    across = [combine({k: ONE}, -axis.get(k, ZERO), centre) for k in range(size)]
    return [combine(centre, side * extent, move) for move in across for side in (1, -1)]
