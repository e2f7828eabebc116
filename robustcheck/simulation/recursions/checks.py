"""Runs a recursion or a decision process, and holds the runs against its certificate."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from flint import fmpq

from robustcheck.check.certificate import Certificate
from robustcheck.check.mdps.rule import drift
from robustcheck.formulas.expression import variable
from robustcheck.formulas.floats import evaluate
from robustcheck.formulas.printing import describe
from robustcheck.formulas.reals import to_float
from robustcheck.models.recursions.mdp import MDP
from robustcheck.models.recursions.recursion import Recursion
from robustcheck.simulation.engine.formulas import Formulas
from robustcheck.simulation.recursions.findings import Field, Limit, findings
from robustcheck.simulation.recursions.flow import Flow
from robustcheck.simulation.recursions.iterate import iterate
from robustcheck.simulation.recursions.qlearning import learn
from robustcheck.simulation.runs import Job, Outcome


def cross_check(
    model: Any, certificate: Certificate | None, job: Job, distribution: str = "gaussian"
) -> Outcome:
    """Without a certificate, only the runs."""
    claims = certificate.claims if certificate else {}
    box = claims.get("limit") and _box([claims["limit"][name] for name in model.names])
    target = None if box is None else box.mean(axis=0)
    if model.kind == "mdp":
        runs = learn(model, job, target=target)
        own = {"algorithm": model.algorithm}
    else:
        runs = iterate(model, job, target=target, distribution=distribution)
        own = {"distribution": distribution}
    settings = own | timing_settings(model)
    if not certificate:
        return Outcome(runs, [], settings)
    symbols, h = (
        (list(map(variable, model.names)), drift(model))
        if model.kind == "mdp"
        else (model.variables, model.drift)
    )
    flow, limits = Flow(lambda k: Formulas(k, symbols, h)), []
    if box is not None:
        limits.append(Limit("limit", "The distance from the limit", lambda x: outside(x, box)))
    elif claims["convergence"] != "unproved":
        limits.append(at_rest(flow))
    if claims.get("gain_bounds"):
        gain = _box([claims["gain_bounds"]])
        limits.append(
            Limit("gain", "The distance of f(Q) from the gain", lambda x: outside(_estimates(model, x), gain))
        )
    field = Field(flow, to_float(fmpq(claims["lipschitz"] or 0)))
    if model.kind == "recursion":
        field = field._replace(disturbances=partial(_disturbances, model))
    return Outcome(runs, findings(runs, field, claims["verdict"] == "bounded", limits), settings)


def _disturbances(model: Recursion, points: np.ndarray, step: int) -> list[float]:
    """Over counts n that a component may have from this step until ten times as many."""
    counts = np.geomspace(max(step / 100 / len(model.names), 1), 10 * step, 12).round()[:, None]
    values = dict(zip(model.variables, points.T, strict=True)) | {model.counter: counts}
    scale = 1 + np.abs(points).max(axis=1)
    return [
        float(np.max([np.max(np.abs(value) / scale) for value in evaluate(set(formulas), values)]))
        for formulas in (model.noise, model.bias)
    ]


def timing_settings(model: Any) -> dict[str, str]:
    return {"step": describe(model.step), "updates": model.schedule.kind, "clock": model.clock}


def _box(sides: Sequence[Sequence[str]]) -> np.ndarray:
    """The lower corner and the upper one."""
    return np.array([[to_float(fmpq(end)) for end in side] for side in sides]).T


def outside(points: np.ndarray, box: np.ndarray) -> np.ndarray:
    return np.abs(points - np.clip(points, *box)).max(axis=1)


def _estimates(model: MDP, points: np.ndarray) -> np.ndarray:
    """f(Q), as a column."""
    f = model.reference
    level = points[:, f.pair] if f.kind == "entry" else getattr(np, f.kind)(points, axis=1)
    return to_float(f.weight) * level[:, None]


def at_rest(flow: Flow) -> Limit:
    return Limit("limit", "‖h(x)‖∞", lambda x: np.abs(flow.drift(x)).max(axis=1))
