"""Every equilibrium of a small two-player finite game, degenerate or not, from its best-reply polytopes."""

from collections.abc import Iterator
from typing import Any

from robustcheck.formulas.expression import MINUS_ONE, ONE, ZERO, total
from robustcheck.models.games.finite import FiniteGame, rationals
from robustcheck.models.games.polyhedra import Row, generators, inner
from robustcheck.search.equilibria.pieces import Piece

Vertex = tuple[
    tuple[str, ...], set[int], set[int]
]  # a mixture, its support, and the other player's best replies


def _vertices(payoffs: Any) -> list[Vertex] | None:
    """The vertices of {x >= 0 : xᵀ payoffs <= 1} but 0, for the other player's payoffs made positive."""
    size, shifted = len(payoffs), payoffs - payoffs.min() + ONE
    replies = [Row({**dict(enumerate(column)), size: MINUS_ONE}) for column in shifted.T.tolist()]
    found = generators(size + 1, [*(Row({k: MINUS_ONE}) for k in range(size + 1)), *replies])
    return found and [
        (
            tuple(str(ray.get(k, ZERO) / mass) for k in range(size)),
            ray.keys() - {size},
            {k for k, row in enumerate(replies) if not inner(ray, row.normal)},
        )
        for ray in found[1]
        if (mass := total(ray.values()) - ray[size])
    ]


def nash_pieces(game: FiniteGame) -> Iterator[Piece] | None:
    """The maximal convex sets of equilibria, by their corners; None if the polytopes are too large."""
    first, second = map(rationals, game.payoffs)
    if (xs := _vertices(second)) is None or (ys := _vertices(first.T)) is None:
        return None
    partners = {
        x: matched
        for x, used, replies in xs
        if (matched := frozenset(y for y, played, best in ys if used <= best and played <= replies))
    }
    sides: set[frozenset[tuple[str, ...]]] = set()  # closed under intersection
    for matched in partners.values():
        sides |= {matched, *(side & matched for side in sides if side & matched)}
    return (frozenset((x, y) for x in partners if side <= partners[x] for y in side) for side in sides)
