"""Policy iteration in floating point. A policy is the list of its pairs."""

from collections.abc import Callable
from typing import Any

import numpy as np
from flint import fmpq

from robustcheck.formulas.expression import ONE
from robustcheck.formulas.rationals import to_rational
from robustcheck.models.recursions.mdp import MDP

MAX_ROUNDS, MAX_MOVES = 1000, 10**8  # the moves are those of all rounds together
# Along a chain each round improves one state, through policies whose values are beyond floating point.
# So after a few rounds, sweeps of value iteration carry the rewards along it.
PATIENCE, SWEEPS = 8, 12  # rounds, and sweeps for each state
DENSE = 10**10  # states³ × rounds, up to which NumPy solves sooner than SciPy loads


def iterate(
    model: MDP, pairs: list[int], unichain: Callable[[list[int], list[int]], list[int]]
) -> tuple[list[int], list[fmpq]]:
    """From `pairs`, a policy that floats take for optimal, and its relative values."""
    unit, longest = max(map(abs, model.rewards)) or ONE, max(model.holding_times)  # All floats are up to 1.
    rows = np.repeat(np.arange(len(model.transitions)), list(map(len, model.transitions)))
    targets = np.array([target for row in model.transitions for target, _ in row])
    chances = np.array([float(chance) for row in model.transitions for _, chance in row])
    rewards = np.array([float(reward / unit) for reward in model.rewards])
    times = np.array([float(time / longest) for time in model.holding_times])
    owner, values = np.repeat(model.states, np.diff(model.first)), np.zeros(len(model.states))
    seen: set[tuple[int, ...]] = set()
    first, affordable = np.array(model.first[:-1]), MAX_MOVES // (len(rows) + 2 * len(pairs))

    def rates_at(values: Any) -> Any:
        return (rewards + np.bincount(rows, chances * values[targets]) - values[owner]) / times

    with np.errstate(all="ignore"):
        while len(seen) < min(MAX_ROUNDS, max(30, affordable)):
            if len(seen) == PATIENCE:
                values, pace = np.zeros(len(pairs)), 0.9 * times.min()
                for _ in range(min(SWEEPS * len(pairs), 10 * affordable)):
                    values += pace * np.maximum.reduceat(rates_at(values), first)
                values -= values[0]
            rates = rates_at(values)
            best = np.lexsort((-rates, owner))[first]
            slack = 1e-13 * (1 + np.abs(values).max())
            better = unichain(np.where(rates[best] > rates[pairs] + slack, best, pairs).tolist(), pairs)
            if tuple(better) in seen:
                break
            seen.add(tuple(pairs := better))
            used = np.isin(rows, pairs)
            moves, dense = (
                (owner[rows[used]], targets[used], chances[used]),
                len(pairs) ** 3 * len(seen) <= DENSE,
            )
            solved = _solve(*moves, times[pairs], rewards[pairs], dense)
            if not np.isfinite(solved).all():
                break
            values = solved
    return pairs, [unit * to_rational(value) for value in values.tolist()]


def _solve(states: Any, targets: Any, chances: Any, times: Any, rewards: Any, dense: bool) -> Any:
    """v with v - Pv + gτ = r and v[0] = 0; not finite where floats find the system singular."""
    size, moving = len(times), targets > 0
    rest = np.arange(1, size)
    rows = np.concatenate([states[moving], rest, np.arange(size)])
    columns = np.concatenate([targets[moving], rest, np.zeros(size, int)])
    entries = np.concatenate([-chances[moving], np.ones(size - 1), times])
    try:
        if dense:
            matrix = np.zeros((size, size))
            np.add.at(matrix, (rows, columns), entries)
            values = np.linalg.solve(matrix, rewards)
        else:
            from scipy.sparse import csc_array
            from scipy.sparse.linalg import splu

            values = splu(csc_array((entries, (rows, columns)), shape=(size, size))).solve(rewards)
    except (np.linalg.LinAlgError, RuntimeError):
        return np.full(size, np.nan)
    values[0] = 0
    return values
