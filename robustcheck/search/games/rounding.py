"""Turns a solver's nearly feasible move into an exactly feasible one, and tries proposals on the checker."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
from flint import fmpq

from robustcheck.check.games.conic import apex_square, cone_rows, conic_margin, contains
from robustcheck.errors import InvalidCertificate, Undecided
from robustcheck.formulas.expression import HALF, ONE, ZERO, Expr, power
from robustcheck.formulas.matrices import Matrix, nullspace, to_flint
from robustcheck.formulas.printing import exact_text
from robustcheck.formulas.rationals import nearest_fraction
from robustcheck.formulas.reals import dot, sign, to_float
from robustcheck.formulas.syntax import literal
from robustcheck.models.documents import Document
from robustcheck.models.games.polyhedra import Polyhedron, Row, generators, inner, sparse
from robustcheck.models.games.tangents import View


def from_float(value: float) -> fmpq:
    return literal(f"{float(value):.15f}") or ZERO


def verdict_of(view: View, norm: str, witness: Document) -> str:
    """What the checker makes of a proposal."""
    try:
        return conic_margin(view, norm, witness).verdict
    except (InvalidCertificate, Undecided):
        return "undecided"


def simple_moves(z: np.ndarray, tolerance: float) -> Iterator[list[fmpq]]:
    """Vectors of small fractions within `tolerance` of z, simplest first."""
    for limit in (1, 12, 100, 10_000):
        if all(abs(float(nearest_fraction(x, limit)) - x) < tolerance for x in z.tolist()):
            yield [nearest_fraction(x, limit) for x in z.tolist()]


def _pseudo_solve(matrix: Matrix, right: Sequence[Expr]) -> list[Expr]:
    """A solution z of matrix · z = right for a symmetric matrix, if there is one."""
    square, kernel = to_flint(matrix), to_flint(nullspace(matrix, len(matrix)), len(matrix))
    return [dot(row, right) for row in (square + kernel.transpose() * kernel).inv().tolist()]


class Rounder:
    """`inside` is a move with room in every constraint, except the rows marked `tight`, which allow none."""

    def __init__(self, view: View, inside: np.ndarray, tight: np.ndarray) -> None:
        self.view, self.size = view, len(view.variables)
        self.gradient = [view.gradient[k] for k in range(self.size)]
        rows = [
            row._replace(equality=True) for row, met in zip(cone_rows(view.cone), tight, strict=True) if met
        ]
        lines, _ = generators(self.size, rows) or ([], [])
        self.basis = [[line.get(k, ZERO) for line in lines] for k in range(self.size)]
        self.inside = self._projected(inside)
        self.qualification: Document = (
            {"interior": list(map(exact_text, self.inside))} if view.cone.bends else {}
        )

    def _projected(self, z: np.ndarray) -> list[Expr]:
        basis = np.array([list(map(to_float, row)) for row in self.basis])
        weights = list(map(from_float, np.linalg.lstsq(basis, z)[0]))
        return [dot(row, weights) for row in self.basis]

    def _best_edges(self) -> Iterator[list[Expr]]:
        """For each apex, the move on its own cone's boundary that gains most, in closed form."""
        for apex in self.view.cone.apexes:
            if up := next((e for e in nullspace(apex.form, self.size) if dot(apex.axis, e)), None):
                centre = [entry / dot(apex.axis, up) for entry in up]
                along = dot(self.gradient, centre)
                w = _pseudo_solve(
                    apex.form, [v - along * c for v, c in zip(self.gradient, apex.axis, strict=True)]
                )
                lift = power(apex_square(apex, w), HALF) - dot(apex.axis, w)
                yield [a + lift * b for a, b in zip(w, centre, strict=True)]

    def cuts(self) -> list[list[str]]:
        return [list(map(exact_text, edge)) for edge in self._best_edges()]

    def moves(self, z: np.ndarray, flat: bool = False) -> Iterator[Sequence[Expr]]:
        """Nonzero moves of the cone near z, simplest first. With `flat`, also ones that may lose exactly nothing."""
        for move in self._candidates(z / np.abs(z).max(), flat):
            with suppress(Undecided):
                if sparse(move) and contains(self.view.cone, move):
                    yield move

    def _candidates(self, z: np.ndarray, flat: bool) -> Iterator[Sequence[Expr]]:
        yield from simple_moves(z, 1e-3 if flat else 1e-9)
        if flat:
            yield from self._flat_moves(z)
        near = self._projected(z)
        for share in (ZERO, *(fmpq(1, 10**k) for k in (12, 10, 9, 8, 7, 5, 3, 1))):
            yield [a + share * b for a, b in zip(near, self.inside, strict=True)]

    def _flat_moves(self, z: np.ndarray) -> Iterator[Sequence[Expr]]:
        yield from self._best_edges()
        aim, lossless = sparse(map(from_float, z)), Row(sparse(-x for x in self.gradient))
        with suppress(Undecided):
            slab = Polyhedron(self.size, [*cone_rows(self.view.cone), lossless, Row(aim, ONE)])
            if slab.maximum(aim) is not None and sign(inner(aim, slab.point())):
                yield slab.point()
