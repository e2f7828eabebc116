"""Polytopes of equilibria: finding the one on a face, and joining those that touch into continua."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from robustcheck.check.equilibria.faces import Face
from robustcheck.check.equilibria.field import Weights
from robustcheck.formulas.expression import MINUS_ONE, ONE, ZERO, Expr, Node
from robustcheck.formulas.matrices import nullspace
from robustcheck.formulas.rationals import nearest_fraction
from robustcheck.formulas.reals import compare, sign, to_float
from robustcheck.models.games.action_sets import ActionSet
from robustcheck.models.games.game import Game
from robustcheck.models.games.polyhedra import Row, generators, inner, sparse
from robustcheck.search.equilibria.newton import Floats
from robustcheck.search.equilibria.polish import by_player, float_jacobian, texts

MAX_VARIABLES, MAX_DIMENSION, MAX_CORNERS = 300, 60, 300
Linear = tuple[int, list[Expr], Expr]  # a move's place, and ⟨v, move⟩ as normal · x − bound
Corner = tuple[tuple[str, ...], ...]  # a profile, as exact text
Piece = frozenset[Corner]


def corner_of(actions: Iterable[Iterable[str]]) -> Corner:
    return tuple(map(tuple, actions))


def is_singular(face: Face) -> bool:
    if not face.moves or len(face.field.symbols) > MAX_VARIABLES or any(side.curves for side in face.sides):
        return False
    if any(isinstance(x, Node) for x in face.centre.values()):
        return False
    sizes = np.linalg.svd(float_jacobian(face), compute_uv=False)
    return bool(sizes[-1] <= 1e-7 * sizes[0] or sizes[0] < 1e-9)


@np.errstate(all="ignore")
def piece_on(game: Game, face: Face) -> tuple[Piece, bool]:
    """The corners of the solutions on the face's closure, and whether they are all, or a segment among them.

    Unless v is affine, it is linearised at the face's centre; the checker rejects a piece that this spoils.
    """
    field, size = face.field, len(game.variables)
    rows: list[Row] = []
    for player in game.players:
        action = [face.centre[x] for x in player.variables]
        for row in player.actions.rows:
            normal = {field.place[player.variables[k]]: a for k, a in row.normal.items()}
            rows.append(Row(normal, row.bound, not compare(inner(row.normal, action), row.bound)))
        for x, side in player.actions.box.items() if player.actions.shape == "curved" else ():
            rows += [Row({field.place[x]: ONE}, side.high), Row({field.place[x]: MINUS_ONE}, -side.low)]
    rows.sort(key=lambda row: any(sign(a) > 0 for a in row.normal.values()))  # Lower bounds first is quicker.
    rays = [ray for side in face.sides for ray in side.rays]
    linearise = _exact_rows if field.affine is not None else _rounded_rows
    for move, entries, bound in linearise(face, [*face.moves, *rays]):
        rows.append(Row(sparse(entries), bound, move < len(face.moves)))
    free = _free_places([row for row in rows if row.equality], size)
    corners = (
        ActionSet(game.variables, "polytope", {}, rows).vertices() if len(free) <= MAX_DIMENSION else None
    )
    if not (is_whole := corners is not None and len(corners) <= MAX_CORNERS):
        centre: Any = face.centre  # A singular face has a rational centre.
        rows += [Row({k: ONE}, nearest_fraction(centre[game.variables[k]], 10**4), True) for k in free[1:]]
        corners = ActionSet(game.variables, "polytope", {}, rows).vertices()
    return frozenset(corner_of(texts(by_player(game, corner))) for corner in corners or ()), is_whole


def _free_places(equalities: Sequence[Row], size: int) -> list[int]:
    """Coordinates that fix a solution of the equalities."""
    if any(isinstance(a, Node) for row in equalities for a in row.normal.values()):
        return list(map(max, (generators(size, equalities) or ([], []))[0]))
    matrix: Any = [[row.normal.get(k, ZERO) for k in range(size)] for row in equalities]
    return [max(sparse(line)) for line in nullspace(matrix, size)]


def _exact_rows(face: Face, moves: Sequence[Weights]) -> Iterator[Linear]:
    field: Any = face.field
    for k, move in enumerate(moves):
        constant = sum((a * field.affine[field.place[x]][1] for x, a in move.items()), ZERO)
        yield k, [field.bend(move, {x: ONE}) for x in field.symbols], -constant


def _rounded_rows(face: Face, moves: Sequence[Weights]) -> Iterator[Linear]:
    floats = Floats(face.field)
    x = np.array([[to_float(face.centre[symbol]) for symbol in face.field.symbols]])
    values, matrix = (
        np.nan_to_num(floats.values(x)[0], posinf=1e30, neginf=-1e30),
        floats.matrices(floats.slopes(x))[0],
    )
    for k, move in enumerate(moves):
        z = np.array([float(move.get(symbol, 0)) for symbol in face.field.symbols])
        normal = z @ matrix
        if (size := np.abs(normal).max()) > 1e-9 and np.isfinite(
            level := (normal @ x[0] - z @ values) / size
        ):
            yield k, [nearest_fraction(a, 10**4) for a in normal / size], nearest_fraction(level, 10**4)


def components(pieces: Iterable[Piece]) -> list[list[Piece]]:
    """The maximal pieces, grouped where they share corners; each piece touches an earlier one of its group."""
    remaining: list[Piece] = []
    for piece in sorted(set(pieces), key=lambda piece: (-len(piece), sorted(piece))):
        if not any(piece < other for other in remaining):
            remaining.append(piece)
    groups = []
    while remaining:
        group = [remaining.pop(0)]
        for piece in group:  # The group grows while it is read.
            group += [other for other in remaining if other & piece]
            remaining = [other for other in remaining if not other & piece]
        groups.append(group)
    return groups


def witness_of(group: Sequence[Piece]) -> dict[str, Any]:
    corners = [[list(map(list, corner)) for corner in sorted(piece)] for piece in group]
    return {"pieces": corners} if len(group[0]) > 1 else {"point": corners[0][0]}
