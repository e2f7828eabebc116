"""Simulated convergence of one cell. It is evidence, not proof."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from robustcheck.api.simulate import simulate
from robustcheck.formulas.reals import to_float

SAMPLES = 256  # iterates kept of each run


def shares(
    subject: Any, limits: Sequence[Sequence[Any]], tolerance: float, steps: int, **settings: Any
) -> list[float | None]:
    """The shares of runs that converged, settled and failed.

    Over the last quarter of the steps, a run that converged stays within `tolerance` of one of `limits`, and
    a run that settled stays that close to its own last iterate.
    """
    every = steps // SAMPLES | 1  # An odd stride cannot mistake an alternation for rest.
    runs = simulate(
        subject,
        steps=steps,
        trajectories=True,
        every=every,
        check=False,
        threads=1,
        progress=False,
        **settings,
    ).runs
    tail = runs.trajectories[:, runs.times >= 0.75 * steps]

    def near(centre: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            return (np.abs(tail - centre) <= tolerance).all(axis=(1, 2))

    arrived = [near(np.array(list(map(to_float, limit)))) for limit in limits]
    converged = float(np.any(arrived, axis=0).mean()) if arrived else None
    return [converged, float(near(runs.final[:, None]).mean()), float((~runs.finite).mean())]
