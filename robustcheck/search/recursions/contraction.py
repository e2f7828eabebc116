"""Proposes weighted maximum norms and quadratic forms in which a field contracts."""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from flint import fmpq

from robustcheck.check.recursions.contraction import pushes
from robustcheck.check.recursions.feedback import Feedback
from robustcheck.check.recursions.fields import Field
from robustcheck.check.recursions.rates import Rates
from robustcheck.check.stochastic.witness import exact
from robustcheck.formulas.expression import ONE
from robustcheck.formulas.intervals import Interval
from robustcheck.models.documents import Document
from robustcheck.search.recursions.attempts import decimals
from robustcheck.search.recursions.numerics import dense, digits_for, natural_units, solve_program

MAX_PROBES = 2_000_000  # terms evaluated in one round of the search for weights
MAX_WEIGHTS = 3000
INTERIOR_POINT, MAX_PROGRAM = 45, 160  # rows of a matrix inequality


def weights(field: Field) -> Iterator[Document]:
    """Policy iteration: each push is convex and homogeneous in the weights, so aim its tangent at -1."""
    size, place = len(field), {x: k for k, x in enumerate(field.variables)}
    if size > MAX_WEIGHTS:
        return
    supports = [sorted(place[x] for x in field.slopes.support(h) if x in place) for h in field.h]
    if sum(len(support) ** 2 for support in supports) > MAX_PROBES:
        return
    # Uneven weights break the ties at which a difference quotient is no tangent.
    current = [ONE + fmpq(int(k), 10**6) for k in np.random.default_rng(0).permutation(size)]
    nudge = fmpq(1, 10**11)
    for _ in range(20):
        base, tangent = pushes(field, current), np.zeros((size, size))
        for i, support in enumerate(supports):
            for j in support:
                near = {field.variables[k]: current[k] * (1 + nudge * int(k == j)) for k in (i, *support)}
                rates, own = (
                    Rates(field.slopes, {x: Interval(-w, w) for x, w in near.items()}),
                    field.variables[i],
                )
                push = rates.but(own, Interval(near[own], near[own]), field.h[i]).high
                tangent[i, j] = float((push - base[i]) / (nudge * current[j]))
        try:
            found = np.linalg.solve(tangent, np.diag(tangent))
        except np.linalg.LinAlgError:
            return
        if not (found.min() > 0 and np.diag(tangent).max() < 0):
            return
        texts = decimals(found / found.min() * (1 + 1e-9 * np.random.default_rng(0).random(size)), 13)
        yield {"method": "max-norm", "weights": texts}
        if current == (current := list(map(exact, texts))):
            return


class _Inequality:
    """The matrix inequality of a quadratic certificate, in floats and in natural units."""

    def __init__(self, system: Feedback, balanced: bool = True) -> None:
        self.size, self.width = system.size, system.width
        self.scale: Any
        self.scale, self.pace = natural_units(system) if balanced else (np.ones(self.width), 1.0)
        self.owners = np.array([k for k, forms in enumerate(system.channels) for _ in forms], int)
        self.rows = dense(system.rows, self.width) * self.scale / self.scale[: self.size, None] / self.pace
        forms = dense([form for forms in system.channels for form in forms], self.width)
        self.forms = forms * self.scale / self.scale[self.size + self.owners, None]

    def feedback(self, multipliers: Any) -> Any:
        own = np.diag(np.concatenate([np.zeros(self.size), multipliers]))
        return self.forms.T @ (multipliers[self.owners, None] * self.forms) - own

    def witnesses(self, matrix: Any, multipliers: Any) -> Iterator[Document]:
        matrix, multipliers = (matrix + matrix.T) / 2, np.maximum(multipliers, 0)
        half, state = np.eye(self.width, self.size) @ matrix @ self.rows, self.scale[: self.size]
        if not np.isfinite(half).all():
            return
        margin = -np.linalg.eigvalsh(half + half.T + self.feedback(multipliers)).max()
        if margin > 0:
            digits = digits_for(margin / max(np.abs(matrix).max(), multipliers.max(initial=0)))
            yield {
                "method": "quadratic",
                "matrix": decimals(matrix / np.outer(state, state), digits),
                "multipliers": decimals(self.pace * multipliers / self.scale[self.size :] ** 2, digits),
                "margin": decimals(self.pace * margin / 2 / state.max() ** 2, 2),
            }


@np.errstate(all="ignore")
def by_eigenvectors(system: Feedback) -> list[Document]:
    """For a linear field, ±|coordinate|² summed in a basis of eigenvectors. It spares loading SciPy."""
    problem = _Inequality(system, balanced=False)
    with suppress(np.linalg.LinAlgError):
        values, vectors = np.linalg.eig(problem.rows)
        if np.linalg.cond(vectors) < 1e4:
            inverse = np.linalg.inv(vectors)
            return list(problem.witnesses((inverse.conj().T / -values.real @ inverse).real, np.zeros(0)))
    return []


def closed_forms(system: Feedback) -> Iterator[Document]:
    """Lyapunov's equation for a linear field, and Riccati's with guessed multipliers for any other."""
    from scipy.linalg import LinAlgError, solve_continuous_are, solve_continuous_lyapunov

    problem, size = _Inequality(system), system.size
    state, inputs = problem.rows[:, :size], problem.rows[:, size:]
    balanced = np.linalg.norm(inputs, axis=0) / np.sqrt(
        np.bincount(problem.owners, (problem.forms**2).sum(1))
    )
    guesses = [np.ones(len(balanced)), balanced + 1e-3 * balanced.max()] if system.channels else [balanced]
    for multipliers in guesses:
        cost = problem.feedback(multipliers)
        cost = (cost + cost.T) / 2 + np.eye(system.width) * (
            1e-4 * multipliers.min() if system.channels else 1
        )
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                if system.channels:
                    blocks = cost[:size, :size], cost[size:, size:]
                    matrix = solve_continuous_are(state, inputs, *blocks, s=cost[:size, size:])
                else:
                    matrix = solve_continuous_lyapunov(state.T, -cost)
        except (LinAlgError, ValueError):
            continue
        yield from problem.witnesses(matrix, multipliers)


def program(system: Feedback) -> Iterator[Document]:
    """The form with the widest margin, over all multipliers."""
    if not system.channels or system.width > MAX_PROGRAM:
        return
    import cvxpy as cp

    problem, size, width = _Inequality(system), system.size, system.width
    matrix, margin = cp.Variable((size, size), symmetric=True), cp.Variable()
    multipliers = cp.Variable(width - size, nonneg=True)
    half, own = np.eye(width, size) @ matrix @ problem.rows, np.eye(width)[size:]
    form = half + half.T + problem.forms.T @ cp.diag(multipliers[problem.owners]) @ problem.forms
    constraints = [own.T @ cp.diag(multipliers) @ own - form >> margin * np.eye(width), cp.abs(matrix) <= 1]
    if solve_program(cp.Problem(cp.Maximize(margin), constraints), large=width > INTERIOR_POINT):
        yield from problem.witnesses(matrix.value, multipliers.value)
