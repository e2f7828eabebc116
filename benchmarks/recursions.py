"""Certifying recursions and decision processes, beside floating-point solvers that prove nothing."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import robustcheck
from benchmarks.harness import Cost, Row, budget, call, command, peer, written

STATES, ACTIONS, SUCCESSORS, SIZE = 1000, 10, 5, 50


def stable_matrix() -> Any:
    return np.random.default_rng(0).normal(size=(SIZE, SIZE)) / SIZE**0.5 - 1.3 * np.eye(SIZE)


def process(rounded: bool) -> tuple[list[Any], Any]:
    from scipy.sparse import csr_array

    rng, starts = np.random.default_rng(0), np.arange(STATES + 1) * SUCCESSORS
    rewards, targets = rng.random((STATES, ACTIONS)), rng.integers(STATES, size=(ACTIONS, STATES, SUCCESSORS))
    chances = rng.dirichlet(np.ones(SUCCESSORS), (ACTIONS, STATES))
    rows = zip(rng.multinomial(100, chances) / 100 if rounded else chances, targets, strict=True)
    return [csr_array((p.ravel(), to.ravel(), starts), shape=(STATES, STATES)) for p, to in rows], rewards


def lyapunov_program() -> Callable[[], Any]:
    import cvxpy as cp

    matrix, form, unit = stable_matrix(), cp.Variable((SIZE, SIZE), symmetric=True), np.eye(SIZE)
    return cp.Problem(
        cp.Minimize(cp.trace(form)), [form >> unit, matrix.T @ form + form @ matrix << -unit]
    ).solve


def gain_program(rounded: bool) -> Callable[[], Any]:
    """The least g with g + v - Pv ≥ r."""
    from scipy import optimize, sparse

    transitions, rewards = process(rounded)
    rows = sparse.vstack(
        [sparse.hstack([-np.ones((STATES, 1)), p - sparse.eye(STATES)]) for p in transitions]
    )
    cost, limits = np.eye(1, STATES + 1)[0], -rewards.T.ravel()
    return partial(optimize.linprog, cost, rows, limits, bounds=(None, None), method="highs-ipm")


def certify(build: Callable[[], Any]) -> Callable[[], Any]:
    return lambda: robustcheck.certify(build())


def ours(build: Callable[[], Any], path: Path) -> tuple[Cost, Cost]:
    """The call builds the model from arrays, and the command reads it from a file."""
    return command("certify", written(path, build().document()), repeat=2), call(certify, build, repeat=2)


def measure(folder: Path) -> Iterator[Row]:
    path = folder / "model.toml"
    linear = partial(robustcheck.recursion, matrix=stable_matrix(), offset=np.ones(SIZE), updates="uniform")
    theirs = peer("cvxpy, Lyapunov inequality", lyapunov_program)
    yield Row(f"a dense linear recursion of {SIZE} components", *ours(linear, path), theirs, "seconds")
    for digits in (2, 17):
        job = f"an MDP of {STATES:,} states and {ACTIONS} actions, {digits}-digit probabilities"
        theirs = peer("HiGHS, the gain in floats", gain_program, digits == 2)
        yield Row(job, *ours(partial(robustcheck.mdp, *process(digits == 2)), path), theirs, "seconds")
    typed = partial(
        robustcheck.recursion,
        drift={
            "Q[s][a] for s in range(250) for a in range(4)": "a + 0.95*sum(V[t] for t in to[s][a])/3 - Q[s][a]"
        },
        definitions={"V[s]": "max(Q[s][a] for a in range(4))"},
        parameters={"to": np.random.default_rng(0).integers(250, size=(250, 4, 3))},
    )
    yield Row("discounted Q-learning from formulas, 1,000 pairs", *ours(typed, path), budget(10), "1")
