"""The norms that measure moves, and their duals, which measure gradients."""

from collections.abc import Iterable
from typing import Any

from robustcheck.formulas.expression import HALF, ZERO, Expr, power, total
from robustcheck.formulas.reals import by_value, sign
from robustcheck.models.documents import choice

DUAL = {"1": "inf", "2": "2", "inf": "1"}


def read_norm(value: Any) -> str:
    return choice(str(value).removesuffix(".0").replace("∞", "inf"), "norm", DUAL)


def length(entries: Iterable[Expr], norm: str) -> Expr:
    """The exact norm of a vector of numbers."""
    sizes = [entry * sign(entry) for entry in entries]
    if norm == "inf" or len(sizes) < 2:
        return max(sizes, key=by_value, default=ZERO)
    return total(sizes) if norm == "1" else power(total(size * size for size in sizes), HALF)
