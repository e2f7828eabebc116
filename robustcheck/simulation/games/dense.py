"""The little linear algebra that choice maps on general sets need."""

from collections.abc import Iterator, Sequence

import numpy as np

from robustcheck.formulas.reals import to_float
from robustcheck.kernels.kernel import Kernel
from robustcheck.kernels.values import Array, Index, Operand, Value
from robustcheck.models.games.action_sets import ActionSet
from robustcheck.models.games.polyhedra import Vector


def dense(vector: Vector, size: int) -> np.ndarray:
    found = np.zeros(size)
    found[list(vector)] = list(map(to_float, vector.values()))
    return found


def _places(k: Kernel, count: Index) -> Iterator[Index]:
    return k.span(0, count) if isinstance(count, Value) else k.range(count)


def dot(a: Array, b: Array, count: Index) -> Value:
    total = a.kernel.cell(0.0)
    for j in _places(a.kernel, count):
        total.set(a[j].times_plus(b[j], total.get()))
    return total.get()


def add_multiple(target: Array, factor: Operand, other: Array, count: Index) -> None:
    for j in _places(target.kernel, count):
        target[j] = other[j].times_plus(factor, target[j])


def copy(target: Array, source: Array, count: Index, lanes: Value | None = None) -> None:
    """In the lanes that have the flag, or in all."""
    for j in _places(target.kernel, count):
        target[j] = source[j] if lanes is None else lanes.select(source[j], target[j])


def solve_definite(matrix: Array, vector: Array, size: Value) -> None:
    """Replace `vector` by matrix⁻¹ vector, for a definite or saddle-point matrix, which needs no pivoting.

    It is symmetric, and only its upper triangle is read.
    """
    k = matrix.kernel
    for i in k.span(0, size):
        matrix[i * size + i] = inverse = 1 / matrix[i * size + i]
        for j in k.span(i + 1, size):
            factor = -matrix[i * size + j] * inverse
            add_multiple(matrix.part(j * size + j), factor, matrix.part(i * size + j), size - j)
            vector[j] = vector[i].times_plus(factor, vector[j])
    for done in k.span(0, size):
        i = size - 1 - done
        known = dot(matrix.part(i * size + i + 1), vector.part(i + 1), done)
        vector[i] = (vector[i] - known) * matrix[i * size + i]


class Box:
    """The boxes around sets of one dimension. Clipping keeps rounding from leaving a payoff's domain."""

    def __init__(self, k: Kernel, sets: Sequence[ActionSet]) -> None:
        sides = [[actions.box[symbol] for symbol in actions.variables] for actions in sets]
        ends = np.array([[(to_float(side.low), to_float(side.high)) for side in own] for own in sides])
        self._size, self._ends = ends.shape[1], k.data(ends)
        self.scale = k.data([np.abs(own).max() or 1.0 for own in ends])

    def clip(self, player: Index, j: Index, value: Value, inset: float = 0.0) -> Value:
        """It stays the share `inset` of the side's length away from each end."""
        ends = self._ends.part(2 * (player * self._size + j))
        low, high = ends[0], ends[1]
        if inset:
            low, high = low + (room := (high - low) * inset), high - room
        return value.at_least(low).at_most(high)
