"""A proved box around an action set, which shows that the set is bounded, or that it is empty."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import partial

from flint import fmpq

from robustcheck.errors import DomainError, InputError
from robustcheck.formulas.expression import HALF, MINUS_ONE, ONE, ZERO, Expr, Node, power, walk
from robustcheck.formulas.intervals import EVERYTHING, INF, NEG_INF, Box, Interval, Ranges
from robustcheck.formulas.matrices import Matrix, pivot_of, squares
from robustcheck.formulas.reals import bounds, sign
from robustcheck.models.games.constraints import Cone, Curve
from robustcheck.models.games.polyhedra import Polyhedron, Row, Vector, combine, inner, scaled, sparse

EMPTY = "the action set is empty: no action meets all of its constraints"
REACHES = [fmpq(2) ** exponent for exponent in range(-4, 64)]  # the bounds that are tried
MAX_SHAVING = 6_000_000  # missing bounds, times the operands of the curved constraints


def _row(vector: Vector, dimension: int) -> Row:
    """vector · (x, 1) <= 0."""
    return Row({k: value for k, value in vector.items() if k < dimension}, -vector.get(dimension, ZERO))


def affine_maximum(polyhedron: Polyhedron, vector: Vector) -> Expr | None:
    """The largest value of vector · (x, 1), or None if it is unbounded."""
    row = _row(vector, polyhedron.dimension)
    largest = polyhedron.maximum(row.normal)
    return None if largest is None else largest - row.bound


def nonempty(dimension: int, rows: Sequence[Row]) -> Polyhedron:
    polyhedron = Polyhedron(dimension, rows)
    if polyhedron.empty:
        raise InputError(EMPTY)
    return polyhedron


def satisfies(row: Row, action: Sequence[Expr]) -> bool:
    side = sign(inner(row.normal, action) - row.bound)
    return side == 0 or (side < 0 and not row.equality)


def bounding_box(
    symbols: Sequence[Node], rows: Sequence[Row], cones: Sequence[Cone], curves: Sequence[Curve]
) -> list[Interval]:
    """A range for each variable that holds the whole set. Raises InputError if it is empty or unbounded."""
    dimension, known = len(symbols), list(rows)
    box = _propagate([EVERYTHING] * dimension, known)
    if len(rows) > 8 * dimension and not all(side.bounded for side in box):
        box = _propagate(box, _pooled(rows))
    if not cones and not curves and all(side.bounded for side in box):
        trials = zip(*((side.low, side.middle, side.high) for side in box), strict=True)
        if not any(all(satisfies(row, trial) for row in rows) for trial in trials):
            nonempty(dimension, rows)
        return box
    for _ in range(3):  # A bound from one constraint may give another its footing.
        polyhedron = nonempty(dimension, known)
        known += [
            row for group in (cones, curves) for curved in group for row in _outer_rows(curved, polyhedron)
        ]
        polyhedron = nonempty(dimension, known)
        for k in range(dimension):
            low, high = polyhedron.maximum({k: MINUS_ONE}), polyhedron.maximum({k: ONE})
            found = (NEG_INF if low is None else bounds(-low).low, INF if high is None else bounds(high).high)
            box[k] = box[k].meet(Interval(*found))
        known += _shave(dict(zip(symbols, box, strict=True)), curves)
        box = _propagate(box, known)
        if all(side.bounded for side in box):
            return box
    name, side = next(
        (symbol.data, side) for symbol, side in zip(symbols, box, strict=True) if not side.bounded
    )
    proviso = ", as far as can be proved" if cones or curves else ""
    raise InputError(
        f"the action set is unbounded{proviso}: {name} has no {'upper' if side.high is INF else 'lower'} bound"
    )


def _pooled(rows: Sequence[Row]) -> list[Row]:
    """Sums of one constraint's pieces that agree in sign on a variable. In a 1-norm ball all else cancels."""
    pools: dict[tuple[str, int, int], Vector] = {}
    for row in rows:
        for key in ((row.source, k, sign(value)) for k, value in row.normal.items()):
            pools[key] = combine(pools.get(key, {}), ONE, {**row.normal, -1: row.bound})
    return [Row({k: x for k, x in pool.items() if k >= 0}, pool.get(-1, ZERO)) for pool in pools.values()]


def _propagate(box: list[Interval], rows: Sequence[Row]) -> list[Interval]:
    """Tighten each variable from each row, given the ranges of the others."""
    sides = [(row.normal, row.bound) for row in rows]
    sides += [(scaled(row.normal, MINUS_ONE), -row.bound) for row in rows if row.equality]
    for normal, bound in 2 * sorted(sides, key=lambda side: len(side[0])):
        least = {k: bounds(value).times(box[k]).low for k, value in normal.items()}
        endless = [k for k, low in least.items() if low is NEG_INF]
        room = bounds(bound).high - sum((low for low in least.values() if low is not NEG_INF), ZERO)
        for k in [] if len(endless) > 1 else endless or normal:
            limit = bounds((room + (ZERO if endless else least[k])) / normal[k])
            allowed = Interval(NEG_INF, limit.high) if sign(normal[k]) > 0 else Interval(limit.low, INF)
            box[k] = box[k].meet(allowed)
            if box[k].low > box[k].high:
                raise InputError(EMPTY)
    return box


def _outer_rows(curved: Cone | Curve, polyhedron: Polyhedron) -> list[Row]:
    """Rows implied by a quadratic or conic constraint: no square in it exceeds the room for all of them."""
    dimension = polyhedron.dimension
    if curved.form is None:
        return []
    if isinstance(curved, Cone):
        terms, room = [(weight, sparse(line)) for weight, line in squares(curved.form)], sparse(curved.axis)
        cuts = [
            combine(scaled(line, side * bounds(power(weight, HALF)).low), MINUS_ONE, room)
            for weight, line in terms
            for side in (ONE, MINUS_ONE)
        ]
        return [_row(cut, dimension) for cut in cuts]
    completed = _complete_squares(curved.form)
    if completed is None:
        return []
    terms, room = completed
    rows, largest = [_row(scaled(room, MINUS_ONE), dimension)], affine_maximum(polyhedron, room)
    if largest is not None and sign(largest) >= 0:
        for weight, line in terms:
            reach = bounds(power(bounds(largest).high / weight, HALF)).high
            rows += [_row(combine({dimension: -reach}, side, line), dimension) for side in (ONE, MINUS_ONE)]
    return rows


def _complete_squares(form: Matrix) -> tuple[list[tuple[fmpq, Vector]], Vector] | None:
    """A convex quadratic as Σ weight (line · y)² - room · y in y = (x, 1); None if it is not convex."""
    last = len(form) - 1
    terms = squares([row[:last] for row in form[:last]])
    if any(weight < 0 for weight, _ in terms):
        return None
    slope, constant, found = list(form[last][:last]), form[last][last], []
    for weight, line in terms:  # Each line is 1 at its pivot, where the later ones are 0.
        shift = slope[pivot_of(line)] / weight
        slope = [a - weight * shift * b for a, b in zip(slope, line, strict=True)]
        constant -= weight * shift**2
        found.append((weight, sparse([*line, shift])))
    return found, sparse([*(-2 * entry for entry in slope), -constant])


def excluded(box: Box, functions: Sequence[Expr]) -> bool:
    """Whether one of the functions is proved positive on all of the box."""
    ranges = Ranges(box, edges=True)
    for function in functions:
        try:
            if ranges(function).low > 0:
                return True
        except DomainError:
            continue
    return False


def _shave(box: dict[Node, Interval], curves: Sequence[Curve]) -> list[Row]:
    """Bounds found by showing that some constraint fails everywhere beyond them."""
    functions, rows = [curve.function for curve in curves], []
    open_ends = [
        (k, symbol, way)
        for k, (symbol, side) in enumerate(box.items() if curves else ())
        for way, end in ((ONE, side.high), (MINUS_ONE, side.low))
        if end in (INF, NEG_INF)
    ]
    if len(open_ends) * sum(len(node.args) for node in walk(functions)) > MAX_SHAVING:
        raise InputError("the curved constraints are too long to derive bounds from; bound each variable")

    def fails_beyond(symbol: Node, way: fmpq, reach: fmpq) -> bool:
        return excluded({**box, symbol: box[symbol].meet(Interval(reach, INF).scaled(way))}, functions)

    for k, symbol, way in open_ends:
        if (first := bisect_left(REACHES, True, key=partial(fails_beyond, symbol, way))) < len(REACHES):
            rows.append(Row({k: way}, REACHES[first]))  # Bisection returns only a place that it has tested.
    return rows
