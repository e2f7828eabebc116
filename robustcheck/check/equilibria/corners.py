"""Branch and prune over the corners of a box when v is affine, thousands of regions at a time.

With x_j = middle + s_j * half width and s_j = ±1, a robust corner has s_i (c_i + Σ_{j≠i} M_ij s_j) > d_i for
every i. A region is a column s with zeros at the open coordinates. It is dropped when one condition, or a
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
from robustcheck.check.equilibria.meter import Meter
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


def _times(matrix: Any, columns: Any) -> Any:
    """A product in slices too small for BLAS to thread: on a busy machine its threads cost far more than they save."""
    result, count = np.empty_like(columns), max(1, 200_000 // matrix.size)
    for k in range(0, columns.shape[1], count):
        np.matmul(matrix, columns[:, k : k + count], out=result[:, k : k + count])
    return result


def _among(chosen: Any, *arrays: Any) -> list[Any]:
    """The chosen regions' part of each array."""
    return [array.compress(chosen, axis=-1) for array in arrays]


def corners(matrix: Sequence[Sequence[fmpq]], constants: Sequence[fmpq], meter: Meter) -> Progress:
    """Reach every s with s_i (constants_i + Σ_j matrix_ij s_j) > 0 for all i, as 0 for −1 and 1 for +1."""
    rows = [
        _integers([*row[:i], ZERO, *row[i + 1 :], constant, -row[i]])
        for i, (row, constant) in enumerate(zip(matrix, constants, strict=True))
    ]
    table, size = np.array(rows, dtype=float), len(rows)
    m, c, d = np.ascontiguousarray(table[:, :-2]), table[:, -2:-1], table[:, -1:]
    spread, batch = np.abs(m), max(1, BATCH_ENTRIES // size)
    influence = spread.sum(axis=0)[:, None] / 8 + 1
    pending, done = [(np.zeros((size, 1)), np.ones(1))], 0.0
    while pending:
        s, share = _next_batch(pending, batch)
        meter.spend(200 + s.size * (100 + size) // 2000)
        before, free = share.sum(), 1 - np.abs(s)

        # Each condition alone: which signs can its own coordinate still take?
        centre, reach = _times(m, s) + c, _times(spread, free) - d
        up, down = (reach + centre > 0) & (s >= 0), (reach - centre > 0) & (s <= 0)
        s, share, free, centre, forced = _among(
            (up | down).all(axis=0), s, share, free, centre, up * 1.0 - down
        )

        # A combination of conditions: can it hold, and which signs does it need?
        total, pull = _combination(s, free, s * centre - d, m)
        needed = np.sign(pull) * (2 * np.abs(pull) >= total)
        alive = (total > 0) & (needed * forced >= 0).all(axis=0)
        forced = np.sign(forced + needed)

        # A region that gained no sign is halved. Any open coordinate is sound; a lopsided one is quick.
        ended, moved = alive & ~free.any(axis=0), alive & (forced != s).any(axis=0)
        lopsided = (np.abs(pull) / MULTIPLIER + np.abs(centre) + influence) * free
        lower, halved, lopsided = _among(alive & ~ended & ~moved, s, share / 2, lopsided)
        upper, places = lower.copy(), (lopsided.argmax(axis=0), np.arange(len(halved)))
        lower[places], upper[places] = -1, 1
        if len(shares := np.concatenate([halved, halved, share[moved]])):
            pending.append((np.hstack([lower, upper, *_among(moved, forced)]), shares))
        done += before - shares.sum()
        yield done, (s[:, ended].T > 0).astype(int).tolist()


def _next_batch(pending: list[tuple[Any, Any]], batch: int) -> tuple[Any, Any]:
    """Take up to `batch` of the latest regions, with their shares of the whole job."""
    s, share = pending.pop()
    while pending and len(share) < batch // 2:
        more = pending.pop()
        s, share = np.hstack([more[0], s]), np.concatenate([more[1], share])
    if len(share) > batch:
        pending.append((s[:, :-batch], share[:-batch]))
    return np.ascontiguousarray(s[:, -batch:]), share[-batch:]


def _combination(s: Any, free: Any, slack: Any, m: Any) -> tuple[Any, Any]:
    """For each region, a weighted sum of the settled coordinates' conditions: its maximum, and its slopes.

    Any whole weights in [0, MULTIPLIER] are sound. They follow the conditions that the best point misses.
    """
    settled, unit = 1 - free, np.abs(m).max() or 1.0
    want = np.maximum(unit / 4 - slack, 0) * settled
    best, best_pull = np.full(s.shape[1], np.inf), np.zeros_like(s)
    for step in range(ROUNDS):
        weights = np.floor(want * (MULTIPLIER / (want.max(axis=0) + 1)))
        pull = _times(m.T, weights * s) * free
        total = (weights * slack + np.abs(pull)).sum(axis=0)
        better = weights.any(axis=0) & (total < best)
        best, best_pull = np.where(better, total, best), np.where(better, pull, best_pull)
        if step + 1 < ROUNDS:
            want = np.maximum(want - (slack + s * _times(m, np.sign(pull))) / (2 * step + 3), 0) * settled
    return best, best_pull
