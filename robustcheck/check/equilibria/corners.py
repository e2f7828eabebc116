"""Branch and prune over the corners of a box when v is affine, thousands of regions at a time.

With x_j = middle + s_j * half width and s_j = ±1, a robust corner has s_i (c_i + Σ_{j≠i} M_ij s_j) > d_i for
every i. A region is a vector s with zeros at the open coordinates. It is dropped when one condition, or a
nonnegative combination of conditions, fails however the zeros are filled.

The arrays hold integers whose sums stay below 2^53. They are stored as doubles only because matrix products
of those are fast: nothing that decides is ever rounded, in whatever order it is added.
"""

from collections.abc import Sequence
from math import lcm
from typing import Any

import numpy as np
from flint import fmpq

from robustcheck.check.equilibria.branching import Progress
from robustcheck.check.equilibria.work import Meter
from robustcheck.formulas.expression import ZERO

MAX_COORDINATES = 1000
ROW_SIZE = 2**30  # bounds the absolute sum of a condition's numbers, up to rounding
MULTIPLIER = 2**10  # with the two above, a combination stays below 2^51
BATCH_ENTRIES = 40_000
ROUNDS = 3


def _integers(row: Sequence[fmpq]) -> list[int]:
    """A condition (M_i, c_i, d_i) in integers: a multiple of it where one fits, and else a weaker one."""
    size = sum(map(abs, row), ZERO) or fmpq(1)
    unit = lcm(*(int(value.q) for value in row))
    if scale := (ROW_SIZE / (size * unit)).floor() * unit:
        return [int((value * scale).p) for value in row]
    found = [int((value * ROW_SIZE / size).floor()) for value in row]
    return [*found[:-1], found[-1] - len(row)]


def _times(rows: Any, matrix: Any) -> Any:
    """A product in slices too small for BLAS to thread: on a busy machine its threads cost far more than they save."""
    result, count = np.empty_like(rows), max(1, 200_000 // matrix.size)
    for k in range(0, len(rows), count):
        np.matmul(rows[k : k + count], matrix, out=result[k : k + count])
    return result


def corners(matrix: Sequence[Sequence[fmpq]], constants: Sequence[fmpq], meter: Meter) -> Progress:
    """Reach every s with s_i (constants_i + Σ_j matrix_ij s_j) > 0 for all i, as 0 for −1 and 1 for +1."""
    rows = [
        _integers([*row[:i], ZERO, *row[i + 1 :], constant, -row[i]])
        for i, (row, constant) in enumerate(zip(matrix, constants, strict=True))
    ]
    table, size = np.array(rows, dtype=float), len(rows)
    m, c, d = np.ascontiguousarray(table[:, :-2]), table[:, -2], table[:, -1]
    spread, batch = np.abs(m), max(1, BATCH_ENTRIES // size)
    influence = spread.sum(axis=0) + 1
    pending, done = [(np.zeros((1, size)), np.ones(1))], 0.0
    while pending:
        s, share = pending.pop()
        while pending and len(s) < batch // 2:
            more = pending.pop()
            s, share = np.vstack([more[0], s]), np.concatenate([more[1], share])
        if len(s) > batch:
            pending.append((s[:-batch], share[:-batch]))
            s, share = s[-batch:], share[-batch:]
        meter.spend(200 + s.size * (100 + size) // 2000)
        before, free = share.sum(), s == 0
        centre, reach = _times(s, m.T) + c, _times(free * 1.0, spread.T) - d
        up, down = (reach + centre > 0) & (s >= 0), (reach - centre > 0) & (s <= 0)
        alive = (up | down).all(axis=1)
        s, share, free, centre, up, down = (array[alive] for array in (s, share, free, centre, up, down))
        forced = up * 1.0 - down
        total, pull = _combination(s, free, s * centre - d, m)
        needed = np.sign(pull) * (2 * np.abs(pull) >= total[:, None])
        alive = (total > 0) & (needed * forced >= 0).all(axis=1)
        forced = np.sign(forced + needed)
        ended, moved = alive & ~free.any(axis=1), alive & (forced != s).any(axis=1)
        stuck = alive & ~ended & ~moved
        places = np.argmax(np.abs(pull[stuck]) + free[stuck] * influence, axis=1)
        halves = np.repeat(s[stuck], 2, axis=0)
        halves[np.arange(len(halves)), np.repeat(places, 2)] = np.tile([-1, 1], len(places))
        shares = np.concatenate([np.repeat(share[stuck] / 2, 2), share[moved]])
        if len(shares):
            pending.append((np.vstack([halves, forced[moved]]), shares))
        done += before - shares.sum()
        yield done, (s[ended] > 0).astype(int).tolist()


def _combination(s: Any, free: Any, slack: Any, m: Any) -> tuple[Any, Any]:
    """For each region, a weighted sum of the settled coordinates' conditions: its maximum, and its slopes.

    Any whole weights in [0, MULTIPLIER] are sound. They follow the conditions that the best point misses.
    """
    settled, unit = ~free, np.abs(m).max() or 1.0
    want = np.maximum(unit / 2 - slack, 0) * settled
    best, best_pull = np.full(len(s), np.inf), np.zeros_like(s)
    for step in range(ROUNDS):
        weights = np.clip(
            np.floor(want * (MULTIPLIER / (want.max(axis=1, keepdims=True) + 1))), 0, MULTIPLIER
        )
        pull = _times(weights * s, m) * free
        total = (weights * slack).sum(axis=1) + np.abs(pull).sum(axis=1)
        better = weights.any(axis=1) & (total < best)
        best[better], best_pull[better] = total[better], pull[better]
        if step + 1 < ROUNDS:
            want = np.maximum(want - (slack + s * _times(np.sign(pull), m.T)) / (2 * step + 3), 0) * settled
    return best, best_pull
