"""Payoff-only feedback (SPSA): where a player samples, and along which directions.

With d = len(basis), a player draws w uniformly from the 2d vectors ±basis[j], plays
x̂ = x + (δ/reach)(pivot − x) + δw, and estimates v̂ = (d/δ)(u(x̂) + noise) w. With d = 0, x̂ = x and v̂ = 0.
"""

from collections.abc import Sequence
from typing import NamedTuple

from flint import fmpq

from robustcheck.errors import InputError, Undecided
from robustcheck.formulas.expression import HALF, MINUS_ONE, ONE, ZERO, Expr, power, total, walk
from robustcheck.formulas.reals import bounds, compare, rounded, sign
from robustcheck.models.games.action_sets import ActionSet
from robustcheck.models.games.polyhedra import Polyhedron, Row, Vector, combine, generators, inner, scaled

MAX_WORK = 30_000_000  # entries combined for one basis, a long number counting as several


class Sampler(NamedTuple):
    """`basis` is orthonormal and spans the set's moves; pivot ± reach · basis[j] lies in the set."""

    pivot: Sequence[Expr]
    reach: fmpq
    basis: Sequence[Vector]


def sampler(actions: ActionSet, pivot: Sequence[Expr] | None = None) -> Sampler:
    """The sampler around a given member of the set, or around a central one."""
    size, basis = len(actions.variables), list[Vector]()
    if actions.shape == "simplex":
        pivot = pivot or [actions.mass / size] * size
        for j in range(1, size):  # Helmert's basis, whose entries are all smaller than one
            unit = power(fmpq(j * (j + 1)), -HALF)
            basis.append({**dict.fromkeys(range(j), unit), j: -j * unit})
        reach = min(bounds(p).low for p in pivot)
    elif actions.shape == "box":
        pivot = pivot or [(low + high) / 2 for low, high in actions.limits]
        free = [(k, low, high) for k, (low, high) in enumerate(actions.limits) if compare(low, high)]
        basis = [{k: ONE} for k, _, _ in free]
        gaps = (bounds(gap).low for k, low, high in free for gap in (pivot[k] - low, high - pivot[k]))
        reach = min(gaps, default=ONE)
    else:
        centre, basis = _hull(actions)
        options = [pivot or centre]
        if not pivot and actions.shape == "curved" and len(basis) == size:
            options.append([actions.box[symbol].middle for symbol in actions.variables])
        reach, pivot = max(((_reach(actions, p, basis), p) for p in options), key=lambda found: found[0])
    if basis and reach <= 0:
        raise InputError("payoff feedback needs a pivot strictly inside the action set; give one as 'pivot'")
    return Sampler(pivot, reach if basis else ONE, basis)


def _hull(actions: ActionSet) -> tuple[list[Expr], list[Vector]]:
    """A central point, and an orthonormal basis of the moves that keep every stated or implied equality."""
    size = len(actions.variables)
    rows = list(actions.rows)
    for k, symbol in enumerate(actions.variables if actions.shape == "curved" else ()):
        rows += [Row({k: ONE}, actions.box[symbol].high), Row({k: MINUS_ONE}, -actions.box[symbol].low)]
    region, points, flat = Polyhedron(size, rows), [], []
    for row in rows:
        room = (region.maximum(scaled(row.normal, MINUS_ONE)) or ZERO) + row.bound
        points.append(region.point())
        if not sign(room):
            flat.append(Row(row.normal, ZERO, True))
    lines, _ = generators(size, flat) or ([], [])  # Equalities alone have no rays to be too many.
    return [total(point[k] for point in points) / len(points) for k in range(size)], _orthonormal(lines)


def _orthonormal(lines: Sequence[Vector]) -> list[Vector]:
    """By Gram–Schmidt, in exact numbers."""
    done: list[tuple[Vector, Expr]] = []  # each with its squared length
    work = 0
    for line in lines:
        for other, square in done:
            if overlap := inner(line, other):
                line = combine(line, -overlap / square, other)
                work += len(line) * (
                    1 + (square.height_bits() // 1000 if isinstance(square, fmpq) else len(walk([square])))
                )
            if work > MAX_WORK:
                raise Undecided("a basis of the set's moves takes too much work; use gradient feedback")
        done.append((line, inner(line, line)))
    return [scaled(line, power(square, -HALF)) for line, square in done]


def _reach(actions: ActionSet, pivot: Sequence[Expr], basis: Sequence[Vector]) -> fmpq:
    """A short decimal r with every pivot ± r · basis[j] in the set, or zero."""
    limits = [side.high - side.low for side in actions.box.values()]
    reach = max(limits)
    for row in actions.rows:
        if slope := max((bounds(inner(row.normal, w)).magnitude for w in basis), default=ZERO):
            reach = min(reach, bounds(row.bound - inner(row.normal, pivot)).low / slope)
    for _ in range(60):
        reach = rounded(reach, up=False, digits=3)
        if actions.shape != "curved" or not any(
            actions.violation([p + side * reach * w.get(k, ZERO) for k, p in enumerate(pivot)])
            for w in basis
            for side in (1, -1)
        ):
            return reach
        reach *= fmpq(3, 4)
    return ZERO
