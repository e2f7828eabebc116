"""Follow the regularized leader and mirror descent, as `models.learning.setup.Setup` describes them."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from robustcheck.formulas.reals import to_float
from robustcheck.kernels.values import WORD, Array, Value
from robustcheck.models.learning.dynamics import Dynamics
from robustcheck.simulation.engine.driver import Algorithm, Watch, drive
from robustcheck.simulation.engine.functions import power
from robustcheck.simulation.games.choices import ChoiceMaps, bulky
from robustcheck.simulation.games.feedback import Gradients, Payoffs
from robustcheck.simulation.runs import Job, Region, Runs

DEFAULT_STEP_SIZE = 0.1
Vector = Sequence[float] | np.ndarray


def play(
    dynamics: Dynamics,
    job: Job,
    *,
    scores: Vector | None = None,
    target: Vector | None = None,
    regions: Sequence[Region] = (),
    shift: Vector | None = None,
    step_size: float | Vector | None = None,
) -> Runs:
    """Run a learning setup. Vectors are flat, over all the players' variables in order.

    `scores` (y_1) and `step_size` override the setup's; left open in both, they are 0 and 0.1. Distances are
    measured from `target`, and exits from each of `regions`. `shift` is a constant added to v.
    With a step size for each run, `shift` has a row for each too.
    """
    names, setup = [name for own in dynamics.game.variable_names for name in own], dynamics.setup
    if scores is None and dynamics.scores is not None:
        scores = [to_float(score) for own in dynamics.scores for score in own]
    if step_size is None:
        step_size = DEFAULT_STEP_SIZE if setup.step_size is None else to_float(setup.step_size)
    start, steps = (
        np.zeros(len(names)) + (0 if scores is None else scores),
        np.array(step_size, float, ndmin=1),
    )
    shifts = np.zeros((len(steps), len(names))) + (0 if shift is None else shift)
    learner = partial(_Learning, dynamics, start, np.column_stack([steps, shifts]), regions)
    return drive(job, names, target, learner, len(steps) > 1 or bulky(dynamics.sets, setup.regularizer))


class _Learning(Algorithm):
    def __init__(
        self,
        dynamics: Dynamics,
        scores: np.ndarray,
        settings: np.ndarray,
        regions: Sequence[Region],
        watch: Watch,
    ) -> None:
        """A row of `settings` is a step size and a shift, for all runs or for one."""
        k, setup = watch.kernel, dynamics.setup
        own = k.data(settings).part(watch.first * settings.shape[1] if len(settings) > 1 else 0)
        self._watch, self._step_size, self._exponent = watch, own[0], to_float(setup.step_exponent)
        self._feedback = (Payoffs if setup.feedback == "payoff" else Gradients)(watch, dynamics, own.part(1))
        self._maps = ChoiceMaps(k, dynamics.sets, setup.regularizer)
        self.x, self._y, start = self._feedback.x, k.rows(watch.size), k.data(scores)
        self._back = k.rows(watch.size) if setup.algorithm == "mirror-descent" else None
        for i in k.range(watch.size):
            self._y[i] = start[i]
        self._regions, self._exits = regions, k.filled(len(regions), 0, WORD)

    def advance(self, t: Value) -> None:
        k, step = self._watch.kernel, self._step_size
        if self._exponent:
            step = step * power(t.to_real(), k.number(-self._exponent))
        estimate = self._feedback.estimate(t)
        for i in k.range(self._watch.size):
            self._y[i] = estimate(i).times_plus(step, (self._back or self._y)[i])

    def observe(self, t: Value) -> None:
        watch = self._watch
        self._maps.apply(self._y, self.x, self._back)
        for i in watch.kernel.range(watch.size):
            watch.require_finite(self._y[i] + self.x[i])
            watch.moved(i, self.x[i])
        for number, region in enumerate(self._regions):
            first = _outside(region, self._y, t) & self._exits[number].equals(0) & watch.sound()
            self._exits[number] = first.select(t, self._exits[number])

    def finish(self) -> None:
        self._watch.save_all("final_scores", self._y, self._watch.size)
        self._watch.save_all("exit_step", self._exits, len(self._regions))


def _outside(region: Region, y: Array, t: Value) -> Value:
    k = t.kernel
    levels = np.asarray(region.levels, dtype=float)
    slopes = np.broadcast_to(np.asarray(region.slopes, dtype=float), levels.shape)
    by_length: dict[int, list[tuple[int, Any]]] = {}
    for number, ray in enumerate(region.rays):
        entries = ray.items() if isinstance(ray, Mapping) else enumerate(ray)
        terms = [(place, weight) for place, weight in entries if weight]
        by_length.setdefault(len(terms), []).append((number, terms))
    excess, elapsed = k.cell(-1.0), (t - 1).to_real()
    for length, rays in by_length.items():
        numbers = [number for number, _ in rays]
        places = k.places([place for _, terms in rays for place, _ in terms])
        weights = k.data([weight for _, terms in rays for _, weight in terms])
        own_levels, own_slopes = k.data(-levels[numbers]), k.data(slopes[numbers])
        for i in k.range(len(rays)):
            total = k.cell(own_slopes[i].times_plus(elapsed, own_levels[i]))
            for j in k.range(length, unroll=8):
                total.set(y[places[i * length + j]].times_plus(weights[i * length + j], total.get()))
            excess.raise_to(total.get())
    return excess.get() > 0
