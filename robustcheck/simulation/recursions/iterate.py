"""Algorithm (2) of "A Note on Stability in Asynchronous Stochastic Approximation", as `Recursion` states it."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from robustcheck.formulas.expression import Expr
from robustcheck.formulas.reals import to_float
from robustcheck.kernels.values import Index, Value
from robustcheck.models.recursions.recursion import Recursion
from robustcheck.simulation.engine.driver import Algorithm, Watch, drive
from robustcheck.simulation.engine.formulas import Formulas, cost
from robustcheck.simulation.engine.generator import UNITS, Noise
from robustcheck.simulation.recursions.timing import RANDOM, Timing
from robustcheck.simulation.runs import Job, Runs

WHOLE = 250  # Up to this cost, a step that needs one component evaluates them all.
LONGEST_TAPE = 4_000_000  # Past it, components share too much to be evaluated apart.


def iterate(
    model: Recursion,
    job: Job,
    *,
    target: Sequence[float] | np.ndarray | None = None,
    distribution: str = "gaussian",
) -> Runs:
    """Run a recursion. The noise ξ is "gaussian", "uniform" or "sign", scaled to variance 1."""
    terms = [[h + bias, noise] for h, bias, noise in zip(model.drift, model.bias, model.noise, strict=True)]
    together = [term for pair in terms for term in pair]
    apart = model.schedule.kind != "all" and cost(together) > WHOLE
    apart = apart and max(map(cost, terms[:: len(terms) // 8 + 1])) * len(terms) <= LONGEST_TAPE
    algorithm = partial(_Iteration, model, terms if apart else [together], distribution)
    return drive(job, model.names, target, algorithm, scalar=apart and model.schedule.kind in RANDOM)


class _Iteration(Algorithm):
    def __init__(self, model: Recursion, groups: list[list[Expr]], distribution: str, watch: Watch) -> None:
        k = watch.kernel
        self._watch, self._synchronous, self._apart = watch, model.schedule.kind == "all", len(groups) > 1
        self._timing = Timing(watch, model, watch.size)
        self._terms = Formulas(k, [*model.variables, model.counter], *groups)
        self._noise = Noise(watch.run, watch.job.seed, distribution, watch.size if self._synchronous else 1)
        self._unit = UNITS[distribution]
        self.x, start = self._terms.inputs, k.data(list(map(to_float, model.start)))
        for i in k.range(watch.size):
            self.x[i] = start[i]

    def advance(self, t: Value) -> None:
        watch, x = self._watch, self.x
        chosen = None if self._synchronous else self._timing.pick()
        x[watch.size] = count = self._timing.count(t, chosen)
        step, draws = self._timing.step_size(count), self._noise.take()
        terms = self._terms.evaluate(chosen if self._apart and chosen is not None else 0)

        def update(i: Index, place: Index, draw: Value) -> None:
            change = terms[2 * place + 1].times_plus(draw * self._unit, terms[2 * place])
            x[i] = moved = change.times_plus(step, x[i])
            watch.require_finite(moved)
            watch.moved(i, moved)

        if chosen is not None:
            update(chosen, 0 if self._apart else chosen, draws[0])
        else:
            for i in watch.kernel.range(watch.size):
                update(i, i, draws[i])

    def measure(self, checkpoint: Value) -> None:
        self._timing.measure(checkpoint, self.x)
