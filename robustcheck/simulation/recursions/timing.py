"""Who is updated when, with which step size, and how much time the ODE has had."""

from robustcheck.errors import InputError
from robustcheck.kernels.values import WORD, Array, Value
from robustcheck.models.recursions.learner import Learner
from robustcheck.models.recursions.mdp import MDP
from robustcheck.models.recursions.recursion import Recursion
from robustcheck.simulation.engine.driver import Watch
from robustcheck.simulation.engine.formulas import written_out
from robustcheck.simulation.engine.generator import CHOICES, Choices, Generator
from robustcheck.simulation.runs import FOLLOWED

RANDOM = ("independent", "markov", "behaviour")


class Timing:
    """Adds to `Runs.extras`, for the first `FOLLOWED` runs at each checkpoint:

    "states" (flat, by checkpoint), "ode_time" (the sum of all steps over the number of components, in which Theorem 3's
    ODE is ẋ = h) and "squares" (the sum of the squared steps).
    """

    def __init__(self, watch: Watch, model: Recursion | MDP | Learner, components: int) -> None:
        if (schedule := model.schedule).kind == "adaptive":
            raise InputError("updates: an adaptive schedule is not described, so it cannot be simulated")
        k = watch.kernel
        self._watch, self._kind, self._step, self._counter = watch, schedule.kind, model.step, model.counter
        self._components, self._local = components, model.clock == "local" and schedule.kind != "all"
        self.generator = Generator(watch.run, watch.job.seed, CHOICES)
        width = k.width if self._kind in RANDOM else 1
        self._place, self._rounds = k.cell(0, WORD, width), k.cell(1.0, width=1)
        self._elapsed, self._squares = k.cell(0.0, width=width), k.cell(0.0, width=width)
        if self._kind in RANDOM:
            self._choices, self._counts = Choices(k, schedule.rows), k.filled(components, 0.0)

    def pick(self) -> Value:
        """The component of this step, on any schedule but "all" and "behaviour"."""
        place, size = self._place.get(), self._components
        if self._kind == "independent":
            return self._choices.draw(self.generator, 0)
        if self._kind == "markov":
            self._place.set(self._choices.draw(self.generator, place))
            return place
        self._rounds.add((over := place.equals(size)).select(1.0, 0.0))
        place = over.select(0, place)
        self._place.set(place + 1)
        return place

    def action(self, state: Value) -> Value:
        """The behaviour policy's choice."""
        return self._choices.draw(self.generator, state)

    def count(self, t: Value, component: Value | None) -> Value:
        """n, for an update of `component` at time t. Call it once in each step."""
        if not self._local or component is None:
            return t.to_real()
        if self._kind not in RANDOM:
            return self._rounds.get()
        self._counts[component] = count = self._counts[component] + 1
        return count

    def step_size(self, count: Value) -> Value:
        """Call it once in each step."""
        (step,) = written_out(count.kernel, [self._step], {self._counter: count})
        self._elapsed.add(step)
        self._squares.add(step * step)
        return step

    def measure(self, checkpoint: Value, x: Array) -> None:
        watch, k = self._watch, self._watch.kernel
        times = len(watch.job.checkpoints)
        followed = min(FOLLOWED, watch.job.runs)
        with k.when(watch.first < k.data([followed], int)[0]):
            save = watch.saver("states", times * watch.size, runs=followed)
            for i in k.range(watch.size):
                save(checkpoint * watch.size + i, x[i])
            elapsed = self._elapsed.get() / float(1 if self._kind == "all" else self._components)
            watch.saver("ode_time", times, runs=followed)(checkpoint, elapsed)
            watch.saver("squares", times, runs=followed)(checkpoint, self._squares.get())
