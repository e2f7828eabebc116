"""Proofs that −v is monotone, and that v is Lipschitz, on the product of the action sets.

Both bound the Jacobian J on a box around the sets and integrate along segments; see theorems/uniqueness.md.
"""

from collections.abc import Callable, Sequence
from functools import partial

from flint import fmpq

from robustcheck.check.equilibria.field import Field, Weights, field_of, game_box, once_per_game
from robustcheck.errors import DomainError
from robustcheck.formulas.curvature import factored
from robustcheck.formulas.expression import HALF, ONE, ZERO, Expr, power
from robustcheck.formulas.intervals import INF, Box, Interval, Ranges, holds_on
from robustcheck.formulas.matrices import is_positive_semidefinite, to_flint
from robustcheck.formulas.reals import bounds
from robustcheck.models.games.action_sets import ActionSet
from robustcheck.models.games.game import Game

CELLS = 400
MAX_DENSE_AFFINE, MAX_DENSE = 120, 30  # variables, for the test that forms the whole Jacobian
Bound = Callable[[Ranges], fmpq | None]


@once_per_game
def modulus(game: Game) -> fmpq | None:
    """A proved μ >= 0 with ⟨v(x) − v(y), x − y⟩ <= −μ‖x − y‖₂² on the action sets, or None.

    μ > 0 is strong monotonicity; it need not be the best constant. The claim covers the points where v is
    defined, which may leave out faces (log x at 0); `lipschitz` proves that it is defined everywhere.
    """
    field, box = field_of(game), game_box(game)
    if field.jumps:
        return None
    size = len(field.symbols)
    over = (
        defined_ranges(field.functions, field.ranges, box) if field.affine is None else lambda _: Ranges({})
    )

    def least(bound: Bound, box: Box, cells: int, strictly: bool) -> fmpq | None:
        """The least of a bound over some bisection of the box on which it is positive, or nonnegative."""
        found = []

        def test(cell: Box) -> bool:
            if (value := bound(over(cell))) is None or (strictly and not value):
                return False
            found.append(value)
            return True

        return min(found) if holds_on(box, test, cells) else None

    sparse = least(partial(_sparse_bound, field), box, 1, strictly=False)
    if sparse or size > (MAX_DENSE if field.affine is None else MAX_DENSE_AFFINE):
        return sparse
    bound = _dense_bound(field, [z for player in game.players for z in directions(player.actions)])
    centre = {symbol: Interval(side.middle, side.middle) for symbol, side in box.items()}
    if (at_centre := least(bound, centre, 1, strictly=False)) is None or field.affine is not None:
        return at_centre
    cells = max(1, CELLS // size**2)
    return least(bound, box, cells, strictly=True) or least(bound, box, cells, strictly=False)


def lipschitz(game: Game) -> fmpq | None:
    """A proved L with ‖v(x) − v(y)‖₂ <= L‖x − y‖₂ on the action sets, or None.

    A result also proves that every payoff is defined on all of them.
    """
    field, largest = field_of(game), [ZERO]

    def test(cell: Box) -> bool:
        ranges = field.ranges(cell)
        for function in (*(player.payoff for player in game.players), *field.functions):
            ranges(function)
        sizes = [{x: ranges(slope).magnitude for x, slope in row.items()} for row in field.jacobian]
        if any(size is INF for row in sizes for size in row.values()):
            return False
        # ‖D + Σ u wᵀ‖₂ <= max(‖D‖₁, ‖D‖∞) + Σ ‖u‖₂‖w‖₂.
        columns = dict.fromkeys(field.symbols, ZERO)
        for row in sizes:
            for symbol in row.keys() - field.sums.keys():
                columns[symbol] += row[symbol]
        lines = [sum((size for x, size in row.items() if x in columns), ZERO) for row in sizes]
        bound = max(*lines, *columns.values())
        for name, weights in field.sums.items():
            bound += _root(_squares([row.get(name, ZERO) for row in sizes]) * _squares([*weights.values()]))
        largest.append(bound)
        return True

    cells = max(1, CELLS // len(field.symbols))
    return max(largest) if not field.jumps and holds_on(game_box(game), test, cells) else None


def _squares(values: Sequence[fmpq]) -> fmpq:
    return sum((value * value for value in values), ZERO)


def _root(value: fmpq) -> fmpq:
    return bounds(power(value, HALF)).high


def defined_ranges(
    functions: Sequence[Expr], over: Callable[..., Ranges], box: Box
) -> Callable[[Box], Ranges]:
    """Ranges over cells of a box, which raise DomainError unless the functions are continuous across the cell.

    `over(cell, edges=…)` makes them. A pole may lie on the boundary of the box, but not between two cells.
    """

    def checked(cell: Box, edges: bool) -> Ranges:
        ranges = over(cell, edges=edges)
        for function in functions:
            ranges(function)
        return ranges

    try:
        checked(box, edges=True)
    except DomainError:
        return partial(checked, edges=False)
    return partial(over, edges=True)


def _sparse_bound(field: Field, ranges: Ranges) -> fmpq | None:
    """For J = D + Σ u wᵀ: Gershgorin's discs for D, less the harm that each sum can do.

    With −u = s w + e and s > 0, the term −(u·z)(w·z) is at least −‖z‖² min(‖e‖²/4s, ‖e‖‖w‖).
    """
    slack = dict.fromkeys(field.symbols, ZERO)
    for own, row in zip(field.symbols, field.jacobian, strict=True):
        for symbol, slope in row.items():
            if symbol in field.sums:
                continue
            size = ranges(slope).high if symbol is own else ranges(slope).magnitude
            if size is INF:
                return None
            slack[own] -= size / 2
            slack[symbol] -= size / 2
    least = min(slack.values())
    for name, weights in field.sums.items():
        u = [ranges(row.get(name, ZERO)) for row in field.jacobian]
        w = [weights.get(symbol, ZERO) for symbol in field.symbols]
        if not all(side.bounded for side in u):
            return None
        s = max(ZERO, -sum((a.middle * b for a, b in zip(u, w, strict=True)), ZERO) / _squares(w))
        e = _squares([max(a.high + s * b, -a.low - s * b) for a, b in zip(u, w, strict=True)])
        least -= min([_root(e * _squares(w)), *([e / (4 * s)] if s else [])])
    return least if least >= 0 else None


def directions(actions: ActionSet) -> list[Weights]:
    """Moves that span every difference of two actions."""
    if actions.directions is None:
        return [{x: ONE} for x in actions.variables if actions.box[x].low != actions.box[x].high]
    return [{x: a for x, a in zip(actions.variables, z, strict=True) if a} for z in actions.directions]


def curvature(field: Field, basis: Sequence[Weights]) -> Bound:
    """A function that proves tᵀBᵀJBt <= −m‖t‖² on given ranges and returns m >= 0; B's columns are `basis`."""
    entries = [
        [factored((field.bend(y, z) + field.bend(z, y)) * -HALF) for z in basis[: k + 1]]
        for k, y in enumerate(basis)
    ]

    def bound(ranges: Ranges) -> fmpq | None:
        # Any matrix in the ranges is `below` plus a diagonally dominant one.
        below = [[ZERO] * len(basis) for _ in basis]
        for i, row in enumerate(entries):
            *sides, diagonal = map(ranges, row)
            if diagonal.low < 0 or not all(side.bounded for side in sides):
                return None
            below[i][i] += diagonal.low
            for j, side in enumerate(sides):
                below[i][j] = below[j][i] = side.middle
                below[i][i] -= side.high - side.middle
                below[j][j] -= side.high - side.middle
        if len(basis) < 2:
            return below[0][0] if basis else ONE
        minors = (row[i] * below[j][j] - row[j] ** 2 for i, row in enumerate(below) for j in range(i))
        if any(minor < 0 for minor in minors) or not is_positive_semidefinite(matrix := to_flint(below)):
            return None
        return 1 / max(sum(map(abs, row), ZERO) for row in matrix.inv().tolist()) if matrix.det() else ZERO

    return bound


def _dense_bound(field: Field, basis: Sequence[Weights]) -> Bound:
    test, loads = curvature(field, basis), dict.fromkeys(field.symbols, ZERO)
    for z in basis:
        for symbol, a in z.items():
            loads[symbol] += abs(a) * sum(map(abs, z.values()), ZERO)
    stretch = max(ONE, *loads.values())  # at least ‖BBᵀ‖∞, hence ‖B‖₂²

    def bound(ranges: Ranges) -> fmpq | None:
        least = test(ranges)
        return least and least / stretch

    return bound
