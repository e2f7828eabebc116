"""Holds runs of learning in a game against the certificate of a point, and against its learning guarantee.

A finding says "contradicts" only when a true claim would give such runs with a chance below about 10^-6.
Closeness is always the largest distance over a stretch of steps, since one iterate can sit on x* by luck.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from robustcheck.check.certificate import NOTE, Certificate
from robustcheck.models.documents import Document, real
from robustcheck.models.learning.dynamics import Dynamics
from robustcheck.models.learning.setup import Setup
from robustcheck.simulation.games.margins import margin_findings
from robustcheck.simulation.games.play import DEFAULT_STEP_SIZE, play
from robustcheck.simulation.games.rates import rate_finding
from robustcheck.simulation.games.scene import Scene
from robustcheck.simulation.intervals import clopper_pearson
from robustcheck.simulation.runs import (
    CONSISTENT,
    CONTRADICTS,
    INCONCLUSIVE,
    Finding,
    Job,
    Outcome,
    Region,
    Runs,
)

FALSE_ALARM = 1e-6
ROUNDING = 1e-9  # relative; a start on the region's edge is inside it
RESTLESS = 0.05  # the share of runs that must keep straying to bear out non-convergence
BLURRED = " Rounding is too coarse here for these runs to follow the true dynamics."


@dataclass(frozen=True, eq=False)
class Plan:
    """What to run, and the claims of a point and of its learning certificate, where there are any."""

    game: Any
    setup: Setup
    point: Document | None
    claims: Document
    norm: str
    learning: Certificate | None = None

    @classmethod
    def of(
        cls, game: Any, setup: Setup, point: Document | None, learning: Certificate | None, norm: str
    ) -> "Plan":
        """Fills an open step size and radius from the guarantee."""
        claims = learning.claims if learning else {}
        solved = {key: claims[key] for key in ("step_size", "radius") if key in claims}
        setup = setup.changed(**{"step_size": setup.step_size or DEFAULT_STEP_SIZE} | solved)
        return cls(game, setup, point, claims, norm, learning)

    @cached_property
    def dynamics(self) -> Dynamics:
        return Dynamics(self.game, self.setup)


def cross_check(plan: Plan, job: Job) -> Outcome:
    """Run the plan. An open start is put on the edge of the guaranteed region, its hardest place."""
    settings = plan.setup.document()
    if plan.point is None:
        finding = Finding(
            "equilibrium", INCONCLUSIVE, "No equilibrium is certified, so there is no claim to test."
        )
        return Outcome(play(plan.dynamics, job), [finding], settings)
    claims = plan.claims
    scene = Scene(plan.dynamics, plan.point, claims.get("rays", []))
    stays = [
        (z, real(ray["stay"])) for z, ray in zip(scene.directions, scene.rays, strict=True) if ray["stay"]
    ]
    walls = [(z, ROUNDING * (1 + abs(stay)) - stay) for z, stay in stays]
    regions = [Region(*zip(*walls, strict=True))] if walls else []
    runs = play(plan.dynamics, job, scores=scene.scores, target=scene.target, regions=regions)
    findings = margin_findings(scene, plan.norm)
    if not runs.finite.all():  # The runs that are left are no fair sample.
        detail = f"{np.sum(~runs.finite):,} of {job.runs:,} runs overflowed or met an undefined value."
        findings.append(Finding("learning", INCONCLUSIVE, detail))
    elif "rays" in claims:
        tests = [_exits(claims, runs)] if regions else []
        tests += [_arrival(claims["envelope"], runs, scene), rate_finding(claims["rate"], runs, scene, job)]
        for test in tests:
            blurred = test.verdict == CONTRADICTS and not scene.shows_drift(job.steps)
            findings.append(
                replace(test, verdict=INCONCLUSIVE, detail=test.detail + BLURRED) if blurred else test
            )
    elif "basis" in claims:
        findings.append(_long_run(claims, runs, scene))
    else:
        reason = claims.get(NOTE, "they have no guarantee")
        findings.append(Finding("learning", INCONCLUSIVE, f"Nothing is proved about these runs: {reason}."))
    if plan.dynamics.scores is None:
        settings["dual_start"] = [repr(y) for y in scene.scores.tolist()]
    return Outcome(runs, findings, settings | {"point": plan.point["point"]})


def _frequency(claim: str, event: str, happened: np.ndarray, probability: str) -> Finding:
    """An event's frequency against the chance that a guarantee leaves for it."""
    count, runs, bound = int(happened.sum()), len(happened), 1 - real(probability)
    low, high = clopper_pearson(count, runs)
    refuted = clopper_pearson(count, runs, FALSE_ALARM)[0] > bound
    verdict = CONTRADICTS if refuted else INCONCLUSIVE if bound >= 1 or low > bound else CONSISTENT
    detail = f"{count:,} of {runs:,} runs {event} (95% interval {low:.3g} to {high:.3g}); "
    detail += f"the proved bound is {bound:.3g}."
    numbers = {
        "count": count,
        "runs": runs,
        "frequency": count / runs,
        "interval": [low, high],
        "bound": bound,
    }
    return Finding(claim, verdict, detail, numbers)


def _exits(claims: Document, runs: Runs) -> Finding:
    return _frequency("exit", "left the region", np.asarray(runs.exit_step)[:, 0] > 0, claims["probability"])


def _arrival(envelope: Document, runs: Runs, scene: Scene) -> Finding:
    steps, tolerance = envelope["steps"] and int(envelope["steps"]), real(envelope["tolerance"])
    firsts = runs.stretches
    if not steps or steps > firsts[-1]:
        when = f"from step {steps:,}" if steps else "at no known step"
        return Finding("envelope", INCONCLUSIVE, f"The runs are too short: the tolerance is promised {when}.")
    if scene.resolution >= scene.width > 0:
        return Finding("envelope", INCONCLUSIVE, "The distance from the point is not known." + BLURRED)
    tolerance += scene.resolution
    first = np.searchsorted(firsts, steps)
    strayed = runs.worst[:, first:].max(axis=1) > tolerance
    event = f"were ever farther than {tolerance:.3g} from step {firsts[first]:,} on"
    return _frequency("envelope", event, strayed, envelope["probability"])


def _long_run(claims: Document, runs: Runs, scene: Scene) -> Finding:
    """A claim of probability 0 or 1, which finite runs can bear out but can seldom refute."""
    steps, count = runs.checkpoints[-1], len(runs.worst)
    if steps < 100:
        return Finding("convergence", INCONCLUSIVE, "The runs are too short to show where they are heading.")
    early, late = (
        runs.worst[:, (runs.checkpoints > a * steps) & (runs.checkpoints <= (a + 0.25) * steps)].max(axis=1)
        for a in (0.25, 0.75)
    )
    share = float(np.mean((late >= 0.9 * early) & (late > scene.resolution)))
    verdict = CONSISTENT if (share >= RESTLESS) == (claims["verdict"] == "refuted") else INCONCLUSIVE
    kick = float(scene.setup.noise * (scene.setup.step_size or 0))
    felt = scene.plain_kernel and kick > 1e-6 * max(scene.scale, np.abs(np.asarray(runs.final_scores)).max())
    if claims["basis"] == "proposition-3" and felt and not late.any() and scene.target_is_exact:
        verdict = CONTRADICTS  # Every step would have moved these runs.
    expected = "never" if claims["verdict"] == "refuted" else "always"
    detail = (
        f"Play is proved {expected} to converge. {share:.0%} of {count:,} runs strayed about as far in their "
        "last quarter as in their second."
    )
    return Finding("convergence", verdict, detail, {"straying": share, "runs": count})
