"""What the players learn from: noisy gradients, or their own payoffs alone (SPSA)."""

from collections.abc import Callable

import numpy as np

from robustcheck.formulas.reals import to_float
from robustcheck.kernels.values import Array, Index, Value
from robustcheck.models.learning.dynamics import Dynamics
from robustcheck.simulation.engine.driver import Watch, require_room
from robustcheck.simulation.engine.functions import power
from robustcheck.simulation.engine.generator import CHOICES, Generator, Noise
from robustcheck.simulation.games.fields import field

Estimate = Callable[[Index], Value]  # an entry of v̂


def _noise(watch: Watch, dynamics: Dynamics, count: int) -> Callable[[], Callable[[Index, Value], Value]]:
    """At each step, gives a function that adds a fresh draw to each of `count` values."""
    setup = dynamics.setup
    if not setup.noise:
        return lambda: lambda _, value: value
    noise = Noise(watch.run, watch.job.seed, setup.distribution, count)

    def step() -> Callable[[Index, Value], Value]:
        draws, level = noise.take(), watch.kernel.number(to_float(setup.noise))
        return lambda i, value: draws[i].times_plus(level, value)

    return step


class Gradients:
    def __init__(self, watch: Watch, dynamics: Dynamics, shift: Array) -> None:
        self._field, self._shift = field(watch.kernel, dynamics.game, payoffs=False), shift
        self._noise = _noise(watch, dynamics, watch.size)
        self.x = self._field.inputs

    def estimate(self, t: Value) -> Estimate:
        noisy, slopes = self._noise(), self._field.evaluate()
        return lambda i: noisy(i, slopes[i] + self._shift[i])


class Payoffs:
    """The estimator of `models.learning.sampling`. The shift adds ⟨shift_i, x_i⟩ to player i's payoff."""

    def __init__(self, watch: Watch, dynamics: Dynamics, shift: Array) -> None:
        k = self._kernel = watch.kernel
        samplers = dynamics.samplers
        sizes = np.array([len(each.pivot) for each in samplers])
        require_room(2 * int(sizes @ sizes))
        tables = []
        for each in samplers:  # Rows 2j and 2j + 1 are ±basis[j].
            table = np.zeros((max(len(each.basis), 1), 2, len(each.pivot)))
            for j, vector in enumerate(each.basis):
                floats = {weight: to_float(weight) for weight in set(vector.values())}
                table[j, 0, list(vector)] = [floats[weight] for weight in vector.values()]
            table[:, 1] = -table[:, 0]
            tables.append(table.ravel())
        self._directions = k.data(np.concatenate(tables))
        self._table = k.data(np.cumsum([0, *map(len, tables)]), int)
        self._first = k.data(np.cumsum([0, *sizes]), int)
        self._dimension = k.data([len(each.basis) for each in samplers])
        self._reach = k.data([to_float(each.reach) for each in samplers])
        self._pivot = k.data([to_float(p) for each in samplers for p in each.pivot])
        self._radius, self._exponent = to_float(dynamics.radius), to_float(dynamics.setup.radius_exponent)
        self._field, self._shift, self._players = field(k, dynamics.game, payoffs=True), shift, len(sizes)
        self._generator = Generator(watch.run, watch.job.seed, CHOICES)
        self._noise = _noise(watch, dynamics, self._players)
        self.x, self._moves = k.rows(watch.size), k.rows(watch.size)

    def estimate(self, t: Value) -> Estimate:
        k, played, moves = self._kernel, self._field.inputs, self._moves
        radius = k.number(self._radius) * power(t.to_real(), k.number(-self._exponent))
        for i in k.span(0, self._players):
            first, end = self._first[i], self._first[i + 1]
            choice, _ = self._generator.below((2 * self._dimension[i]).at_least(1.0))
            row, pull = self._table[i] + choice * (end - first) - first, radius / self._reach[i]
            for j in k.span(first, end):
                moves[j] = move = self._directions[row + j]
                played[j] = move.times_plus(radius, (self._pivot[j] - self.x[j]).times_plus(pull, self.x[j]))
        noisy, payoffs = self._noise(), self._field.evaluate()
        for i in k.span(0, self._players):
            payoff = k.cell(noisy(i, payoffs[i]))
            for j in k.span(self._first[i], self._first[i + 1]):
                payoff.add(played[j] * self._shift[j])
            scale = payoff.get() * (self._dimension[i] / radius)
            for j in k.span(self._first[i], self._first[i + 1]):
                moves[j] = moves[j] * scale
        return moves.__getitem__
