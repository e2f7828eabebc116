"""Witnesses for the margin on a general cone, proposed by cvxpy and rounded to exact numbers."""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import cvxpy as cp
import numpy as np
from flint import fmpq

from robustcheck.check.games.conic import (
    MAX_SIGN_DIMENSION,
    apex_square,
    cone_rows,
    dual_corners,
)
from robustcheck.formulas.expression import HALF, ZERO, power
from robustcheck.formulas.printing import exact_text
from robustcheck.formulas.reals import bounds, rounded, to_float
from robustcheck.models.documents import Document
from robustcheck.models.games.polyhedra import Vector
from robustcheck.models.games.tangents import View
from robustcheck.search.games.rounding import Rounder, from_float, verdict_of

MAX_QUADRATIC_SIZE = 2_500  # rows × dimension, past which the 2-norm gets the bracket from the ∞-norm
TOLERANCE = 1e-7


class _Failed(Exception):
    """The solver returned no usable answer."""


def _solve(problem: Any) -> float:
    with warnings.catch_warnings(), suppress(cp.SolverError):
        warnings.simplefilter("ignore")
        problem.solve(solver=cp.CLARABEL, tol_gap_abs=1e-11, tol_gap_rel=1e-11, tol_feas=1e-11)
        if problem.value is not None and np.isfinite(problem.value):
            return float(problem.value)
    raise _Failed


class _Programs:
    """One player's cone in floats, with the gradient and each row scaled to size one."""

    def __init__(self, view: View) -> None:
        self.view, self.size, self.rows = view, len(view.variables), cone_rows(view.cone)
        self.scale, self.v = self._scaled({k: view.gradient[k] for k in range(self.size)})
        scaled_rows = [self._scaled(row.normal) for row in self.rows]
        self.row_scales, self.normals = [s for s, _ in scaled_rows], np.array([a for _, a in scaled_rows])
        self.signed = np.array([not row.equality for row in self.rows])
        self.axes = [np.array(list(map(to_float, apex.axis))) for apex in view.cone.apexes]
        self.forms = [np.array([list(map(to_float, row)) for row in apex.form]) for apex in view.cone.apexes]
        self.roots = [np.sqrt(np.maximum(w, 0))[:, None] * u.T for w, u in map(np.linalg.eigh, self.forms)]

    def _scaled(self, vector: Vector) -> tuple[fmpq, np.ndarray]:
        scale = rounded(max((bounds(x).magnitude for x in vector.values()), default=ZERO), True, 3) or fmpq(1)
        return scale, np.array([to_float(vector.get(k, ZERO) / scale) for k in range(self.size)])

    def feasible(self, z: Any, slack: Any = None) -> list[Any]:
        """z is in the cone, with room `slack` in each inequality row and then each apex."""
        slack = np.zeros(len(self.rows) + len(self.axes)) if slack is None else slack
        gaps = self.normals @ z + slack[: len(self.rows)]
        conditions = [gaps <= 0, cp.multiply(~self.signed, self.normals @ z) == 0]
        cones = enumerate(zip(self.roots, self.axes, strict=True), len(self.rows))
        return conditions + [cp.norm(root @ z) + slack[k] <= axis @ z for k, (root, axis) in cones]

    def polar(self) -> tuple[Any, list[Any], Any]:
        """A variable vector of the polar cone, its constraints, and a function that rounds its solved value."""
        weights = cp.Variable(len(self.rows))
        cuts = [(cp.Variable(self.size), cp.Variable()) for _ in self.axes]
        y, conditions = self.normals.T @ weights, [cp.multiply(self.signed, weights) >= 0]
        for (u, t), root, axis in zip(cuts, self.roots, self.axes, strict=True):
            y, conditions = y + root.T @ u - t * axis, [*conditions, cp.norm(u) <= t]

        def written(factor: fmpq) -> Document:
            values = np.where(self.signed, np.maximum(weights.value, 0), weights.value)
            rows = [
                str(from_float(x) * factor / scale) for x, scale in zip(values, self.row_scales, strict=True)
            ]
            apexes = []
            for (u, t), root, apex in zip(cuts, self.roots, self.view.cone.apexes, strict=True):
                w = [from_float(x) * factor for x in np.linalg.pinv(root, rcond=1e-7) @ u.value]
                least = bounds(power(apex_square(apex, w), HALF)).high
                apexes.append([*map(str, w), str(max(least, from_float(t.value) * factor))])
            return {"rows": rows, "apexes": apexes}

        return y, conditions, written

    def interior(self) -> tuple[np.ndarray, np.ndarray]:
        """A move with room in every constraint that allows any, and which rows allow none."""
        z, slack = cp.Variable(self.size), cp.Variable(len(self.rows) + len(self.axes))
        _solve(cp.Problem(cp.Maximize(cp.sum(slack)), [*self.feasible(z, slack), slack >= 0, slack <= 1]))
        return z.value / max(1e-9, np.abs(z.value).max()), slack.value[: len(self.rows)] < 0.5

    def farthest(self, aims: list[np.ndarray], climb: int) -> Iterator[np.ndarray]:
        """Moves that go far for a loss of at most one, from each aim; `climb` rounds lengthen them."""
        z, aim = cp.Variable(self.size), cp.Parameter(self.size)
        problem = cp.Problem(cp.Maximize(aim @ z), [*self.feasible(z), -self.v @ z <= 1])
        for aim.value in aims:
            with suppress(_Failed):
                reach = _solve(problem)
                for _ in range(climb if reach > TOLERANCE else 0):
                    aim.value = z.value / np.linalg.norm(z.value)
                    if _solve(problem) <= reach * (1 + 1e-12):
                        break
                    reach = problem.value
                if reach > TOLERANCE:
                    yield z.value

    def unpaid(self) -> Iterator[np.ndarray]:
        """The move that gains most, then moves that lose nothing."""
        z, aim = cp.Variable(self.size), cp.Parameter(self.size)
        inside = [*self.feasible(z), cp.abs(z) <= 1]
        if _solve(cp.Problem(cp.Maximize(self.v @ z), inside)) > TOLERANCE**1.4:
            yield z.value
        problem = cp.Problem(cp.Maximize(aim @ z), [*inside, self.v @ z >= -1e-10])
        for aim.value in self.corners("inf"):
            with suppress(_Failed):
                if _solve(problem) > 0.1:
                    yield z.value

    def corners(self, norm: str) -> list[np.ndarray]:
        return [self._scaled(corner)[1] for corner in dual_corners(self.size, norm)]

    def linear_bound(self, norm: str) -> tuple[float, list[Document]]:
        """For each corner s of the dual ball, the largest level with v + level·s in the polar cone."""
        (y, conditions, written), level, corner = self.polar(), cp.Variable(), cp.Parameter(self.size)
        problem = cp.Problem(
            cp.Maximize(level), [*conditions, y == self.v + level * corner, level <= self.size]
        )
        levels, entries = [], []
        for corner.value in self.corners(norm):
            levels.append(_solve(problem))
            entries.append({"level": str(from_float(level.value) * self.scale), "polar": written(self.scale)})
        return min(levels), entries

    def quadratic_bound(self) -> tuple[float, Document]:
        level, weights = cp.Variable(), [cp.Variable(nonneg=True) for _ in self.axes]
        matrix = np.outer(self.v, self.v) - level * np.eye(self.size)
        for weight, axis, form in zip(weights, self.axes, self.forms, strict=True):
            matrix = matrix - weight * (np.outer(axis, axis) - form)
        partners = [self.polar() if signed else (cp.Variable(self.size), [], None) for signed in self.signed]
        products = self.normals.T @ cp.vstack([y for y, _, _ in partners])
        matrix = matrix - (products + products.T) / 2
        conditions = [condition for _, own, _ in partners for condition in own]
        best = _solve(cp.Problem(cp.Maximize(level), [*conditions, matrix >> 0, level <= self.size]))
        unit = self.scale**2
        rows = [
            written(unit / scale) if written else [str(from_float(x) * unit / scale) for x in y.value]
            for (y, _, written), scale in zip(partners, self.row_scales, strict=True)
        ]
        return best, {"apexes": [str(from_float(max(0, w.value)) * unit) for w in weights], "rows": rows}


def conic_witness(view: View, norm: str) -> Document:
    """The best witness found. An empty one leaves the player undecided."""
    programs = _Programs(view)
    try:
        rounder = Rounder(view, *programs.interior())
        with suppress(_Failed):
            level, entries = programs.linear_bound("inf")
            if level > 0 and verdict_of(view, "inf", {"inf": entries}) == "robust":
                return _robust_witness(programs, rounder, norm, {"inf": entries})
        for z in programs.unpaid():
            for move in rounder.moves(z, flat=True):
                direction = list(map(exact_text, move))
                witness = {
                    "direction": direction,
                    "cuts": [direction, *rounder.cuts()],
                    **rounder.qualification,
                }
                if verdict_of(view, norm, witness) != "undecided":
                    return witness
    except _Failed:
        pass
    return {}


def _robust_witness(programs: _Programs, rounder: Rounder, norm: str, witness: Document) -> Document:
    view, by_signs = programs.view, norm == "1" and programs.size <= MAX_SIGN_DIMENSION
    level = 0.0
    with suppress(_Failed):
        if by_signs:
            witness["1"] = programs.linear_bound("1")[1]
        elif norm != "inf" and len(programs.rows) * programs.size <= MAX_QUADRATIC_SIZE:
            level, bound = programs.quadratic_bound()
            for loss in (1e-11, 1e-10, 1e-9, 1e-8, 1e-7, 1e-5, 1e-3):  # Give way until it holds exactly.
                bound["level"] = str(from_float(level - loss) * programs.scale**2)
                if verdict_of(view, norm, witness | {"2": bound}) == "robust":
                    witness["2"] = bound
                    break
    aims = programs.corners("1" if by_signs else "inf")
    if norm != "inf" and not by_signs:
        aims = [*aims[:16], *np.random.default_rng(0).standard_normal((8, programs.size))]
    found = []
    for z in programs.farthest(aims, 0 if by_signs or norm == "inf" else 60):
        found.append(z)
        if norm == "2" and level * (z @ z) > 1 - 1e-8:  # It meets the lower bound, so no move is longer.
            break
    for z in sorted(found, key=lambda z: -np.linalg.norm(z, float(norm)))[:4]:
        for move in rounder.moves(z):
            complete = witness | {"direction": list(map(exact_text, move)), **rounder.qualification}
            if verdict_of(view, norm, complete) == "robust":
                return complete
    return witness
