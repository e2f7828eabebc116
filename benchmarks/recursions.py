"""Certifying recursions and decision processes, beside floating-point solvers that prove nothing."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse
from scipy.optimize import linprog

import robustcheck
from benchmarks.harness import Row, show, timed, timed_command

STATES, ACTIONS, SUCCESSORS, SIZE = 1000, 10, 5, 50
BUDGET = "a budget of 10 s", 10.0, 1


def lyapunov_program(matrix: Any) -> None:
    form, unit = cp.Variable(matrix.shape, symmetric=True), np.eye(len(matrix))
    cp.Problem(cp.Minimize(cp.trace(form)), [form >> unit, matrix.T @ form + form @ matrix << -unit]).solve()


def gain_program(transitions: list[Any], rewards: Any) -> None:
    """The least g with g + v - Pv ≥ r."""
    rows = [scipy.sparse.hstack([-np.ones((STATES, 1)), p - scipy.sparse.eye(STATES)]) for p in transitions]
    cost = np.eye(1, STATES + 1)[0]
    linprog(cost, scipy.sparse.vstack(rows), -rewards.T.ravel(), bounds=(None, None), method="highs-ipm")


def both_ways(job: str, build: Any, table: str, against: tuple[str, float, float | None]) -> Iterator[Row]:
    """`table` names the model's table, whose entries are written out for the command."""
    yield Row(job, "API", timed(lambda: robustcheck.certify(build()), repeat=2), *against)
    with tempfile.TemporaryDirectory() as folder:
        path, entries = Path(folder, "model.toml"), build().document()[table]
        path.write_text("\n".join([f"[{table}]", *(f"{key} = {value!r}" for key, value in entries.items())]))
        seconds, megabytes = timed_command("certify", path, repeat=1)
    yield Row(job, "CLI", seconds, *against, megabytes=megabytes)


def measure() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(SIZE, SIZE)) / SIZE**0.5 - 1.3 * np.eye(SIZE)
    peer = "cvxpy, Lyapunov inequality", timed(lambda: lyapunov_program(matrix), repeat=1), None
    yield from both_ways(
        f"Certify a dense linear recursion, {SIZE} components",
        lambda: robustcheck.recursion(matrix=matrix, offset=np.ones(SIZE), updates="uniform"),
        "recursion",
        peer,
    )
    shape, starts = (ACTIONS, STATES, SUCCESSORS), np.arange(STATES + 1) * SUCCESSORS
    rewards, targets = rng.random((STATES, ACTIONS)), rng.integers(STATES, size=shape)
    floats = rng.dirichlet(np.ones(SUCCESSORS), shape[:2])
    for digits, chances in (("2-digit", rng.multinomial(100, floats) / 100), ("17-digit", floats)):
        arrays = [
            scipy.sparse.csr_array((p.ravel(), to.ravel(), starts), shape=(STATES, STATES))
            for p, to in zip(chances, targets, strict=True)
        ]
        peer = (
            "HiGHS, gain in floats",
            timed(lambda arrays=arrays: gain_program(arrays, rewards), repeat=1),
            None,
        )
        job = f"Certify an MDP, {STATES:,} states, {ACTIONS} actions, {digits} probabilities"
        yield from both_ways(job, lambda arrays=arrays: robustcheck.mdp(arrays, rewards), "mdp", peer)
    typed = {
        "drift": {
            "Q[s][a] for s in range(250) for a in range(4)": "a + 0.95*sum(V[t] for t in to[s][a])/3 - Q[s][a]"
        },
        "definitions": {"V[s]": "max(Q[s][a] for a in range(4))"},
        "parameters": {"to": rng.integers(250, size=(250, 4, 3))},
    }
    seconds = timed(lambda: robustcheck.certify(robustcheck.recursion(**typed)), repeat=2)
    yield Row("Certify discounted Q-learning from formulas, 1,000 pairs", "API", seconds, *BUDGET)


if __name__ == "__main__":
    show(measure())
