"""A certified point in floating point, and the perturbed games just inside and just outside its margin."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from flint import fmpq

from robustcheck.formulas.reals import to_float
from robustcheck.formulas.syntax import literal
from robustcheck.models.documents import Document, number
from robustcheck.models.games.perturbations import aligned
from robustcheck.models.learning.dynamics import Dynamics
from robustcheck.models.learning.setup import setup_of
from robustcheck.simulation.games.play import play
from robustcheck.simulation.runs import CONSISTENT, CONTRADICTS, INCONCLUSIVE, Finding, Job

RESOLUTION = {"box": 1e-12, "simplex": 1e-12, "polytope": 1e-7, "curved": 1e-4}  # of distances, relative
INSIDE, OUTSIDE = 0.9, 1.1  # times the margin


def real(exact: str) -> float:
    """A certificate's number."""
    value = literal(exact)
    return to_float(number(exact, "a claim") if value is None else value)


class Scene:
    """Flat vectors for the claims of a point, and for the rays of its guarantee."""

    def __init__(self, dynamics: Dynamics, point: Document, rays: Sequence[Document]) -> None:
        self.dynamics, self.setup, self.point, self.rays = dynamics, dynamics.setup, point, rays
        names = [name for own in dynamics.game.variable_names for name in own]
        self.places = {name: k for k, name in enumerate(names)}
        self.target = np.array([real(point["point"][name]) for name in names])
        self.directions = [{self.places[k]: real(x) for k, x in ray["direction"].items()} for ray in rays]
        self.widths = np.array([float(s.high - s.low) for each in dynamics.sets for s in each.box.values()])
        self.width = float(self.widths.max())
        scale = self.width + float(np.abs(self.target).max())
        self.resolution = scale * max(RESOLUTION[actions.shape] for actions in dynamics.sets)

    @cached_property
    def scores(self) -> np.ndarray:
        """y_1: the user's, or one whose leads are the guaranteed ones, or zero."""
        if self.dynamics.scores is not None:
            return np.array([to_float(y) for own in self.dynamics.scores for y in own])
        y, groups = np.zeros(len(self.target)), dict[str, list[tuple[dict[int, float], float]]]()
        for ray, z in zip(self.rays, self.directions, strict=True):
            groups.setdefault(ray["player"], []).append((z, real(ray["start"])))
        for name, actions in zip(self.dynamics.game.player_names, self.dynamics.sets, strict=True):
            rays = groups.get(name, [])
            if actions.shape in ("box", "simplex"):
                for z, lead in rays:
                    k = max(z, key=z.__getitem__)
                    y[k] = -lead * z[k]
            elif rays:
                from scipy.optimize import linprog

                own = [self.places[symbol.data] for symbol in actions.variables]
                matrix = np.array([[z.get(k, 0.0) for k in own] for z, _ in rays])
                levels = np.array([-lead for _, lead in rays])
                y[own] = linprog(-matrix.sum(axis=0), matrix, levels, bounds=(None, None)).x
        return y


def margin_findings(scene: Scene, norm: str) -> list[Finding]:
    """Projected play with exact gradients, started on x*, stays there exactly when x* is stationary."""
    point, binding = scene.point, scene.point.get("binding")
    if point["verdict"] == "undecided" or not binding:
        return []
    move = {scene.places[name]: number(x, "direction") for name, x in binding["direction"].items()}
    tilt = np.zeros(len(scene.target))
    for k, value in aligned(move, norm).items():
        tilt[k] = to_float(value)
    width = float(scene.widths[list(move)].min()) or scene.width
    probe = Dynamics(scene.dynamics.game, setup_of(regularizer="euclidean", feedback="exact"))

    def run(size: float, step: float, steps: int = 2) -> tuple[float, float]:
        """How far play moves in the tilted game, and the size of its gradient."""
        runs = play(
            probe, Job(1, steps), scores=scene.target, target=scene.target, shift=size * tilt, step_size=step
        )
        pushed = np.abs(np.asarray(runs.final_scores)[0] - scene.target)
        return float(runs.worst.max()), float(pushed.max()) / step / (steps - 1)

    def finding(claim: str, game: str, stays: bool, distance: float, trusted: bool) -> Finding:
        moved, still = distance > 10 * scene.resolution, distance <= scene.resolution
        verdict = INCONCLUSIVE
        if still if stays else moved:
            verdict = CONSISTENT
        elif trusted and (distance > max(1e-3 * width, 10 * scene.resolution) if stays else distance == 0):
            verdict = CONTRADICTS
        outcome = "stay" if stays else "leave"
        detail = f"In {game}, play that starts on the point should {outcome}; it moved {distance:.3g}."
        return Finding(claim, verdict, detail, {"moved": distance if np.isfinite(distance) else None})

    exact = (
        all(actions.shape in ("box", "simplex") for actions in scene.dynamics.sets)
        and width > 1e3 * scene.resolution
    )
    if point["verdict"] == "not-equilibrium":
        slope = real(binding["slope"]) if binding["slope"] else 1.0
        distance, size = run(0, width / max(slope, 1e-100) / 10)
        return [
            finding("not an equilibrium", "this game", False, distance, exact and slope > 1e-9 * max(size, 1))
        ]
    if point["verdict"] == "not-robust":
        distance, size = run(0, width)
        nudge = max(size, 1) / 100
        return [
            finding("equilibrium", "this game", True, distance, size < 1e9),
            finding(
                "not robust", f"a game tilted by {nudge:.3g}", False, run(nudge, width / nudge / 10)[0], exact
            ),
        ]
    found, size = [], 0.0
    for claim, end, factor in (
        ("inside the margin", "lower", INSIDE),
        ("outside the margin", "upper", OUTSIDE),
    ):
        if point["margin"][end] != "inf" and fmpq(1, 10**100) < fmpq(point["margin"][end]) < 10**100:
            margin, stays = real(point["margin"][end]), factor < 1
            distance, size = run(factor * margin, width / margin, 4)
            game = f"the game tilted by {factor} times the margin"
            found.append(finding(claim, game, stays, distance, margin > 1e-6 * size and (stays or exact)))
    return found
