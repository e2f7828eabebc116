"""The simulator, with certification and the cross-check on, against the bare dynamics in NumPy and JAX.

The peers use float64, measure nothing along the way, and are not charged for compiling. JAX is timed in
each variant below, and its best counts.
"""

import json
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

import robustcheck
from benchmarks.harness import Row, timed, timed_command, timed_process

RUNS, STEPS, STEP_SIZE = 4096, 2000, 0.05
STATES, ACTIONS, Q_RUNS, Q_STEPS = 20, 4, 256, 200_000
OPTIONS = {"step_size": STEP_SIZE, "noise": 1, "dual_start": 0}


def cournot(xp: Any, y: Any, costs: Any = (1, 2, 3), capacity: float = 4) -> Any:
    """v(Q(y)) for scores with the firm on the first axis."""
    x = xp.clip(y, 0, capacity)
    return 20 - xp.asarray(costs).reshape(-1, *[1] * (y.ndim - 1)) - 0.5 * (x.sum(axis=0) + x)


def bimatrix() -> np.ndarray:
    payoffs = np.random.default_rng(1).uniform(size=(2, 10, 10)).round(3)
    payoffs[:, 0, 0] = 2
    return payoffs


def logit(payoffs: np.ndarray, xp: Any, y: Any) -> Any:
    weights = [xp.exp(own - own.max(axis=0)) for own in (y[:10], y[10:])]
    row, column = (own / own.sum(axis=0) for own in weights)
    return xp.concatenate([xp.asarray(payoffs[0]) @ column, xp.asarray(payoffs[1].T) @ row])


def with_numpy(field: Callable[..., Any], size: int, runs: int, steps: int) -> np.ndarray:
    generator = np.random.Generator(np.random.SFC64(0))
    y, noise = np.zeros((size, runs)), np.empty((size, runs))
    for _ in range(steps - 1):
        generator.standard_normal(out=noise)
        noise += field(np, y)
        noise *= STEP_SIZE
        y += noise
    return y


def best_of_jax(variants: Callable[[Any], list[Callable[[Any], Any]]]) -> float | None:
    if not find_spec("jax"):
        return None
    import jax

    jax.config.update("jax_enable_x64", True)
    times = []
    for function, generator in product(variants(jax), ("threefry2x32", "rbg")):
        key = jax.random.key(0, impl=generator)
        compiled = jax.jit(function).lower(key).compile()
        times.append((timed(job := partial(lambda f, k: f(k).block_until_ready(), compiled, key), 1), job))
    seconds, job = min(times, key=lambda pair: pair[0])
    return min(seconds, timed(job, 1))


def jax_learning(field: Callable[..., Any], size: int, runs: int, steps: int, jax: Any) -> list[Any]:
    """Noise drawn step by step for all runs, the same under `vmap`, and for one run all noise in advance."""
    jnp, normal = jax.numpy, jax.random.normal

    def scan(shape: tuple[int, ...], inputs: Any, noise: Callable[[Any], Any]) -> Any:
        def step(y: Any, given: Any) -> tuple[Any, None]:
            return y + STEP_SIZE * (field(jnp, y) + noise(given)), None

        return jax.lax.scan(step, jnp.zeros(shape), inputs)[0]

    def stepwise(shape: tuple[int, ...], key: Any) -> Any:
        return scan(shape, jax.random.split(key, steps - 1), lambda own: normal(own, shape))

    if runs == 1:
        return [
            partial(stepwise, (size,)),
            lambda key: scan((size,), normal(key, (steps - 1, size)), lambda u: u),
        ]
    mapped = jax.vmap(partial(stepwise, (size,)))
    return [partial(stepwise, (size, runs)), lambda key: mapped(jax.random.split(key, runs))]


def process() -> tuple[np.ndarray, np.ndarray]:
    generator = np.random.default_rng(2)
    counts = generator.multinomial(1000, np.ones(STATES) / STATES, size=(STATES, ACTIONS))
    return counts / 1000, generator.uniform(size=(STATES, ACTIONS)).round(3)


def jax_q_learning(behaviour: bool, jax: Any) -> list[Any]:
    """RVI Q-learning with f = mean and steps 1/n, by inverse distribution functions, with a running sum of Q."""
    jnp, pairs = jax.numpy, STATES * ACTIONS
    transitions, rewards = process()
    cumulative, rewards = (
        jnp.asarray(transitions.cumsum(axis=2).reshape(pairs, -1)),
        jnp.asarray(rewards.ravel()),
    )

    def step(carry: Any, t: Any, uniform: Any) -> Any:
        q, counts, total, state = carry
        pair = state * ACTIONS + (uniform[1] * ACTIONS).astype(int) if behaviour else t % pairs
        reached = (cumulative[pair, :-1] <= uniform[0]).sum()
        count = counts[pair] + 1 if behaviour else t // pairs + 1
        best = jax.lax.dynamic_slice(q, (reached * ACTIONS,), (ACTIONS,)).max()
        change = (rewards[pair] + best - q[pair] - total / pairs) / count
        return (
            q.at[pair].add(change),
            counts.at[pair].set(count) if behaviour else counts,
            total + change,
            reached,
        )

    def run(batch: int, key: Any) -> Any:
        """Uniforms are drawn for `batch` steps at a time."""
        everyone = jax.vmap(step, (0, None, 0))

        def outer(carry: Any, given: Any) -> tuple[Any, None]:
            uniforms = jax.random.uniform(given[1], (batch, Q_RUNS, 1 + behaviour))
            return jax.lax.scan(lambda c, both: (everyone(c, *both), None), carry, (given[0], uniforms))[
                0
            ], None

        zeros = jnp.zeros((Q_RUNS, pairs))
        start = (zeros, zeros, jnp.zeros(Q_RUNS), jnp.zeros(Q_RUNS, dtype=int))
        times = jnp.arange(Q_STEPS).reshape(-1, batch)
        return jax.lax.scan(outer, start, (times, jax.random.split(key, len(times))))[0][0]

    return [partial(run, 1), partial(run, 200)]


def _ours(model: Any, **options: Any) -> float:
    def job() -> None:
        if robustcheck.simulate(model, **options).cross_check != "consistent":
            raise RuntimeError("the cross-check did not bear the certificate out")

    return timed(job, 5)


def games() -> Iterator[Row]:
    payoffs = bimatrix()
    for label, model, regularizer, field, size, target in (
        ("3-firm Cournot", "cournot", "euclidean", cournot, 3, 10),
        ("10×10 game, softmax", list(payoffs), "entropy", partial(logit, payoffs), 20, 6),
    ):
        job = f"Simulate {label}, {RUNS:,} runs of {STEPS:,} steps"
        ours = _ours(model, runs=RUNS, steps=STEPS, regularizer=regularizer, **OPTIONS)
        yield Row(job, "API", ours, "NumPy", timed(partial(with_numpy, field, size, RUNS, STEPS), 2), target)
        yield Row(
            job, "API", ours, "JAX", best_of_jax(partial(jax_learning, field, size, RUNS, STEPS)), target
        )
    ours = _ours("cournot", runs=1, steps=10**6, regularizer="euclidean", **OPTIONS)
    theirs = best_of_jax(partial(jax_learning, cournot, 3, 1, 10**6))
    yield Row("Simulate 3-firm Cournot, one run of 10⁶ steps", "API", ours, "JAX", theirs, 2)
    many = {"n": 1000, "c": [1] * 1000, "K": "1/100"}
    ours = _ours("cournot", parameters=many, runs=256, steps=STEPS, regularizer="euclidean", **OPTIONS)
    theirs = timed(partial(with_numpy, partial(cournot, costs=many["c"], capacity=0.01), 1000, 256, STEPS), 1)
    yield Row(f"Simulate 1,000-firm Cournot, 256 runs of {STEPS:,} steps", "API", ours, "NumPy", theirs, 2)


def q_learning() -> Iterator[Row]:
    transitions, rewards = process()
    for updates in ("round-robin", "behaviour"):
        model = {"mdp": {"transitions": transitions, "rewards": rewards, "updates": updates}}
        job = f"RVI Q-learning, {STATES} states, {ACTIONS} actions, {updates}, {Q_RUNS} runs of {Q_STEPS:,} steps"
        theirs = best_of_jax(partial(jax_q_learning, updates == "behaviour"))
        yield Row(job, "API", _ours(model, runs=Q_RUNS, steps=Q_STEPS), "JAX", theirs, 8)


def commands() -> Iterator[Row]:
    """A first job with an empty cache of kernels, and a long job, whose memory should be the same."""
    small = ("simulate", "cournot", "--regularizer", "euclidean", "--step-size", STEP_SIZE, "--dual-start", 0)
    before = os.environ.copy()
    with tempfile.TemporaryDirectory() as folder:
        cold = []
        for attempt in range(3):
            os.environ["ROBUSTCHECK_CACHE"] = str(Path(folder, str(attempt)))
            cold.append(timed_command(*small, repeat=1))
        warm = timed_command(*small)
        long = timed_command(*small, "--runs", RUNS, "--steps", 50 * STEPS, repeat=1)
    os.environ.clear()
    os.environ.update(before)
    yield Row(
        "Simulate 3-firm Cournot, first job",
        "CLI",
        min(cold)[0],
        "kernels cached",
        warm[0],
        None,
        min(cold)[1],
    )
    script = f"import sys; sys.path[:0] = {json.dumps(sys.path)}; from benchmarks.simulation import *; "
    theirs = timed_process(
        sys.executable, "-c", f"{script}with_numpy(cournot, 3, RUNS, 50 * STEPS)", repeat=1
    )
    job = f"Simulate 3-firm Cournot, {RUNS:,} runs of {50 * STEPS:,} steps"
    yield Row(job, "CLI", long[0], "a NumPy script", theirs[0], 10, long[1])


def measure() -> Iterator[Row]:
    yield from games()
    yield from q_learning()
    yield from commands()
