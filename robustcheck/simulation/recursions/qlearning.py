"""RVI and differential Q-learning on a Markov or semi-Markov process, as `MDP` states them.

A step costs the same however large the process is: next states come from alias tables, and f(Q) is kept
up to date instead of being worked out again.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from robustcheck.formulas.reals import to_float
from robustcheck.kernels.values import WORD, Index, Value
from robustcheck.models.recursions.mdp import MDP
from robustcheck.simulation.engine.driver import Algorithm, Watch, drive
from robustcheck.simulation.engine.functions import log_of_normal
from robustcheck.simulation.engine.generator import Choices
from robustcheck.simulation.recursions.timing import RANDOM, Timing
from robustcheck.simulation.runs import Job, Runs


def learn(model: MDP, job: Job, *, target: Sequence[float] | np.ndarray | None = None) -> Runs:
    """Run the model's algorithm. Holding times are exponential. `extras["gain"]` is f(Q) at each checkpoint."""
    return drive(job, model.names, target, partial(_Learning, model))


class _Learning(Algorithm):
    def __init__(self, model: MDP, watch: Watch) -> None:
        k = watch.kernel
        self._watch, self._model, self._kind = watch, model, model.reference.kind
        self._timing = Timing(watch, model, watch.size)
        self._moves = Choices(k, model.transitions)
        self._rewards, self._first = k.data(list(map(to_float, model.rewards))), k.data(model.first, int)
        counts = np.diff(model.first)
        self._owner, self._most_actions = k.data(np.repeat(model.states, counts), int), int(counts.max())
        self._ragged = counts.min() < counts.max()
        # When each run updates a different state, keeping the best values costs more look-ups than it saves.
        self._keeps_best = model.schedule.kind not in RANDOM or self._kind == "max"
        self.x, self._best = k.filled(watch.size, 0.0), k.filled(len(counts), 0.0)
        self._level, self._state = k.cell(0.0), k.cell(0, WORD)  # f(Q) before its weight; the path's state
        if model.holding_floor is not None:
            self._means = k.data(list(map(to_float, model.holding_times)))
            self._waited, self._waits = k.filled(watch.size, 0.0), k.filled(watch.size, 0.0)

    def advance(self, t: Value) -> None:
        k, timing, schedule = self._watch.kernel, self._timing, self._model.schedule.kind
        gain = self._gain()
        if schedule == "all":
            step = timing.step_size(timing.count(t, None))
            for each in k.span(0, self._watch.size):
                self._update(each, step, gain)
            for each in k.span(0, len(self._model.states)):
                self._best[each] = self._best_at(each)
            self._refresh_level()
            return
        if schedule == "behaviour":
            state = self._state.get()
            pair = self._first_pair(state) + timing.action(state)
        else:
            state = self._owner[pair := timing.pick()]
        old, new = self._update(pair, timing.step_size(timing.count(t, pair)), gain)
        if self._keeps_best:
            self._best[state] = self._best_at(state)
        level = self._level.get()
        if self._kind == "sum":
            self._level.add(new - old)
        elif self._kind == "entry":
            self._refresh_level()
        else:
            self._level.set(level.at_least(new) if self._kind == "max" else level.at_most(new))
            with k.when(old.equals(level) & ~new.equals(self._level.get())):
                self._refresh_level()

    def _first_pair(self, state: Value) -> Value:
        return self._first[state] if self._ragged else state * self._most_actions

    def _gain(self) -> Value:
        return self._level.get() * self._watch.kernel.number(to_float(self._model.reference.weight))

    def _update(self, pair: Value, step: Value, gain: Value) -> tuple[Value, Value]:
        watch, generator, old = self._watch, self._timing.generator, self.x[pair]
        self._state.set(reached := self._moves.draw(generator, pair))
        error = (
            self._rewards[pair] + (self._best[reached] if self._keeps_best else self._best_at(reached)) - old
        )
        if self._model.holding_floor is not None:
            waited, waits = self._waited[pair], self._waits[pair]
            floor = watch.kernel.number(to_float(self._model.holding_floor))
            error = error / (waited / waits.at_least(1.0)).at_least(floor)
            self._waited[pair] = waited - self._means[pair] * log_of_normal(1 - generator.uniform())
            self._waits[pair] = waits + 1
        self.x[pair] = new = (error - gain).times_plus(step, old)
        watch.require_finite(new)
        watch.moved(pair, new)
        return old, new

    def _best_at(self, state: Value) -> Value:
        k, first = self._watch.kernel, self._first_pair(state)
        last, best = self._first[state + 1] - 1, k.cell(self.x[first])
        for action in k.range(self._most_actions - 1):
            later = action + 1
            best.raise_to(
                self.x[(first + later).at_most(last)] if self._ragged else self.x.part(later)[first]
            )
        return best.get()

    def _refresh_level(self) -> None:
        k, level = self._watch.kernel, self._level
        start: Index = k.data([self._model.reference.pair], int)[0]
        rows, count = (
            (self._best, len(self._model.states)) if self._kind == "max" else (self.x, self._watch.size)
        )
        level.set(rows[start])
        for i in k.range(0 if self._kind == "entry" else count - 1):
            join = {"sum": Value.__add__, "max": Value.at_least, "min": Value.at_most}[self._kind]
            level.set(join(level.get(), rows[i + 1]))

    def measure(self, checkpoint: Value) -> None:
        self._timing.measure(checkpoint, self.x)
        self._watch.saver("gain", len(self._watch.job.checkpoints))(checkpoint, self._gain())
