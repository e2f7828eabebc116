"""The norms that measure moves, and their duals, which measure gradients."""

from collections.abc import Iterable
from typing import Any

from robustcheck.formulas.expression import HALF, ONE, ZERO, Expr, power, total
from robustcheck.formulas.reals import by_value, sign
from robustcheck.models.documents import choice
from robustcheck.models.games.polyhedra import Vector, scaled

DUAL = {"1": "inf", "2": "2", "inf": "1"}


def read_norm(value: Any) -> str:
    return choice(str(value).removesuffix(".0").replace("∞", "inf"), "norm", DUAL)


def length(entries: Iterable[Expr], norm: str) -> Expr:
    """The exact norm of a vector of numbers."""
    sizes = [entry * sign(entry) for entry in entries]
    if norm == "inf" or len(sizes) < 2:
        return max(sizes, key=by_value, default=ZERO)
    return total(sizes) if norm == "1" else power(total(size * size for size in sizes), HALF)


def aligned(move: Vector, norm: str) -> Vector:
    """A vector y of dual norm one with ⟨y, move⟩ = ‖move‖."""
    if norm == "2":
        return scaled(move, 1 / length(move.values(), norm))
    places = list(move) if norm == "1" else [max(move, key=lambda k: by_value(move[k] * sign(move[k])))]
    return {k: ONE * sign(move[k]) for k in places}
