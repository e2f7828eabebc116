"""The equilibria that going through vertices does not give: inside faces, on curves, and in continua."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import numpy as np
from flint import fmpq

from robustcheck.check.equilibria.field import formulas_of
from robustcheck.search.equilibria.newton import Problem
from robustcheck.search.equilibria.pieces import Piece, components, is_singular, piece_on, witness_of
from robustcheck.search.equilibria.polish import FAILURES, Proved, accepted, face_at, prove
from robustcheck.search.equilibria.starts import first_solution, solutions

MAX_FAILURES = 30
MAX_SINGULAR = 20  # single points kept from what may be a curved continuum


def only_equilibrium(game: Any, norm: str) -> Proved | None:
    with suppress(*FAILURES):
        problem = Problem(game)
        for z in first_solution(problem):
            return prove(game, problem, z, norm)
    return None


class Collection:
    """Proved equilibria, without repeats. `unproved` holds numerical solutions that led to no proof."""

    def __init__(self, game: Any, norm: str, known: Iterable[Proved]) -> None:
        self.game, self.norm = game, norm
        self.points: list[Proved] = []
        self.pieces: dict[Piece, Any] = {}  # each with its corners as floats
        self.unproved: list[Any] = []
        self.singular = 0
        self.places = np.empty((0, sum(map(len, game.variable_names))))
        self.faces: set[tuple[Any, ...]] = set()
        for found in known:
            self.add(found)

    def add(self, found: Proved) -> None:
        x = np.array([float(fmpq(value)) for value in found.claims["point"].values()])
        if found.claims["verdict"] == "robust" and "radius" not in found.claims:
            if any(found.witness == other.witness for other in self._near(x, 1e-13)):
                return
        elif self._near(x, 1e-13):
            return
        self.points.append(found)
        self.places = np.vstack([self.places, x])

    def _near(self, x: Any, tolerance: float) -> list[Proved]:
        close = np.abs(self.places - x).max(axis=1) <= tolerance * (np.abs(x).max() + 1e-3)
        return [self.points[k] for k in np.flatnonzero(close)]

    def search(self, go_on: Callable[[int], bool]) -> None:
        """Solve and prove, for as long as `go_on(number of equilibria so far)`."""
        formulas = formulas_of(self.game)
        problem = Problem(formulas)
        for batch in solutions(formulas, problem):
            for z in batch:
                if not go_on(len(self.points)) or len(self.unproved) >= MAX_FAILURES:
                    return
                if not self._near(z[: problem.count], 1e-9):
                    self._settle(problem, z)
            if not go_on(len(self.points)):
                return

    def _settle(self, problem: Problem, z: Any) -> None:
        formulas, x, singular = formulas_of(self.game), z[: problem.count], False
        with suppress(*FAILURES):
            face = face_at(formulas, problem, z)
            if singular := is_singular(face):
                if any(_holds(corners, x) for corners in self.pieces.values()) and _key(face) in self.faces:
                    return
                self.faces.add(_key(face))
                piece = piece_on(formulas, face)
                if piece in self.pieces:
                    return
                if len(piece) > 1 and accepted(self.game, witness_of([piece]), self.norm):
                    self.pieces[piece] = np.array([[float(fmpq(a)) for own in c for a in own] for c in piece])
                    return
        if singular and self.singular >= MAX_SINGULAR:
            self.unproved.append(x)
        elif found := prove(self.game, problem, z, self.norm):
            self.singular += singular and not self._near(x, 1e-2)
            self.add(found)
        else:
            self.unproved.append(x)

    def entries(self) -> list[Proved]:
        """Continua, and the points that lie in none of them."""
        continua, covered = [], []
        for group in components(self.pieces):
            if found := accepted(self.game, witness_of(group), self.norm):
                continua.append(found)
                covered += [self.pieces[piece] for piece in group]
        self.unproved = [
            x for x in self.unproved if not self._near(x, 1e-4) and not any(_holds(c, x) for c in covered)
        ]
        return continua + [
            found
            for found, x in zip(self.points, self.places, strict=True)
            if found.claims["verdict"] == "robust" or not any(_holds(corners, x) for corners in covered)
        ]


def _key(face: Any) -> tuple[Any, ...]:
    return tuple(str(side.lines) + str(side.rays) for side in face.sides)


def _holds(corners: Any, x: Any) -> bool:
    """Whether a solution lies, to rounding, in the span of a piece and in the box around it."""
    near = 1e-7 * (1 + np.abs(x).max())
    if (x < corners.min(axis=0) - near).any() or (x > corners.max(axis=0) + near).any():
        return False
    edges, offset = (corners - corners[0]).T, x - corners[0]
    return bool(np.abs(edges @ np.linalg.lstsq(edges, offset)[0] - offset).max() <= near)
