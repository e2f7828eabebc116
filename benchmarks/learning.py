"""Learning guarantees, beside the simulation that would only estimate the same probability."""

from collections.abc import Callable, Iterator
from pathlib import Path

import robustcheck
from benchmarks.harness import Peer, Row, both, peer, written
from benchmarks.models import firms

RUNS, STEPS = 1000, 2000  # about the fewest runs that can show a chance of 99%
COMPLEMENTS = (
    "q[i]*(Q/n - 2 - i/n)"  # Firms gain from each other's output, so the point attracts only locally.
)


def numpy_runs(n: int, steps: int) -> Callable[[], None]:
    """Euclidean FTRL in that game."""
    import numpy as np

    def job() -> None:
        rng, y, costs = np.random.default_rng(0), np.full((RUNS, n), 4.0), 2 + np.arange(n) / n
        for _ in range(steps):
            q = y.clip(0, 4)
            y += 0.01 * ((q.sum(axis=1, keepdims=True) + q) / n - costs + rng.standard_normal(y.shape))

    return job


def measure(folder: Path) -> Iterator[Row]:
    path, certificate = folder / "game.toml", folder / "certificate.json"
    for n, part in ((3, 1), (1000, 50)):
        theirs = peer(f"NumPy, {RUNS:,} runs of {STEPS:,} steps", numpy_runs, n, STEPS // part).scaled(part)
        ours = both(
            "guarantee", written(path, firms(COMPLEMENTS, point=4, n=n, K=4)), regularizer="euclidean"
        )
        yield Row(f"a step size for 99%, {n:,} firms", *ours, theirs, "2")
    robustcheck.guarantee(path, regularizer="euclidean").save(certificate)
    yield Row("verify that guarantee", *both("verify", certificate), Peer("finding it", *ours), "1")
