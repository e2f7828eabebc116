"""The choice map of h = Σ θ(slack) on a polytope.

The slacks are s = s₀ + Gu, where u are coordinates in the set's affine hull. With scores η for the slacks
such that ⟨η, s⟩ is ⟨y, x⟩ up to a constant, the optimum is s = (θ')⁻¹(η + Cᵀλ), where the rows of C span
the relations among the slacks and λ solves C(s − s₀) = 0. Newton's method finds λ from the last step's.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from robustcheck.formulas.reals import to_float
from robustcheck.kernels.kernel import Kernel
from robustcheck.kernels.values import WORD, Array, Index, Operand, Value
from robustcheck.models.games.action_sets import ActionSet
from robustcheck.models.learning.regularizers import Regularizer
from robustcheck.models.learning.sampling import sampler
from robustcheck.simulation.games.choices import Own
from robustcheck.simulation.games.dense import Box, add_multiple, dense, dot, solve_definite
from robustcheck.simulation.games.theta import Theta, root

TOLERANCE, FAILURE = 1e-12, 1e-8  # on the relations, relative to the largest slack
ROUNDING, MOST_ROUNDS = 4e-15, 5000


class _Geometry(NamedTuple):
    centre: np.ndarray  # x₀
    slacks: np.ndarray  # s₀
    weights: np.ndarray  # ds/dx, a row per slack
    inverse: np.ndarray  # x = x₀ + inverseᵀ(s − s₀), and η = inverse · y
    relations: np.ndarray  # C


def _geometry(actions: ActionSet, regularizer: Regularizer) -> _Geometry:
    size, hull, slacks = len(actions.variables), sampler(actions), regularizer.slacks(actions)
    basis = np.array([dense(line, size) for line in hull.basis]).reshape(-1, size)
    weights = np.array([dense(slack.weights, size) for slack in slacks]).reshape(-1, size)
    moves = weights @ basis.T
    sizes = np.linalg.norm(moves, axis=1)
    boost = np.divide(sizes.max(), sizes, out=np.ones_like(sizes), where=sizes > 0)
    moves *= boost[:, None]  # Each slack counts alike, however its constraint was scaled.
    relations = np.linalg.qr(moves, mode="complete")[0].T[len(basis) :] * boost
    start = np.array([to_float(slack.at(hull.pivot)) for slack in slacks])
    return _Geometry(
        np.array(list(map(to_float, hull.pivot))),
        start,
        weights,
        (np.linalg.pinv(moves) * boost).T @ basis,
        relations,
    )


class SlackBalance:
    def __init__(self, k: Kernel, sets: Sequence[ActionSet], regularizer: Regularizer) -> None:
        self._kernel, self._size, self._theta, self._box = (
            k,
            len(sets[0].variables),
            Theta(regularizer),
            Box(k, sets),
        )
        shapes = [_geometry(actions, regularizer) for actions in sets]
        self._tables = [
            (
                k.data(np.concatenate([part.ravel() for part in parts])),
                k.data(np.cumsum([0, *(p.size for p in parts)]), int),
            )
            for parts in zip(*shapes, strict=True)
        ]
        counts = np.array([(len(shape.slacks), len(shape.relations)) for shape in shapes])
        self._counts, (slacks, relations) = k.data(counts, int), map(int, counts.max(axis=0))
        self._tops = k.data([to_float(regularizer.reach(actions)) for actions in sets])
        self._offsets = k.filled(int(counts[:, 0].sum()), 0.0)  # Cᵀλ
        self._given, self._scores, self._gaps, self._rates, self._line = (k.rows(slacks) for _ in range(5))
        self._residual, self._hessian = k.rows(relations), k.rows(relations**2)

    def __call__(self, player: Index, own: Own) -> None:
        k, n, scores, gaps, line = self._kernel, self._size, self._scores, self._gaps, self._line
        centre, start, weights, inverse, relations = (
            table.part(first[player]) for table, first in self._tables
        )
        count, equations, top = self._counts[2 * player], self._counts[2 * player + 1], self._tops[player]
        offsets, reach = self._offsets.part(self._tables[1][1][player]), k.cell(0.0)
        for j in k.span(0, count):
            self._given[j] = given = dot(inverse.part(j * n), own.y, n)
            scores[j] = given + offsets[j]  # Corrected in place, a large slack's score keeps its digits.
            reach.raise_to(abs(given))
            line[j] = 0.0
        ceiling = self._theta.slopes(top)[0]
        error, rounds = k.cell(0.0), k.cell(0, WORD, 1)

        def look(length: Operand) -> None:
            """The slacks and their rates, this far along the line."""
            for j in k.span(0, count):
                slack, self._rates[j] = self._slack(line[j].times_plus(length, scores[j]), top, ceiling)
                gaps[j] = slack - start[j]

        look(0.0)
        with k.loop() as only_if:
            error.set(0.0)
            for i in k.span(0, equations):
                self._residual[i] = dot(relations.part(i * count), gaps, count)
                error.raise_to(abs(self._residual[i]))
            rounds.add(1)
            unsolved = error.get() > top * TOLERANCE
            only_if(unsolved & (rounds.get() < MOST_ROUNDS))
            self._direction(relations, count, equations, error.get() / (reach.get() + abs(ceiling) + 1))
            longest, length = k.cell(1e-300), k.cell(1.0)
            for j in k.span(0, count):
                line[j] = unsolved.select(line[j], 0.0)
                longest.raise_to(abs(line[j]))
            flat = abs(dot(line, gaps, count)) * 0.1 + longest.get() * (top * ROUNDING)
            look(1.0)
            with k.when(too_far := unsolved & ~(dot(line, gaps, count) <= flat)):
                shorter = self._line_search(start, count, top, ceiling, longest.get(), flat)
                length.set(too_far.select(shorter, 1.0))
                look(length.get())
            add_multiple(scores, length.get(), line, count)
        for i in k.span(0, n):
            own.x[i] = centre[i]
            if own.back:
                own.back[i] = 0.0
        for j in k.span(0, count):
            offsets[j] = scores[j] - self._given[j]
            add_multiple(own.x, gaps[j], inverse.part(j * n), n)
            if own.back:
                slope = scores[j].at_least(k.number(self._theta.floor))
                add_multiple(own.back, slope, weights.part(j * n), n)
        for i in k.span(0, n):
            own.x[i] = (error.get() <= top * FAILURE).select(self._box.clip(player, i, own.x[i]), math.nan)

    def _slack(self, score: Value, top: Value, ceiling: Value) -> tuple[Value, Value]:
        """(θ')⁻¹, continued as a line past θ'(top) = `ceiling`, where no solution lies."""
        slack, rate = self._theta.slack(score, top)
        return (score - ceiling).at_least(0.0).times_plus(rate, slack), rate

    def _direction(self, relations: Array, count: Value, equations: Value, ridge: Value) -> None:
        """Newton's move of the scores. The ridge keeps it to the size of the scores where slacks are 0."""
        k, hessian, line = self._kernel, self._hessian, self._line
        for a in k.span(0, equations):
            for j in k.span(0, count):
                line[j] = self._rates[j] * relations[a * count + j]
            for b in k.span(a, equations):
                hessian[a * equations + b] = dot(line, relations.part(b * count), count)
            diagonal = a * equations + a
            hessian[diagonal] = hessian[diagonal] * (1 + 1e-14) + ridge
        solve_definite(hessian, self._residual, equations)
        for j in k.span(0, count):
            line[j] = 0.0
        for a in k.span(0, equations):
            add_multiple(line, -self._residual[a], relations.part(a * count), count)

    def _line_search(
        self, start: Array, count: Value, top: Value, ceiling: Value, longest: Value, flat: Value
    ) -> Value:
        """How much of the move to make. It solves for the largest change of a score, which has a natural scale."""
        k, line, unit = self._kernel, self._line, 1 / longest

        def derivative(change: Value) -> tuple[Value, Value]:
            value, slope = k.cell(0.0), k.cell(0.0)
            for j in k.span(0, count):
                move = line[j] * unit
                slack, rate = self._slack(move.times_plus(change, self._scores[j]), top, ceiling)
                value.add(move * (slack - start[j]))
                slope.add(move * move * rate)
            return (abs(value.get()) <= flat * unit).select(0.0, value.get()), slope.get()

        return root(derivative, 0.0, longest, longest) * unit
