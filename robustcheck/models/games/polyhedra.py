"""Exact polyhedral computations: linear programs by the simplex method, generators by double description.

Entries are exact numbers, rational or not, and every decision is a proved sign.
"""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from typing import NamedTuple

from flint import fmpq

from robustcheck.errors import Undecided
from robustcheck.formulas.expression import MINUS_ONE, ONE, ZERO, Expr, total
from robustcheck.formulas.reals import by_value, sign

Vector = dict[int, Expr]  # sparse: a missing entry is zero
MAX_RAYS = 2_000
MAX_WORK = 20_000_000  # entries or pairs that one computation may touch; a long number counts as several


class Row(NamedTuple):
    """normal · x <= bound, or == bound. `source` is the constraint as the user wrote it."""

    normal: Vector
    bound: Expr = ZERO
    equality: bool = False
    source: str = ""


def inner(vector: Vector, other: Sequence[Expr] | Mapping[int, Expr]) -> Expr:
    """The product of a sparse vector with a dense or sparse one."""
    if isinstance(other, dict):
        return total([value * other[k] for k, value in vector.items() if k in other])
    return total([value * other[k] for k, value in vector.items()])


def sparse(entries: Iterable[Expr]) -> Vector:
    return {k: value for k, value in enumerate(entries) if sign(value)}


def scaled(vector: Vector, factor: Expr) -> Vector:
    return {k: value * factor for k, value in vector.items()}


def combine(vector: Vector, factor: Expr, other: Vector) -> Vector:
    """vector + factor * other."""
    result = dict(vector)
    for k, value in other.items():
        result[k] = entry = result.get(k, ZERO) + factor * value
        if not sign(entry):
            del result[k]
    return result


def generators(dimension: int, rows: Sequence[Row]) -> tuple[list[Vector], list[Vector]] | None:
    """Lines and extreme rays that generate the cone of `rows`, whose bounds are ignored; None past a budget."""
    lines: list[Vector] = [{k: ONE} for k in range(dimension)]
    rays: list[tuple[Vector, int]] = []  # each with a bit for every row that it meets with equality
    work = 0
    for index, row in enumerate(sorted(rows, key=lambda row: (not row.equality, len(row.normal)))):
        bit, values = 1 << index, [inner(ray, row.normal) for ray, _ in rays]
        slopes = [inner(line, row.normal) for line in lines]
        pivot = next((k for k, slope in enumerate(slopes) if sign(slope)), None)
        if pivot is not None:
            inward = scaled(lines.pop(pivot), MINUS_ONE / slopes.pop(pivot))
            lines = [combine(line, s, inward) if s else line for line, s in zip(lines, slopes, strict=True)]
            rays = [(combine(ray, s, inward), met | bit) for (ray, met), s in zip(rays, values, strict=True)]
            rays += [] if row.equality else [(inward, bit - 1)]
            continue
        sides, masks = list(map(sign, values)), [met for _, met in rays]
        kept = [
            (ray, met | bit * (side == 0)) for (ray, met), side in zip(rays, sides, strict=True) if side <= 0
        ]
        inside = [k for k, side in enumerate(sides) if side < 0]
        for i in (k for k, side in enumerate(sides) if side > 0):
            for j in inside:
                shared = masks[i] & masks[j]
                if shared.bit_count() >= dimension - len(lines) - 2:
                    work += len(masks)
                    if sum(shared & met == shared for met in masks) == 2:  # The two rays span a face.
                        kept.append((combine(rays[i][0], -values[i] / values[j], rays[j][0]), shared | bit))
                if (work := work + 1) > MAX_WORK or len(kept) > MAX_RAYS:
                    return None
        rays = kept
    return list(map(normalised, lines)), [normalised(ray) for ray, _ in rays]


def normalised(vector: Vector) -> Vector:
    """The same direction with its entries in order, and the largest of size one."""
    size = max((value * sign(value) for value in vector.values()), key=by_value)
    return {k: vector[k] / size for k in sorted(vector)}


class Polyhedron:
    """The solutions of some rows, for exact emptiness tests and maxima.

    Each basic variable is an affine function of the others, which sit at zero; its constant has key -1.
    Variables below `dimension` are the free coordinates, the rest are the rows' nonnegative slacks.
    """

    def __init__(self, dimension: int, rows: Sequence[Row]) -> None:
        self.dimension, self.work = dimension, 0
        self.basis: dict[int, Vector] = {
            dimension + k: combine({}, MINUS_ONE, {**row.normal, -1: -row.bound})
            for k, row in enumerate(rows)
        }
        self.empty = not self._start(rows)

    def fork(self) -> "Polyhedron":
        """A copy whose pivots leave this one as it is."""
        other = copy(self)
        other.basis = {k: dict(row) for k, row in self.basis.items()}
        return other

    def _start(self, rows: Sequence[Row]) -> bool:
        for k in sorted(range(len(rows)), key=lambda k: (not rows[k].equality, len(rows[k].normal))):
            slack = self.dimension + k
            free = next((j for j in self.basis[slack] if 0 <= j < self.dimension), None)
            if free is not None:
                self._pivot(slack, free, fixed=rows[k].equality)
            elif rows[k].equality and self.basis.pop(slack):
                return False
        while broken := [
            k for k, row in self.basis.items() if k >= self.dimension and sign(row.get(-1, ZERO)) < 0
        ]:
            helpful = [j for j, value in self.basis[min(broken)].items() if j >= 0 and sign(value) > 0]
            if not helpful:
                return False
            self._pivot(min(broken), min(helpful))  # Least indices cannot cycle.
        return True

    def _pivot(self, leaving: int, entering: int, fixed: bool = False) -> None:
        row = self.basis.pop(leaving)
        factor = MINUS_ONE / row.pop(entering)
        solved = scaled(row if fixed else {**row, leaving: MINUS_ONE}, factor)
        cost = sum(1 + (x.height_bits() // 2048 if isinstance(x, fmpq) else 0) for x in solved.values())
        for k, other in self.basis.items():
            if entering in other:
                self.basis[k] = combine(other, other.pop(entering), solved)
                self.work += cost
        self.basis[entering] = solved
        if self.work > MAX_WORK:
            raise Undecided("an exact linear program is too large")

    def point(self) -> list[Expr]:
        """A point of a nonempty polyhedron: after `maximum`, one that attains it."""
        return [self.basis.get(k, {}).get(-1, ZERO) for k in range(self.dimension)]

    def maximum(self, objective: Vector) -> Expr | None:
        """The largest value of objective · x on a nonempty polyhedron, or None if it is unbounded."""
        stalled = False
        while True:
            gains: Vector = {}
            for k, weight in objective.items():
                gains = combine(gains, weight, self.basis.get(k, {k: ONE}))
            if any(0 <= k < self.dimension for k in gains):
                return None
            rising = sorted(k for k, gain in gains.items() if k >= 0 and sign(gain) > 0)
            if not rising:
                return gains.get(-1, ZERO)
            entering = rising[0] if stalled else max(rising, key=lambda k: by_value(gains[k]))
            limits = {
                k: -row.get(-1, ZERO) / row[entering]
                for k, row in sorted(self.basis.items())
                if k >= self.dimension and sign(row.get(entering, ZERO)) < 0
            }
            if not limits:
                return None
            leaving = min(limits, key=lambda k: by_value(limits[k]))
            stalled = not sign(limits[leaving])
            self._pivot(leaving, entering)
