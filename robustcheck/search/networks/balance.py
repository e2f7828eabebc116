"""The solver's inner loop: coordinate descent on the Beckmann potential, with each link's cost linearised."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from robustcheck.kernels.compiler import compiled
from robustcheck.kernels.kernel import Kernel
from robustcheck.search.networks.shortest import entries


@cache
def _sweeps() -> Callable[[int, int, int], None]:
    """Swap i moves flow from route major[i] to route minor[i] of one pair, until they cost the same.

    Its links and their signs are the entries starts[i]:starts[i + 1]. `balanced` passes the arrays, in this order.
    """
    k = Kernel(1, fused=False)
    counts, starts, links, minor, major = (k.data([], int) for _ in range(5))
    signs, curvature, slope, cost, flow, moved = (k.data([]) for _ in range(6))
    for _ in k.span(0, counts[0]):
        for i in k.span(0, counts[1]):
            excess = k.cell(0.0)
            for j in k.span(starts[i], starts[i + 1]):
                excess.add(signs[j] * cost[links[j]])
            dearer, size = excess.get() > 0, abs(excess.get())
            room = dearer.select(flow[minor[i]], flow[major[i]])
            with k.when((room > 0) & (size > 0)):
                length = room.at_most(size / curvature[i])
                amount = dearer.select(-length, length)
                flow[minor[i]] += amount
                flow[major[i]] -= amount
                moved[i] += amount
                for j in k.span(starts[i], starts[i + 1]):
                    link = links[j]
                    cost[link] += signs[j] * amount * slope[link]
    return compiled(k.text(), on_disk=False)  # It compiles in milliseconds.


def balanced(
    swaps: Any, minor: Any, major: Any, slope: Any, cost: Any, flow: Any, sweeps: int
) -> tuple[np.ndarray, np.ndarray]:
    """The new route flows, and the amount that each row of the matrix `swaps` has moved."""
    starts, links, signs = entries(swaps)
    indices = [np.array(part, np.int64) for part in ([sweeps, len(minor)], starts, links, minor, major)]
    parts = signs, abs(swaps) @ slope, slope, cost, flow, np.zeros(len(minor))
    numbers = [np.array(part, np.float64) for part in parts]
    # A kernel's first argument is its pool of numbers, and this one has none.
    addresses = np.array([0, *(array.ctypes.data for array in (*indices, *numbers))], np.uintp)
    _sweeps()(addresses.ctypes.data, 0, 0)
    return numbers[-2], numbers[-1]
