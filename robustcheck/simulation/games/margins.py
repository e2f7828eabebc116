"""Holds the verdict on a point against the perturbed games just inside and just outside its margin."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from flint import fmpq

from robustcheck.formulas.reals import to_float
from robustcheck.models.documents import number, real
from robustcheck.models.games.norms import aligned
from robustcheck.models.learning.dynamics import Dynamics
from robustcheck.models.learning.setup import setup_of
from robustcheck.simulation.games.play import play
from robustcheck.simulation.games.scene import Scene
from robustcheck.simulation.runs import CONSISTENT, CONTRADICTS, INCONCLUSIVE, Finding, Job

INSIDE, OUTSIDE = 0.9, 1.1  # times the margin


class Probe(NamedTuple):
    """How far play moved in a tilted game, the size of that game's gradient, and the step size."""

    distance: float
    size: float
    step: float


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
    if not 1e-100 < width < 1e100:
        return []
    exact_play = Dynamics(scene.dynamics.game, setup_of(regularizer="euclidean", feedback="exact"))

    def probes(sizes: Sequence[float], step_sizes: Sequence[float], steps: int) -> list[Probe]:
        """One run for each size of the tilt."""
        start, job, shifts = scene.target, Job(len(sizes), steps, threads=1), np.outer(sizes, tilt)
        runs = play(exact_play, job, scores=start, target=start, shift=shifts, step_size=step_sizes)
        pushes = np.abs(np.asarray(runs.final_scores) - start).max(axis=1) / step_sizes / (steps - 1)
        return list(map(Probe, runs.worst.max(axis=1).tolist(), pushes.tolist(), step_sizes))

    def run(size: float, step: float) -> Probe:
        return probes([size], [step], 2)[0]

    def finding(claim: str, game: str, stays: bool, probe: Probe, trusted: bool) -> Finding:
        distance, verdict = probe.distance, INCONCLUSIVE
        moved, still = distance > 10 * scene.resolution, distance <= scene.resolution
        opposite = moved and distance > 1e-3 * width if stays else distance == 0
        if still if stays else moved:
            verdict = CONSISTENT
        elif trusted and opposite and scene.blur() * probe.step < 1e-5 * width:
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
        probe = run(0, width / max(slope, 1e-100) / 10)
        trusted = exact and bool(binding["slope"]) and slope > 1e-9 * max(probe.size, 1)
        return [finding("not an equilibrium", "this game", False, probe, trusted)]
    if point["verdict"] == "not-robust":
        probe = run(0, width)
        nudge = max(probe.size, 1) / 100
        return [
            finding("equilibrium", "this game", True, probe, probe.size < 1e9),
            finding(
                "not robust", f"a game tilted by {nudge:.3g}", False, run(nudge, width / nudge / 10), exact
            ),
        ]
    tests = [
        (claim, factor, real(end))
        for claim, end, factor in (
            ("inside the margin", point["margin"]["lower"], INSIDE),
            ("outside the margin", point["margin"]["upper"], OUTSIDE),
        )
        if end != "inf" and fmpq(1, 10**100) < fmpq(end) < 10**100
    ]
    sizes, step_sizes = [factor * m for _, factor, m in tests], [width / m for *_, m in tests]
    found = []
    for (claim, factor, margin), probe in zip(
        tests, probes(sizes, step_sizes, 4) if tests else (), strict=True
    ):
        game, stays = f"the game tilted by {factor} times the margin", factor < 1
        found.append(finding(claim, game, stays, probe, margin > 1e-6 * probe.size and (stays or exact)))
    return found
