"""The simulator, with certification and the cross-check on, against the bare dynamics in NumPy and JAX.

The peers use float64, measure nothing along the way, and are not charged for compiling. JAX is timed in
each variant below, and its best counts.
"""

import os
import time
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

import robustcheck
from benchmarks.harness import Peer, Row, both, call, command, peer, written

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


@cache
def best_of_jax(variants: Callable[[Any], list[Callable[[Any], Any]]]) -> Callable[[], Any]:
    import jax

    jax.config.update("jax_enable_x64", True)
    times = []
    for function, generator in product(variants(jax), ("threefry2x32", "rbg")):
        key = jax.random.key(0, impl=generator)
        job = partial(lambda f, k: f(k).block_until_ready(), jax.jit(function).lower(key).compile(), key)
        start = time.perf_counter()
        job()
        times.append((time.perf_counter() - start, job))
    return min(times, key=lambda pair: pair[0])[1]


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


def in_numpy(*job: Any, repeat: int = 2) -> Peer:
    return peer("NumPy", partial, with_numpy, *job, repeat=repeat)


def in_jax(variants: Callable[..., Any], *job: Any) -> Peer:
    """Its process tries every variant, so only the call is a fair figure."""
    return peer("JAX", best_of_jax, partial(variants, *job), needs="jax")._replace(script=None)


def games(folder: Path) -> Iterator[Row]:
    payoffs, sizes = bimatrix(), {"runs": RUNS, "steps": STEPS, **OPTIONS}
    table = written(folder / "table.toml", robustcheck.load(list(payoffs)).document())
    for label, model, regularizer, field, size, target in (
        ("3-firm Cournot", "cournot", "euclidean", cournot, 3, "API 10"),
        ("10×10 game, softmax", table, "entropy", partial(logit, payoffs), 20, "API 6"),
    ):
        job, ours = (
            f"{label}, {RUNS:,} runs of {STEPS:,} steps",
            both("simulate", model, regularizer=regularizer, repeat=7, **sizes),
        )
        yield Row(job, *ours, in_numpy(field, size, RUNS, STEPS), target)
        yield Row("the same", *ours, in_jax(jax_learning, field, size, RUNS, STEPS), target)
    simulate = partial(both, "simulate", regularizer="euclidean", **OPTIONS)
    ours = simulate("cournot", runs=RUNS, steps=50 * STEPS)
    job = f"3-firm Cournot, {RUNS:,} runs of {50 * STEPS:,} steps"
    yield Row(job, *ours, in_numpy(cournot, 3, RUNS, 50 * STEPS, repeat=1), "10")
    ours = simulate("cournot", runs=1, steps=10**6)
    yield Row(
        "3-firm Cournot, one run of 10⁶ steps", *ours, in_jax(jax_learning, cournot, 3, 1, 10**6), "API 2"
    )
    many = robustcheck.load("cournot", {"n": 1000, "c": [1] * 1000, "K": "1/100"}).document()
    ours = simulate(written(folder / "many.toml", many), runs=256, steps=STEPS)
    theirs = in_numpy(partial(cournot, costs=[1] * 1000, capacity=0.01), 1000, 256, STEPS, repeat=1)
    yield Row(f"1,000-firm Cournot, 256 runs of {STEPS:,} steps", *ours, theirs, "2")


def q_learning(folder: Path) -> Iterator[Row]:
    transitions, rewards = process()
    for updates in ("round-robin", "behaviour"):
        model = robustcheck.load(
            {"mdp": {"transitions": transitions, "rewards": rewards, "updates": updates}}
        )
        job = f"RVI Q-learning, {STATES} states, {ACTIONS} actions, {updates}, {Q_RUNS} runs of {Q_STEPS:,} steps"
        cli = command(
            "simulate", written(folder / "mdp.toml", model.document()), "--runs", Q_RUNS, "--steps", Q_STEPS
        )
        api = call(
            partial, partial(robustcheck.simulate, model.document(), runs=Q_RUNS, steps=Q_STEPS), repeat=5
        )
        yield Row(job, cli, api, in_jax(jax_q_learning, updates == "behaviour"), "API 8")


def first_job(folder: Path) -> Row:
    cold = []
    for attempt in range(3):
        os.environ["ROBUSTCHECK_CACHE"] = str(folder / f"cache {attempt}")
        cold.append(command("simulate", "cournot", repeat=1))
    return Row(
        "`simulate cournot`, compiling its kernels",
        min(cold),
        None,
        Peer("kernels cached", command("simulate", "cournot")),
    )


def measure(folder: Path) -> Iterator[Row]:
    yield from games(folder)
    yield from q_learning(folder)
    yield first_job(folder)
