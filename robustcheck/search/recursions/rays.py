"""Proposes rays along which a homogeneous field does not point inwards."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from flint import fmpq

from robustcheck.check.recursions.fields import Field
from robustcheck.check.stochastic.witness import exact
from robustcheck.formulas.derivative import gradient
from robustcheck.formulas.expression import Node, substitute, walk
from robustcheck.formulas.matrices import nullspace
from robustcheck.formulas.reals import Evaluation
from robustcheck.models.documents import Document
from robustcheck.search.recursions.attempts import decimals, fractions
from robustcheck.search.recursions.numerics import Function, linearise

MAX_JACOBIAN = 100  # components, for candidates that need every partial derivative


def plain_rays(size: int) -> Iterator[Document]:
    axes = [[int(i == k) for i in range(size)] for k in range(size)] if size <= 12 else []
    for direction in [[1] * size, *axes]:
        for sign in (1, -1):
            yield {"method": "ray", "direction": [str(sign * entry) for entry in direction]}


def rays(field: Field, function: Function, starts: Any, scale: Any) -> Iterator[Document]:
    """Newton's method on h(z) = λz in the units `scale`, with what it finds made exact in three ways."""
    size, seen = len(field), set()

    def balanced(points: Any) -> Any:
        return function(points * scale[:, None]) / scale[:, None]

    for start in starts.T:
        if (found := _eigenvector(balanced, start / scale)) is None:
            continue
        z, rate, fixed = found
        if rate < -1e-9 or (key := tuple(np.round(z, 5))) in seen:
            continue
        seen.add(key)
        units = scale / np.abs(z * scale).max()
        z = z * units
        yield {"method": "ray", "direction": fractions(z)}
        if size <= MAX_JACOBIAN and rate > 1e-9:
            yield {
                "method": "enclosed-ray",
                "direction": decimals(z),
                "rate": decimals(rate),
                "fixed": fixed,
                "radius": "1e-10",
                "units": decimals(units),
            }
        if size <= MAX_JACOBIAN:
            yield from _in_piece(field, z, exact(fractions([rate])[0]))


@np.errstate(all="ignore")
def _eigenvector(function: Function, start: Any) -> tuple[Any, float, int] | None:
    z, rate = start, None
    for _ in range(25):
        fixed = int(np.abs(z).argmax())
        z = z / abs(z[fixed])
        value, jacobian = linearise(function, z)
        if not np.isfinite(jacobian).all():
            return None
        rate = z @ value / (z @ z) if rate is None else rate
        pace, jacobian = np.abs(jacobian).max(), jacobian - rate * np.eye(len(z))
        jacobian[:, fixed] = -z
        if np.abs(value - rate * z).max() <= 1e-14 * pace * len(z):
            return z, rate, fixed
        change = np.linalg.lstsq(jacobian, rate * z - value)[0]
        rate, change[fixed] = rate + change[fixed], 0
        z = z + change
    return None


def _in_piece(field: Field, z: Any, rate: fmpq) -> Iterator[Document]:
    """The exact eigenvectors of the linear piece that holds z."""
    near = list(map(exact, decimals(z)))
    slopes = [slope for h in field.h for slope in gradient(h, field.variables)]
    values = list(map(Evaluation(dict(zip(field.variables, near, strict=True))), slopes))
    ties = {node: fmpq(1) for node in walk(values) if node.op == "step"}
    entries: list[Any] = substitute(values, ties)
    if not any(isinstance(entry, Node) for entry in entries):
        size = len(field)
        rows = [[entries[i * size + j] - rate * int(i == j) for j in range(size)] for i in range(size)]
        for basis in nullspace(rows, size)[:4]:
            for sign in (1, -1):
                yield {"method": "ray", "direction": [str(sign * entry) for entry in basis]}
