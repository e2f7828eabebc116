"""Polytopes of equilibria: finding the one on a face, and joining those that touch into continua."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from flint import fmpq

from robustcheck.check.equilibria.faces import Face
from robustcheck.check.equilibria.field import Weights
from robustcheck.formulas.expression import ZERO, Expr
from robustcheck.formulas.reals import compare, to_float
from robustcheck.models.games.action_sets import ActionSet
from robustcheck.models.games.game import Game
from robustcheck.models.games.polyhedra import Row, inner
from robustcheck.search.equilibria.newton import Floats
from robustcheck.search.equilibria.polish import by_player, float_jacobian, simple, texts

MAX_VARIABLES = 150
Corner = tuple[tuple[str, ...], ...]  # a profile, as exact text
Piece = frozenset[Corner]


def corner_of(actions: Iterable[Iterable[str]]) -> Corner:
    return tuple(map(tuple, actions))


def is_singular(face: Face) -> bool:
    if not face.moves or len(face.field.symbols) > MAX_VARIABLES or any(side.curves for side in face.sides):
        return False
    sizes = np.linalg.svd(float_jacobian(face), compute_uv=False)
    return bool(sizes[-1] <= 1e-7 * sizes[0] or sizes[0] < 1e-9)


def piece_on(game: Game, face: Face) -> Piece:
    """The corners of the solutions on the face's closure, with v linearised at its centre unless it is affine."""
    field, rows = face.field, []
    for player in game.players:
        action = [face.centre[x] for x in player.variables]
        for row in player.actions.rows:
            normal = {field.place[player.variables[k]]: a for k, a in row.normal.items()}
            rows.append(Row(normal, row.bound, not compare(inner(row.normal, action), row.bound)))
    rays = [ray for side in face.sides for ray in side.rays]
    linearise = _exact_rows if field.affine is not None else _rounded_rows
    for k, (normal, bound) in enumerate(linearise(face, [*face.moves, *rays])):
        rows.append(Row({j: a for j, a in enumerate(normal) if a}, bound, k < len(face.moves)))
    corners = ActionSet(game.variables, "polytope", {}, rows).vertices() or []
    return frozenset(corner_of(texts(by_player(game, corner))) for corner in corners)


def _exact_rows(face: Face, moves: Sequence[Weights]) -> Iterator[tuple[list[Expr], Expr]]:
    """Each ⟨v, move⟩ as normal · x − bound."""
    field: Any = face.field
    for move in moves:
        constant = sum((a * field.affine[field.place[x]][1] for x, a in move.items()), ZERO)
        yield [field.bend(move, {x: fmpq(1)}) for x in field.symbols], -constant


def _rounded_rows(face: Face, moves: Sequence[Weights]) -> Iterator[tuple[list[Expr], Expr]]:
    floats = Floats(face.field)
    x = np.array([[to_float(face.centre[symbol]) for symbol in face.field.symbols]])
    values, matrix = floats.values(x)[0], floats.matrices(floats.slopes(x))[0]
    for move in moves:
        z = np.array([float(move.get(symbol, 0)) for symbol in face.field.symbols])
        normal = z @ matrix
        if (size := np.abs(normal).max()) > 1e-9 and np.isfinite(
            level := (normal @ x[0] - z @ values) / size
        ):
            yield [simple(a, 10**4) for a in normal / size], simple(level, 10**4)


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
