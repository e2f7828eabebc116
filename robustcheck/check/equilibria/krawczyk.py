"""Krawczyk's existence test for the equations ⟨f(c + Bt), b⟩ = 0, one for each column b of B.

Let J₀ be the midpoint of their Jacobian's range over ‖t‖∞ <= r. If ‖J₀⁻¹‖ (‖F(0)‖ + ‖J − J₀‖ r) < r, then
t ↦ t − J₀⁻¹F(t) is a contraction of that cube into itself, so the cube holds exactly one solution.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from flint import arb, arb_mat, fmpq, fmpq_mat

from robustcheck.check.equilibria.field import Field, Weights
from robustcheck.formulas.expression import ZERO, Expr, Node
from robustcheck.formulas.intervals import INF, Interval, Ranges, enclose, ends, working_precision
from robustcheck.formulas.matrices import to_flint

PRECISION = 256
MAX_DENSE = 1200  # unknowns, unless the Jacobian is diagonal apart from the shared sums
SMALL = 12  # unknowns, up to which the inverse is formed whatever the structure


class Linearised(NamedTuple):
    """BᵀJB = D + U W, in sparse rows. U has a column, and W a row, for each shared sum."""

    d: list[dict[int, Expr]]
    u: list[list[Expr]]
    w: list[list[fmpq]]

    @property
    def is_diagonal(self) -> bool:
        return all(row.keys() == {k} for k, row in enumerate(self.d))


def linearised(field: Field, moves: Sequence[Weights]) -> Linearised:
    users: dict[Node, list[tuple[int, fmpq]]] = {}
    for k, move in enumerate(moves):
        for symbol, a in field.extended(move).items():
            users.setdefault(symbol, []).append((k, a))
    names = [name for name in field.sums if name in users]
    found = Linearised(
        [],
        [],
        [[own.get(k, ZERO) for k in range(len(moves))] for own in map(dict, map(users.__getitem__, names))],
    )
    for move in moves:
        d: dict[int, Expr] = {}
        u: list[Expr] = [ZERO] * len(names)
        for own, a in move.items():
            for symbol, slope in field.jacobian[field.place[own]].items():
                if symbol in names:
                    u[names.index(symbol)] += a * slope
                else:
                    for k, b in users.get(symbol, ()):
                        d[k] = d.get(k, ZERO) + a * b * slope
        found.d.append(d)
        found.u.append(u)
    return found


def dense(
    d: Sequence[Mapping[int, fmpq]], u: Sequence[Sequence[fmpq]], w: Sequence[Sequence[fmpq]]
) -> fmpq_mat:
    """D + U W as one matrix."""
    matrix = to_flint([[row.get(k, ZERO) for k in range(len(d))] for row in d], len(d))
    return matrix + to_flint(u) * to_flint(w) if w else matrix


def capacitance(
    d: Sequence[fmpq], u: Sequence[Sequence[fmpq]], w: Sequence[Sequence[fmpq]], kind: Any
) -> Any:
    """S = I + W D⁻¹U for a diagonal D, as a matrix of `kind`: (D + U W)⁻¹ = D⁻¹ − D⁻¹U S⁻¹W D⁻¹."""
    matrix = kind(w) * kind([[entry / pivot for entry in row] for row, pivot in zip(u, d, strict=True)])
    for k in range(len(w)):
        matrix[k, k] += 1
    return matrix


def cube(centre: Mapping[Node, Expr], moves: Sequence[Weights], radius: fmpq) -> dict[Node, Interval]:
    """A box that holds c + Bt for ‖t‖∞ <= radius."""
    box = {symbol: enclose(value, precision=PRECISION) for symbol, value in centre.items()}
    for move in moves:
        for symbol, a in move.items():
            box[symbol] = box[symbol].plus(Interval(-abs(a) * radius, abs(a) * radius))
    return box


def has_zero(field: Field, centre: Mapping[Node, Expr], moves: Sequence[Weights], radius: fmpq) -> bool:
    """Whether the test passes. The caller proves that the field is defined and has no jump on the cube."""
    at_centre = field.ranges(cube(centre, (), ZERO), precision=PRECISION)
    residual = max(at_centre(field.component(move)).magnitude for move in moves)
    ranges: Ranges = field.ranges(cube(centre, moves, radius), precision=PRECISION)
    system = linearised(field, moves)
    d = [{k: ranges(entry) for k, entry in row.items()} for row in system.d]
    u = [list(map(ranges, row)) for row in system.u]
    lengths = [sum(map(abs, row), ZERO) for row in system.w]
    if not all(side.bounded for row in (*map(dict.values, d), *u) for side in row):
        return False
    spread = max(
        sum((side.high - side.middle for side in own.values()), ZERO)
        + sum(((side.high - side.middle) * size for side, size in zip(shared, lengths, strict=True)), ZERO)
        for own, shared in zip(d, u, strict=True)
    )
    middle = [{k: side.middle for k, side in row.items()} for row in d]
    with working_precision(PRECISION // 2):
        size = _inverse_norm(middle, [[side.middle for side in row] for row in u], system)
    return size is not INF and residual is not INF and size * (residual + spread * radius) < radius


def _inverse_norm(d: list[dict[int, fmpq]], u: list[list[fmpq]], system: Linearised) -> Any:
    """An upper bound on ‖(D + U W)⁻¹‖∞, or INF."""
    w = system.w
    try:
        if len(d) > SMALL and system.is_diagonal and all(pivots := [row[k] for k, row in enumerate(d)]):
            largest = 1 / min(map(abs, pivots))
            if not w:
                return largest
            core = _norm(capacitance(pivots, u, w, arb_mat).inv())
            return largest * (core * _norm(arb_mat(u)) * _norm(arb_mat(w)) * largest + 1)
        return _norm(arb_mat(dense(d, u, w)).inv()) if len(d) <= MAX_DENSE else INF
    except ZeroDivisionError:
        return INF


def _norm(matrix: arb_mat) -> Any:
    return max(ends(sum(map(abs, row), arb(0))).high for row in matrix.tolist())
