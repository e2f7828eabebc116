"""The equilibria that going through vertices does not give: inside faces, on curves, and in continua."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import numpy as np
from flint import fmpq

from robustcheck.check.equilibria.faces import Face
from robustcheck.check.equilibria.field import formulas_of
from robustcheck.formulas.floats import evaluate
from robustcheck.search.equilibria.newton import Problem
from robustcheck.search.equilibria.pieces import Piece, components, is_singular, piece_on, witness_of
from robustcheck.search.equilibria.polish import FAILURES, Proved, accepted, face_at, prove
from robustcheck.search.equilibria.starts import first_solution, solutions

MAX_FAILURES = 30
MAX_SPURIOUS = 60  # failed proofs next to a pole or a kink, past which such solutions are not tried
MAX_SINGULAR = 4  # More degenerate solutions than this on one face are taken for a curved continuum.


def only_equilibrium(game: Any, norm: str) -> Proved | None:
    with suppress(*FAILURES):
        problem = Problem(game)
        for z in first_solution(problem):
            return prove(game, problem, z, norm)
    return None


class Collection:
    """Proved equilibria, without repeats. `unproved` holds numerical solutions that led to no proof.

    `is_convex` says that all equilibria form one convex set, as they do in a monotone game.
    """

    def __init__(self, game: Any, norm: str, known: Iterable[Proved], is_convex: bool) -> None:
        self.game, self.norm, self.is_convex = game, norm, is_convex
        self.points: list[Proved] = []
        self.pieces: dict[Piece, Any] = {}  # each with its corners as floats
        self.unproved: list[Any] = []
        self.spurious = 0
        self.singular: dict[Any, list[Proved]] = {}  # by face
        self.gaps: list[str] = []
        self.places = np.empty((0, sum(map(len, game.variable_names))))
        self.faces: dict[Any, bool] = {}  # those with a piece, and whether it is whole
        for found in known:
            self.add(found)

    def add(self, found: Proved) -> bool:
        x = np.array([_float(value) for value in found.claims["point"].values()])
        if found.claims["verdict"] == "robust" and "radius" not in found.claims:
            if any(found.claims["point"] == other.claims["point"] for other in self._near(x, 1e-13)):
                return False
        elif self._near(x, 1e-13):
            return False
        self.points.append(found)
        self.places = np.vstack([self.places, x])
        return True

    def _near(self, x: Any, tolerance: float) -> list[Proved]:
        close = np.abs(self.places - x).max(axis=1) <= tolerance * (np.abs(x).max() + 1e-3)
        return [self.points[k] for k in np.flatnonzero(close)]

    def search(self, go_on: Callable[[int], bool], climb: bool) -> None:
        """Solve and prove, for as long as `go_on(number of equilibria so far)`; `climb` aims at vertices too."""
        formulas = formulas_of(self.game)
        problem = Problem(formulas)
        for batch in solutions(formulas, problem, climb):
            # Larger faces first: a continuum makes its corners' own proofs unnecessary.
            for z in sorted(batch, key=lambda z: np.sum((z == problem.low) | (z == problem.high))):
                if not go_on(len(self.points)) or len(self.unproved) >= MAX_FAILURES:
                    return
                if not self._near(z[: problem.count], 1e-9):
                    self._settle(problem, z)
            if not go_on(len(self.points)):
                return

    def _settle(self, problem: Problem, z: Any) -> None:
        formulas, x, key = formulas_of(self.game), z[: problem.count], None
        if self.spurious >= MAX_SPURIOUS and not problem.is_balanced(z):
            return
        with suppress(*FAILURES):
            if is_singular(face := face_at(formulas, problem, z)):
                key = _key(face)
                if len(self.singular.get(key, ())) > MAX_SINGULAR or self._is_in_piece(face, x):
                    return
        if any(_holds(corners, x) for corners in self.pieces.values()):
            return
        if found := prove(self.game, problem, z, self.norm):
            if self.add(found) and key and "radius" not in found.claims:
                self.singular.setdefault(key, []).append(found)
        elif problem.is_balanced(z) and _has_payoffs(formulas, problem, x):
            self.unproved.append(x)
        else:
            self.spurious += 1

    def _is_in_piece(self, face: Face, x: Any) -> bool:
        """Whether a solution belongs to a polytope of equilibria, which is added if it is new."""
        key = _key(face)
        if key in self.faces and (not self.faces[key] or any(_holds(c, x) for c in self.pieces.values())):
            return True
        if self.is_convex and "partial" in self.gaps:
            return True
        piece, is_whole = piece_on(formulas_of(self.game), face)
        if not any(piece <= other for other in self.pieces if len(piece) > 1):
            if len(piece) < 2 or not accepted(self.game, witness_of([piece]), self.norm):
                return False
            self.pieces[piece] = np.array([[_float(a) for own in corner for a in own] for corner in piece])
        self.faces[key] = is_whole
        self.gaps += [] if is_whole else ["partial"]
        return True

    def entries(self) -> list[Proved]:
        """Continua, and the points that lie in none of them."""
        continua, covered, spare = [], [], []
        for group in components(self.pieces):
            if found := accepted(self.game, witness_of(group), self.norm):
                continua.append(found)
                covered += [self.pieces[piece] for piece in group]
        for points in self.singular.values():
            if len(points) > MAX_SINGULAR:
                spare += points[1:]
                self.gaps.append("curve")
        self.unproved = [
            x for x in self.unproved if not self._near(x, 1e-4) and not any(_holds(c, x) for c in covered)
        ]
        points = [
            found
            for found, x in zip(self.points, self.places, strict=True)
            if found.claims["verdict"] == "robust"
            or not (found in spare or any(_holds(c, x) for c in covered))
        ]
        if self.is_convex and continua:  # The others are parts of the same set.
            self.gaps += ["partial"] if continua[1:] or points else []
            self.unproved = []
            return continua[:1]
        return continua + points


def _has_payoffs(game: Any, problem: Problem, x: Any) -> bool:
    """Whether the payoffs seem defined at a solution, once it is moved onto the bounds that it nearly meets."""
    for ends in (problem.floor[: len(x)], problem.ceiling[: len(x)]):
        x = np.where(np.abs(x - ends) <= 1e-15 * problem.width, ends, x)
    payoffs = evaluate([player.payoff for player in game.players], dict(zip(game.variables, x, strict=True)))
    return bool(np.isfinite(payoffs).all())


def _float(exact: str) -> float:
    return float(fmpq(exact))


def _key(face: Face) -> tuple[Any, ...]:
    return tuple(str(side.lines) + str(side.rays) for side in face.sides)


def _holds(corners: Any, x: Any) -> bool:
    """Whether a solution lies, to rounding, in the span of a piece and in the box around it."""
    near = 1e-7 * (1 + np.abs(x).max())
    if (x < corners.min(axis=0) - near).any() or (x > corners.max(axis=0) + near).any():
        return False
    edges, offset = (corners - corners[0]).T, x - corners[0]
    return bool(np.abs(edges @ np.linalg.lstsq(edges, offset)[0] - offset).max() <= near)
