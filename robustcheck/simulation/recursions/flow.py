"""The ODE ẋ = h(x), solved from many points at once by the classical Runge–Kutta method."""

from collections.abc import Callable
from functools import partial
from typing import Protocol

import numpy as np

from robustcheck.kernels.kernel import Kernel
from robustcheck.kernels.values import Array, Value
from robustcheck.simulation.engine.driver import Algorithm, Watch, drive
from robustcheck.simulation.runs import Job


class Drift(Protocol):
    """h inside a kernel, like `Formulas`."""

    inputs: Array

    def evaluate(self) -> Array: ...


class Flow:
    """Points are the rows of an array. A solution that overflows is NaN."""

    def __init__(self, drift: Callable[[Kernel], Drift], scalar: bool = False) -> None:
        self._drift, self._scalar = drift, scalar

    def __call__(
        self, points: np.ndarray, durations: np.ndarray | float, steps: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Where each point is after its duration, and h at the start of the last step."""
        count, size = points.shape
        table = np.column_stack([points, np.broadcast_to(durations, count) / steps])
        runs = drive(
            Job(count, steps + 1), [""] * size, None, partial(_Solver, self._drift, table), self._scalar
        )
        return runs.final, runs.extras["slope"]

    def drift(self, points: np.ndarray) -> np.ndarray:
        return self(points, 0.0, 1)[1]

    def steepness(self, points: np.ndarray) -> float:
        """An estimate of the Frobenius norm of h's Jacobian near the points, from random differences."""
        points = np.repeat(points, 4, axis=0)
        directions = np.random.default_rng(0).choice([-1.0, 1.0], points.shape)
        sizes = 1e-4 * (1 + np.abs(points).max(axis=1, keepdims=True))
        here, there = np.split(self.drift(np.concatenate([points, points + sizes * directions])), 2)
        return float(np.sqrt((((there - here) / sizes) ** 2).sum(axis=1).mean()))


class _Solver(Algorithm):
    def __init__(self, drift: Callable[[Kernel], Drift], table: np.ndarray, watch: Watch) -> None:
        k, size = watch.kernel, watch.size
        self._watch, self._drift = watch, drift(k)
        self.x, self._sum, self._slope = (k.rows(size) for _ in range(3))
        given, first = k.data(table), watch.run.at_most(k.data([len(table) - 1], int)[0]) * (size + 1)
        for i in k.span(0, size):
            self.x[i] = self._drift.inputs[i] = self._sum[i] = given[first + i]
        self._step = given[first + size]

    def advance(self, t: Value) -> None:
        k, size, trial = self._watch.kernel, self._watch.size, self._drift.inputs
        weights, reaches = k.data([1 / 6, 1 / 3, 1 / 3, 1 / 6]), k.data([0.5, 0.5, 1.0, 0.0])
        for stage in k.span(0, 4):
            slopes = self._drift.evaluate()
            for i in k.span(0, size):
                self._slope[i] = stage.equals(0).select(slopes[i], self._slope[i])
                self._sum[i] = slopes[i].times_plus(self._step * weights[stage], self._sum[i])
                trial[i] = slopes[i].times_plus(self._step * reaches[stage], self.x[i])
        for i in k.span(0, size):
            self.x[i] = trial[i] = self._sum[i]
            self._watch.require_finite(self.x[i])

    def finish(self) -> None:
        self._watch.save_all("slope", self._slope, self._watch.size)
