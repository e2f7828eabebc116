"""A certified point and its guarantee in floating point, and how far floating point can be trusted there."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from robustcheck.errors import DomainError
from robustcheck.formulas.floats import evaluate
from robustcheck.formulas.intervals import Interval, Ranges
from robustcheck.formulas.rationals import to_rational
from robustcheck.formulas.reals import to_float
from robustcheck.formulas.syntax import literal
from robustcheck.models.documents import Document, real
from robustcheck.models.games.action_sets import ActionSet
from robustcheck.models.games.game import Game
from robustcheck.models.learning.dynamics import Dynamics
from robustcheck.models.learning.regularizers import KERNELS

RESOLUTION = {"box": 1e-12, "simplex": 1e-12, "polytope": 1e-7, "curved": 1e-4}  # of distances, relative
BITS = 50  # that a few operations in floating point keep
EPSILON = 2.0**-BITS


class Scene:
    """Flat vectors for the claims of a point, and for the rays of its guarantee."""

    def __init__(self, dynamics: Dynamics, point: Document, rays: Sequence[Document]) -> None:
        self.dynamics, self.setup, self.point, self.rays = dynamics, dynamics.setup, point, rays
        names = [name for own in dynamics.game.variable_names for name in own]
        self.places = {name: k for k, name in enumerate(names)}
        self.target = np.array([real(point["point"][name]) for name in names])
        self.directions = [{self.places[k]: real(x) for k, x in ray["direction"].items()} for ray in rays]
        self.widths = np.array(
            [to_float(s.high - s.low) for each in dynamics.sets for s in each.box.values()]
        )
        self.width = float(self.widths.max())
        self.scale = self.width + float(np.abs(self.target).max())
        self.resolution = self.scale * max(map(self._resolution, dynamics.sets))
        # A user's kernel may take its limiting form, or yield to a step, only beyond what floats can show.
        self.plain_kernel = self.setup.regularizer.name in KERNELS

    def _resolution(self, actions: ActionSet) -> float:
        """Of distances, relative. A polytope's slacks are solved for together, so the least scaled suffers."""
        if actions.shape != "polytope":
            return RESOLUTION[actions.shape]
        slacks = self.setup.regularizer.slacks(actions)
        sizes = [max(abs(to_float(w)) for w in slack.weights.values()) for slack in slacks] or [1.0]
        return min(1.0, RESOLUTION["polytope"] * max(1, max(sizes) / max(min(sizes), 1e-300) / 1000))

    @cached_property
    def scores(self) -> np.ndarray:
        """y_1: the user's, or one on the edge of the guaranteed starts, or zero."""
        if self.dynamics.scores is not None:
            return np.array([to_float(y) for own in self.dynamics.scores for y in own])
        game, y = self.dynamics.game, np.zeros(len(self.target))
        groups: dict[str, list[tuple[dict[int, float], float]]] = {}
        for ray, z in zip(self.rays, self.directions, strict=True):
            groups.setdefault(ray["player"], []).append((z, real(ray["start"])))
        for i, (name, actions) in enumerate(zip(game.player_names, self.dynamics.sets, strict=True)):
            rays = groups.get(name, [])
            if actions.shape in ("box", "simplex"):
                for z, lead in rays:
                    k = max(z, key=z.__getitem__)
                    y[k] = -lead * z[k]
            elif rays and isinstance(game, Game):
                own = [self.places[symbol.data] for symbol in actions.variables]
                matrix = np.array([[z.get(k, 0.0) for k in own] for z, _ in rays])
                levels = np.array([-lead for _, lead in rays])
                nearest = np.linalg.lstsq(matrix, levels, rcond=None)[0]
                at = dict(zip(game.variables, self.target, strict=True))
                inward = np.array(evaluate(game.players[i].gradient, at), dtype=float)  # raises every lead
                y[own] = nearest + inward * np.max((levels - matrix @ nearest) / (matrix @ inward))
        return y

    @property
    def target_is_exact(self) -> bool:
        return all(
            literal(self.point["point"][x]) == to_rational(self.target[k]) for x, k in self.places.items()
        )

    def blur(self, distance: float = 0.0) -> float:
        """About the most by which a computed entry of v, within `distance` of x*, can differ from v(x*)."""
        game = self.dynamics.game
        if not isinstance(game, Game):
            largest = max(abs(float(end)) for array in game.payoffs for end in (array.min(), array.max()))
            return largest * len(self.target) * (distance + EPSILON)
        box = {}
        for symbol, x in zip(game.variables, self.target.tolist(), strict=True):
            room = distance + EPSILON * abs(x)
            box[symbol] = Interval(to_rational(x - room), to_rational(x + room)).meet(
                game.action_sets[symbol].box[symbol]
            )
        ranges = Ranges(box, BITS)
        try:
            sides = [ranges(slope) for player in game.players for slope in player.gradient]
            return max(float(side.high - side.low) + EPSILON * float(side.magnitude) for side in sides)
        except (DomainError, OverflowError):
            return np.inf

    def shows_drift(self, steps: int) -> bool:
        """Whether rounding, in the gradient and in the scores, is far below the gain of every lead."""
        last = float(self.setup.step_size or 0) / steps ** float(self.setup.step_exponent)
        error = self.blur(self.resolution) + EPSILON * float(np.abs(self.scores).max()) / last
        return all(
            20 * error * sum(map(abs, z.values())) <= real(ray["drift"])
            for ray, z in zip(self.rays, self.directions, strict=True)
        )
