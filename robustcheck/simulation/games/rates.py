"""Fits the rate at which runs approach a robust point, and holds it against the proved one.

Distances soon fall below what floating point resolves, so the fit reads the scores, which fall linearly.
Where distances can be resolved, they must agree too.
"""

from dataclasses import replace
from functools import partial

import numpy as np
from flint import fmpq

from robustcheck.formulas.floats import evaluate
from robustcheck.formulas.reals import to_float
from robustcheck.models.documents import Document, real
from robustcheck.models.learning.regularizers import X
from robustcheck.simulation.games.play import play
from robustcheck.simulation.games.scene import EPSILON, Scene
from robustcheck.simulation.runs import CONSISTENT, CONTRADICTS, INCONCLUSIVE, Finding, Job, Runs

CLOSE, FAR = 1.2, 1.5  # factors between a fitted speed and the proved one
SAMPLE = 128  # runs
SLACKS = 1e-30 / np.array([1, np.e])  # at which the kernel's slope has its limiting form
RANGE = fmpq(10) ** 200  # of the constants that can be fitted


def rate_finding(rate: Document, runs: Runs, scene: Scene, job: Job) -> Finding:
    exits = np.asarray(runs.exit_step)[:SAMPLE].sum(axis=1) > 0
    kept = np.flatnonzero(~exits)
    if rate["law"] == "finite-time" and len(kept):
        landed = float(
            np.mean(runs.worst[kept][:, runs.checkpoints > 0.75 * job.steps].max(axis=1) <= scene.resolution)
        )
        detail = f"Arrival in finite time is proved; {landed:.0%} of the runs spent their last quarter on the point."
        return Finding("rate", CONSISTENT if landed >= 0.9 else INCONCLUSIVE, detail, {"landed": landed})
    paces, stated = _paces(scene), (rate.get("constant") or ["0"])[0]
    if not len(kept) or not paces or job.steps < 16 or not 1 / RANGE < fmpq(stated) < RANGE:
        return Finding(
            "rate", INCONCLUSIVE, "There is no limiting constant to fit, or too little to fit it to."
        )
    exponent, predicted = real(rate["exponent"]) if rate["law"] == "power" else 0.0, real(stated)
    leverage = max(sum(map(abs, z.values())) / pace for z, pace in paces)  # of an error in v on a speed
    clock = partial(summed_steps, exponent=float(scene.setup.step_exponent))

    def fit(first: np.ndarray, since: int) -> tuple[float, float, float]:
        """The constant, its factor from the predicted one in terms of speed, and that factor's error."""
        gains = (first - np.asarray(runs.final_scores)[kept]) / (clock(job.steps) - clock(since))
        speeds = np.array([gains[:, list(z)] @ list(z.values()) / pace for z, pace in paces])
        slowest = speeds[speeds.mean(axis=1).argmin()]
        speed = max(float(slowest.mean()), 1e-100)
        noise = float(scene.setup.noise * (scene.setup.step_size or 0)) / np.sqrt(clock(job.steps))
        error = max(float(slowest.std()), 2 * noise * leverage * (len(kept) < 30)) / np.sqrt(len(kept))
        slope, steeper = np.broadcast_to(evaluate([scene.setup.regularizer.slope], {X: SLACKS})[0], 2)
        constant = SLACKS[0] * np.power(-slope / speed, exponent) if exponent else speed / (slope - steeper)
        factor = np.power(max(constant / predicted, predicted / constant), 1 / (exponent or 1))
        return float(constant), float(factor), float(error / speed)

    def fit_from(since: int) -> tuple[float, float, float]:
        """Without the first steps, where the drift is not yet that at x*. The same seed repeats the runs."""
        early = replace(job, runs=len(exits), steps=since, trajectories=0, progress=None, elsewhere=None)
        return fit(np.asarray(play(scene.dynamics, early, scores=scene.scores).final_scores)[kept], since)

    with np.errstate(all="ignore"):
        fitted, factor, error = fit(scene.scores, 1)
        if factor > CLOSE:
            fitted, factor, error = fit_from(job.steps // 8)
        seen = _from_distances(runs.distance[kept], clock(runs.checkpoints), exponent, scene)
        verdict = INCONCLUSIVE
        if factor <= CLOSE and (seen is None or 1 / FAR <= seen / (exponent or predicted) <= FAR):
            verdict = CONSISTENT
        elif factor > FAR and error < 0.03 and scene.setup.feedback == "gradient" and scene.plain_kernel:
            distance = float(runs.worst[kept][:, runs.checkpoints >= job.steps // 8].max())
            settled = scene.blur(distance) * leverage < 0.1 * real(rate["gap"][0])  # to the drift at x*
            if settled and distance <= 1e-6 * scene.width:
                verdict = CONTRADICTS
    form = f"largest slack · t^{exponent:g}" if exponent else "−log(distance)/t"
    detail = f"The limit of {form} is proved to be {predicted:.4g}; the runs' scores give {fitted:.4g}"
    detail += "." if seen is None else f", and their distances {'the exponent ' * bool(exponent)}{seen:.4g}."
    numbers = {
        "predicted": predicted,
        "fitted": fitted if np.isfinite(fitted) else None,
        "from_distances": seen,
    }
    return Finding("rate", verdict, detail, numbers)


def summed_steps(t: int | np.ndarray, exponent: float) -> np.ndarray:
    """About Σ_{τ<t} τ^−exponent, by the midpoint rule."""
    rest, end = 1 - exponent, np.asarray(t, dtype=float) - 0.5
    return (end**rest - 0.5**rest) / rest if rest else np.log(2 * end)


def _paces(scene: Scene) -> list[tuple[dict[int, float], float]]:
    """The rays along which a slack of h vanishes at x*, each with the total rate of those slacks."""
    rates = np.zeros(len(scene.target))
    for actions in scene.dynamics.sets:
        own = [scene.places[symbol.data] for symbol in actions.variables]
        for slack in scene.setup.regularizer.slacks(actions):
            places = [own[k] for k in slack.weights]
            weights = np.array(list(map(to_float, slack.weights.values())))
            size = np.abs(weights) @ np.abs(scene.target[places])
            if abs(weights @ scene.target[places] + to_float(slack.offset)) <= 4 * EPSILON * size:
                rates[places] += weights
    found = [(z, float(rates[list(z)] @ list(z.values()))) for z in scene.directions]
    return [(z, pace) for z, pace in found if pace > 0]


def _from_distances(distances: np.ndarray, clock: np.ndarray, exponent: float, scene: Scene) -> float | None:
    """The slope of −log(distance) against time, or against log time for a power law, where it is resolved."""
    typical = np.median(distances, axis=0)
    usable = np.flatnonzero((typical > 100 * scene.resolution) & (typical < 1e-3 * scene.width) & (clock > 0))
    usable = usable[len(usable) // 2 :] if len(usable) > 6 else usable
    if len(usable) < 3:
        return None
    return -float(
        np.polyfit(np.log(clock[usable]) if exponent else clock[usable], np.log(typical[usable]), 1)[0]
    )
