"""The solver's inner loop. One function serves interpreted, for small jobs, and compiled, for large ones."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

INTERPRETED_STEPS = 1_500_000  # about what the interpreter does while the compiled loop would load


def _sweep(
    sweeps: int,
    starts: Any,
    links: Any,
    signs: Any,
    minor: Any,
    major: Any,
    curvature: Any,
    slope: Any,
    cost: Any,
    flow: Any,
    moved: Any,
) -> None:
    """Coordinate descent on the Beckmann potential, with each link's cost linearised.

    Swap k moves flow from route major[k] to route minor[k] of one pair. Its links and their signs are at
    starts[k]:starts[k + 1]. Updates `cost`, `flow` and `moved` in place.
    """
    for _ in range(sweeps):
        for swap in range(len(minor)):
            excess = 0.0
            for entry in range(starts[swap], starts[swap + 1]):
                excess += signs[entry] * cost[links[entry]]
            room = flow[minor[swap]] if excess > 0 else flow[major[swap]]
            if room > 0 and excess != 0:
                amount = room if abs(excess) >= room * curvature[swap] else abs(excess) / curvature[swap]
                if excess > 0:
                    amount = -amount
                flow[minor[swap]] += amount
                flow[major[swap]] -= amount
                moved[swap] += amount
                for entry in range(starts[swap], starts[swap + 1]):
                    cost[links[entry]] += signs[entry] * amount * slope[links[entry]]


@cache
def _compiled() -> Callable[..., None]:
    import numba

    try:
        return numba.njit(cache=True)(_sweep)
    except RuntimeError:  # No folder is writable, so the compiled loop cannot be kept.
        return numba.njit(_sweep)


class Balancer:
    """Runs `_sweep` in the interpreter until that has cost about as much as loading the compiler."""

    def __init__(self) -> None:
        self.steps = 0

    def __call__(
        self, swaps: Any, minor: Any, major: Any, slope: Any, cost: Any, flow: Any, sweeps: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The new route flows, and the amount that each row of the sparse matrix `swaps` has moved."""
        indices = [np.asarray(part, np.int64) for part in (swaps.indptr, swaps.indices, minor, major)]
        fixed = [*indices[:2], swaps.data, *indices[2:], abs(swaps) @ slope, slope]
        arrays: list[Any] = [*fixed, cost.copy(), flow.copy(), np.zeros(len(minor))]
        self.steps += sweeps * (swaps.nnz + 4 * len(minor))
        if self.steps > INTERPRETED_STEPS:
            _compiled()(sweeps, *arrays)
        else:
            arrays = [array.tolist() for array in arrays]
            _sweep(sweeps, *arrays)
        return np.asarray(arrays[-2]), np.asarray(arrays[-1])
