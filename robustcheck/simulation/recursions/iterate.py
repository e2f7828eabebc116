"""Algorithm (2) of "A Note on Stability in Asynchronous Stochastic Approximation", as `Recursion` states it."""

from collections.abc import Sequence
from functools import partial
from typing import cast

import numpy as np

from robustcheck.formulas.expression import Expr
from robustcheck.formulas.reals import to_float
from robustcheck.kernels.values import Index, Value
from robustcheck.models.recursions.recursion import Recursion
from robustcheck.simulation.engine.driver import Algorithm, Watch, drive
from robustcheck.simulation.engine.formulas import Family, Formulas, cost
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
    large = model.schedule.kind != "all" and cost(together) > WHOLE
    family = Family.of([*model.variables, model.counter], terms) if large else None
    apart = (
        large and not family and max(map(cost, terms[:: len(terms) // 8 + 1])) * len(terms) <= LONGEST_TAPE
    )
    algorithm = partial(_Iteration, model, family or (terms if apart else [together]), distribution)
    return drive(job, model.names, target, algorithm, scalar=apart and model.schedule.kind in RANDOM)


class _Iteration(Algorithm):
    def __init__(
        self, model: Recursion, terms: Family | list[list[Expr]], distribution: str, watch: Watch
    ) -> None:
        """`terms` are each component's drift and noise level: a family, or a group for each, or one for all."""
        k, symbols = watch.kernel, [*model.variables, model.counter]
        self._watch, self._synchronous = watch, model.schedule.kind == "all"
        self._timing = Timing(watch, model, watch.size)
        self._terms = terms if isinstance(terms, Family) else Formulas(k, symbols, *terms)
        self._apart = len(terms) > 1
        self._noise = Noise(watch.run, watch.job.seed, distribution, watch.size if self._synchronous else 1)
        self._unit = UNITS[distribution]
        self.x = k.rows(len(symbols)) if isinstance(self._terms, Family) else self._terms.inputs
        start = k.data(list(map(to_float, model.start)))
        for i in k.range(watch.size):
            self.x[i] = start[i]

    def advance(self, t: Value) -> None:
        watch, x = self._watch, self.x
        chosen = None if self._synchronous else self._timing.pick()
        x[watch.size] = count = self._timing.count(t, chosen)
        step, draws = self._timing.step_size(count), self._noise.take()

        def update(i: Index, drift: Value, level: Value, draw: Value) -> None:
            x[i] = moved = level.times_plus(draw * self._unit, drift).times_plus(step, x[i])
            watch.require_finite(moved)
            watch.moved(i, moved)

        if chosen is None:
            terms = cast(Formulas, self._terms).evaluate()
            for i in watch.kernel.range(watch.size):
                update(i, terms[2 * i], terms[2 * i + 1], draws[i])
        elif isinstance(self._terms, Family):
            drift, level = self._terms.evaluate(x, chosen)
            update(chosen, drift, level, draws[0])
        else:
            terms, place = self._terms.evaluate(chosen if self._apart else 0), 0 if self._apart else chosen
            update(chosen, terms[2 * place], terms[2 * place + 1], draws[0])

    def measure(self, checkpoint: Value) -> None:
        self._timing.measure(checkpoint, self.x)
