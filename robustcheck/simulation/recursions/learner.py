"""The asynchronous learner of a game, as `models.recursions.learner.Learner` states it, on any action sets."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from robustcheck.check.certificate import Certificate
from robustcheck.kernels.kernel import Kernel
from robustcheck.kernels.values import Array, Value
from robustcheck.models.documents import real
from robustcheck.models.learning.dynamics import action_sets
from robustcheck.models.learning.regularizers import read_regularizer
from robustcheck.models.recursions.learner import Learner, read_learner
from robustcheck.simulation.engine.driver import Algorithm, Watch, drive
from robustcheck.simulation.engine.generator import UNITS, Noise
from robustcheck.simulation.games.choices import ChoiceMaps, bulky
from robustcheck.simulation.games.fields import field
from robustcheck.simulation.recursions.checks import at_rest, outside, timing_settings
from robustcheck.simulation.recursions.findings import Field, Limit, findings
from robustcheck.simulation.recursions.flow import Flow
from robustcheck.simulation.recursions.timing import Timing
from robustcheck.simulation.runs import Job, Outcome


class _Pull:
    """h(y) = v(Πy) − y + Πy. `project` sets x = Πy, and `pull` needs it."""

    def __init__(self, game: Any, k: Kernel) -> None:
        sets = action_sets(game)
        self._kernel, self._size = k, sum(len(actions.variables) for actions in sets)
        self._field, self._maps = (
            field(k, game, payoffs=False),
            ChoiceMaps(k, sets, read_regularizer("euclidean")),
        )
        self.inputs, self.x = k.rows(self._size), self._field.inputs

    def project(self) -> Array:
        self._maps.apply(self.inputs, self.x, None)
        return self.x

    def pull(self) -> Array:
        slopes, found = self._field.evaluate(), self._kernel.rows(self._size)
        for i in self._kernel.range(self._size):
            found[i] = slopes[i] - self.inputs[i] + self.x[i]
        return found

    def evaluate(self) -> Array:
        self.project()
        return self.pull()


class _Projection(_Pull):
    """Π in the place of h, so that a `Flow` can project points."""

    def evaluate(self) -> Array:
        return self.project()


class _Learning(Algorithm):
    def __init__(self, game: Any, learner: Learner, noise: float, distribution: str, watch: Watch) -> None:
        k, sizes = watch.kernel, list(map(len, game.variable_names))
        self._watch, self._h, self._synchronous = watch, _Pull(game, k), learner.schedule.kind == "all"
        self._timing, self._owners = (
            Timing(watch, learner, len(sizes)),
            k.data(np.repeat(range(len(sizes)), sizes), int),
        )
        self._noise, self._level = Noise(watch.run, watch.job.seed, distribution, watch.size), noise
        self.x, self._y, self._largest = self._h.x, self._h.inputs, k.cell(0.0)
        for i in k.range(watch.size):
            self._y[i] = 0.0

    def advance(self, t: Value) -> None:
        k, y = self._watch.kernel, self._y
        player = None if self._synchronous else self._timing.pick()
        step, draws, pull = (
            self._timing.step_size(self._timing.count(t, player)),
            self._noise.take(),
            self._h.pull(),
        )
        for i in k.range(self._watch.size):
            moved = draws[i].times_plus(k.number(self._level), pull[i]).times_plus(step, y[i])
            y[i] = moved if player is None else player.equals(self._owners[i]).select(moved, y[i])

    def observe(self, t: Value) -> None:
        self._h.project()
        for i in self._watch.kernel.range(self._watch.size):
            self._watch.require_finite(self._y[i] + self.x[i])
            self._watch.moved(i, self.x[i])
            self._largest.raise_to(abs(self._y[i]))

    def measure(self, checkpoint: Value) -> None:
        self._timing.measure(checkpoint, self._y)
        largest = self._watch.sound().select(self._largest.get(), np.nan)
        self._watch.saver("largest_score", len(self._watch.job.checkpoints))(checkpoint, largest)

    def finish(self) -> None:
        self._watch.save_all("final_scores", self._y, self._watch.size)


def cross_check(certificate: Certificate, job: Job, distribution: str = "gaussian") -> Outcome:
    """Run a certified learner from y = 0. The iterates are the actions; boundedness is that of the scores."""
    game, claims = certificate.model, certificate.claims
    learner = read_learner(certificate.question, game.player_names)
    names = [name for own in game.variable_names for name in own]
    point = claims["equilibrium"]
    target = point and np.array([real(point["point"][name], name) for name in names])
    noise = real(certificate.question["noise"], "noise")
    scalar = bulky(action_sets(game), read_regularizer("euclidean"))
    algorithm = partial(_Learning, game, learner, noise * UNITS[distribution], distribution)
    runs = drive(job, names, target, algorithm, scalar)
    flow, projection = (Flow(partial(drift, game), scalar) for drift in (_Pull, _Projection))
    limits = []
    if point:
        radius = real(point.get("radius", 0), "radius")
        box = np.array([target - radius, target + radius])
        limits.append(
            Limit("limit", "The distance from the equilibrium", lambda y: outside(projection.drift(y), box))
        )
    elif claims["convergence"] == "point":
        limits.append(at_rest(flow))
    scores = replace(runs, worst=runs.extras["largest_score"], target=None)
    settings = {"algorithm": "learner", "noise": noise, "distribution": distribution} | timing_settings(
        learner
    )
    lipschitz = real(claims["lipschitz"] or 0, "lipschitz") + 1
    return Outcome(runs, findings(scores, Field(flow, lipschitz), claims["bounded"], limits), settings)
