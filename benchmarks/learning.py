"""Learning guarantees, beside the simulation that would only estimate the same probability."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import robustcheck
from benchmarks.games import cournot
from benchmarks.harness import Row, timed, timed_command

RUNS, STEPS = 1000, 2000  # about the fewest runs that can show a chance of 99%
MONTE_CARLO = f"NumPy, {RUNS:,} runs of {STEPS:,} steps at one step size"


def numpy_runs(firms: int, steps: int) -> None:
    """Euclidean FTRL in the game of `complements`."""
    rng, y, costs = np.random.default_rng(0), np.full((RUNS, firms), 4.0), 2 + np.arange(firms) / firms
    for _ in range(steps):
        q = y.clip(0, 4)
        y += 0.01 * ((q.sum(axis=1, keepdims=True) + q) / firms - costs + rng.standard_normal(y.shape))


def complements(firms: int) -> str:
    """Firms that gain from each other's output, so that the equilibrium attracts only locally."""
    return f"""
        [definitions]
        Q = "sum(q[j] for j in range({firms}))"
        [players.firm]
        for = "i in range({firms})"
        variables = ["q[i]"]
        constraints = ["0 <= q[i] <= 4"]
        payoff = "q[i]*(Q/{firms} - 2 - i/{firms})"
        [point]
        q = 4
    """


def measure() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        path, certificate = Path(folder, "game.toml"), Path(folder, "certificate.json")
        for firms, part in ((3, 1), (1000, 50)):
            path.write_text(complements(firms))
            theirs = part * timed(partial(numpy_runs, firms, STEPS // part), repeat=1)
            against = MONTE_CARLO + f", scaled from {STEPS // part} steps" * (part > 1)
            job = f"A step for 99%, {firms:,} firms"
            seconds = timed(lambda: robustcheck.guarantee(path, regularizer="euclidean"))
            yield Row(job, "API", seconds, against, theirs, 2)
        seconds, peak = timed_command("guarantee", path, "--regularizer", "euclidean", "-o", certificate)
        yield Row(job, "CLI", seconds, against, theirs, 2, peak)
        checking, peak = timed_command("verify", certificate)
        yield Row("Verifying that guarantee", "CLI", checking, "finding it", seconds, None, peak)
        path.write_text(cournot(3))
        game = robustcheck.load(path)
    on, off = (
        timed(partial(robustcheck.simulate, game, runs=4096, steps=STEPS, check=check), repeat=5)
        for check in (True, False)
    )
    yield Row("4,096 Cournot runs with the cross-check", "API", on, "the same without it", off)
