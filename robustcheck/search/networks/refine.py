"""One Newton step beyond the precision of doubles.

An enclosure is as wide as the square root of the gap. The step is tiny, so floats can solve for it, as long
as the differences between route costs come from exact values.
"""

from collections.abc import Callable

import numpy as np

from robustcheck.formulas.rationals import to_rational
from robustcheck.models.networks.network import Network
from robustcheck.search.networks.costs import LinkCosts
from robustcheck.search.networks.exact import Routing, link_costs, rounded_routing
from robustcheck.search.networks.solver import Assignment

ITERATIONS, TOLERANCE = 3000, 1e-8


def refined_routing(network: Network, assignment: Assignment, costs: LinkCosts, scale: int) -> Routing:
    """The assignment in multiples of 1/scale, with its used routes levelled further if that succeeds."""
    routing, flows = rounded_routing(network, assignment, scale), assignment.link_flows()
    swaps, minor, _ = assignment.swaps()
    rough = costs(flows)
    if not len(minor) or not 1e-100 < rough.max() < 1e100:
        return routing
    unit = 2.0 ** (np.frexp(rough.max())[1] - 40)
    coarse = np.round(rough / unit) * unit  # Sums of these are exact in doubles.
    known = zip(link_costs(network, routing), coarse.tolist(), strict=True)
    excess = swaps @ coarse + swaps @ np.array([float(c - to_rational(part)) for c, part in known])
    slope = np.maximum(costs(flows * (1 + 1e-5)) - costs(flows * (1 - 1e-5)), 0) / np.maximum(
        2e-5 * flows, 1e-300
    )
    curvature, across = abs(swaps) @ slope, swaps.T
    movable = (curvature > 0) & (assignment.flows[minor] > 1e-7 * assignment.flows.mean())
    weight = np.divide(1, np.sqrt(curvature), out=np.zeros(len(minor)), where=movable)

    def response(step: np.ndarray) -> np.ndarray:
        return weight * (swaps @ (slope * (across @ (weight * step))))

    with np.errstate(all="ignore"):
        step = _solved(response, -weight * excess)
        helps = np.abs(response(step) + weight * excess).sum() < np.abs(weight * excess).sum() / 10
    if not helps or (np.abs(weight * step) > assignment.flows[minor]).any():
        return routing
    return rounded_routing(network, assignment, scale, dict(zip(minor.tolist(), weight * step, strict=True)))


def _solved(response: Callable[[np.ndarray], np.ndarray], goal: np.ndarray) -> np.ndarray:
    """Conjugate gradients, for a linear response that is symmetric and positive semidefinite."""
    found, rest, direction, error = np.zeros(len(goal)), goal, goal, goal @ goal
    enough = TOLERANCE**2 * error
    for _ in range(ITERATIONS):
        if not error > enough:
            break
        change = response(direction)
        length = error / (direction @ change)
        found, rest = found + length * direction, rest - length * change
        before, error = error, rest @ rest
        direction = rest + error / before * direction
    return found
