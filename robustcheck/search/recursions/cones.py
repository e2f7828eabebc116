"""Proposes piecewise quadratic functions, on finer and finer cones, that prove or refute stability."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
from flint import fmpq

from robustcheck.check.recursions.cones import MAX_KINKS, Cone, kinks
from robustcheck.check.recursions.feedback import Feedback
from robustcheck.check.recursions.forms import Form
from robustcheck.check.stochastic.witness import exact
from robustcheck.errors import Undecided
from robustcheck.formulas.expression import ZERO
from robustcheck.formulas.matrices import nullspace
from robustcheck.models.documents import Document
from robustcheck.search.recursions.attempts import decimals
from robustcheck.search.recursions.numerics import dense, digits_for, natural_units, solve_program

MAX_CONES = 256
MAX_ENTRIES = 6000  # of the cones' matrices together


def piecewise_quadratics(system: Feedback, growth: float, direction: Any) -> Iterator[Document]:
    """Look for a refutation first if floats saw solutions grow along `direction`, and for a proof if not."""
    for cuts in _refinements(system):
        forms = kinks(system, [list(map(exact, cut)) for cut in cuts])
        leaves: list[tuple[Cone, Document]] = []
        tree = _divide(Cone.whole(system.size), forms, leaves, system.size)
        for point in (direction, None) if growth > 0 else (None, direction):
            rate = decimals(max(growth, 0) if point is not None else 0, 3)
            if found := _solve(system, forms, leaves, float(rate), point):
                yield {"method": "piecewise-quadratic", "cuts": cuts, "cones": tree, "rate": rate} | found


def _refinements(system: Feedback) -> Iterator[list[list[str]]]:
    """No cuts, then the axes and their diagonals in balanced units, then ever more lines in the plane."""
    size = system.size
    scale = natural_units(system)[0][:size]
    axes = list(np.eye(size))
    levels = [[], axes, axes + [a + sign * b for a, b in combinations(axes, 2) for sign in (1, -1)]]
    if size == 2:
        levels += [
            [np.round([np.cos(t), np.sin(t)], 2) for t in np.arange(n) * np.pi / n] for n in (8, 16, 32)
        ]
    if size == 3:
        levels += [levels[-1] + [np.array([1, a, b]) for a in (1, -1) for b in (1, -1)]]
    for cuts in levels:
        if len(cuts) + len(system.channels) <= MAX_KINKS:
            yield [decimals(cut / scale, 6) for cut in cuts]


def _divide(cone: Cone, remaining: list[Form], leaves: list[tuple[Cone, Document]], size: int) -> Document:
    if not remaining:
        if len(leaves) >= min(MAX_CONES, MAX_ENTRIES // size**2):
            raise Undecided("there are too many cones")
        leaves.append((cone, {}))
        return leaves[-1][1]
    for sign in (1, -1):
        inner = cone.side(remaining[0], sign, wall=False)
        if (weights := _combination(cone.walls, inner.lifted[-1], size)) is not None:
            return {
                "sign": sign,
                "from": list(map(str, weights)),
                "then": _divide(inner, remaining[1:], leaves, size),
            }
    return {
        "split": [
            _divide(cone.side(remaining[0], s, wall=True), remaining[1:], leaves, size) for s in (1, -1)
        ]
    }


def _combination(walls: list[Form], form: Form, size: int) -> list[fmpq] | None:
    """Nonnegative weights that make `form` from the walls."""
    from scipy.optimize import nnls

    if not form or not walls:
        return None if form else [ZERO] * len(walls)
    matrix, target = dense(walls, size).T, dense([form], size)[0]
    found, residual = nnls(matrix / np.linalg.norm(matrix, axis=0), target / np.linalg.norm(target))
    if residual < 1e-9:
        used = [k for k, weight in enumerate(found) if weight > 1e-10]
        rows = [[*(walls[k].get(i, ZERO) for k in used), -form.get(i, ZERO)] for i in range(size)]
        for *weights, last in nullspace(rows, len(used) + 1):
            if last == 1 and min(weights) >= 0:
                return [weights[used.index(k)] if k in used else ZERO for k in range(len(walls))]
    return None


def _solve(
    system: Feedback, forms: list[Form], leaves: list[tuple[Cone, Document]], rate: float, point: Any
) -> Document | None:
    """P, with the multipliers written into the leaves. V is positive, or else negative at `point`."""
    import cvxpy as cp

    size, (scale, pace) = system.size, natural_units(system)
    state, cuts = scale[:size], dense(forms[len(system.channels) :], size)
    scale = np.concatenate([scale, np.abs(cuts) @ state])
    matrix, margin = cp.Variable((len(scale),) * 2, symmetric=True), cp.Variable()
    constraints, unknowns = [cp.abs(matrix) <= 1], []
    for cone, leaf in leaves:
        lifted, walls = dense(cone.lifted, size) * state / scale[:, None], dense(cone.walls, size) * state
        flow = dense([cone.inside(row) for row in system.rows], size) * state / state[:, None]
        half = lifted.T @ matrix @ (lifted @ (rate / 2 * np.eye(size) - flow) / pace)
        lengths = np.linalg.norm(walls, axis=1)
        walls = walls / lengths[:, None]
        wanted = [("falls", half + half.T, pace), ("positive", lifted.T @ matrix @ lifted, 1)]
        leaf.clear()
        for key, form, unit in wanted if point is None else wanted[:1]:
            leaf[key] = []
            if len(walls):
                multipliers = cp.Variable((len(walls),) * 2, nonneg=True)
                unknowns.append((leaf, key, multipliers, unit / np.outer(lengths, lengths)))
                form = form - walls.T @ (multipliers + multipliers.T) @ walls
            constraints.append(form >> margin * np.eye(size))
    found: Document = {}
    if point is not None:
        found["negative_at"], y = decimals(point), point
        for form in forms:
            y = np.append(y, abs(dense([form], len(y))[0] @ y))
        constraints.append((y / scale) @ matrix @ (y / scale) <= -margin)
    if not solve_program(cp.Problem(cp.Maximize(margin), constraints), large=False) or margin.value < 1e-10:
        return None
    digits = digits_for(margin.value)
    for leaf, key, multipliers, units in unknowns:
        leaf[key] = decimals(np.maximum(multipliers.value + multipliers.value.T, 0) * units, digits)
    return found | {"matrix": decimals((matrix.value + matrix.value.T) / 2 / np.outer(scale, scale), digits)}
