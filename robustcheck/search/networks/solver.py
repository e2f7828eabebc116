"""A Wardrop equilibrium in floating point, by Newton steps over routes that are generated as needed.

Each round gives every pair its currently cheapest route, drops unused ones, and shifts flow between each
pair's routes. Only routes that were cheapest at some time are ever held.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import log
from typing import Any

import numpy as np

from robustcheck.errors import InputError
from robustcheck.formulas.reals import to_float
from robustcheck.models.networks.network import Network
from robustcheck.search.networks.balance import balanced
from robustcheck.search.networks.costs import LinkCosts
from robustcheck.search.networks.shortest import shortest_routes

TARGET = 2e-15  # relative gap: about what doubles can tell
ENOUGH = 1e-13  # past this, stop as soon as a round brings little
ROUNDS = 1000
PATIENCE = 40  # rounds without progress
NEWTON_STEPS = 4  # per round
SWEEPS = 10  # per Newton step, at first


@dataclass
class Assignment:
    """Routes as the rows of a matrix over links, each with its pair and its flow."""

    routes: Any
    pairs: np.ndarray
    flows: np.ndarray

    def link_flows(self) -> np.ndarray:
        return self.flows @ self.routes

    def only(self, kept: np.ndarray) -> "Assignment":
        return Assignment(self.routes[kept], self.pairs[kept], self.flows[kept])

    def swaps(self) -> tuple[Any, np.ndarray, np.ndarray]:
        """Each minor route minus its pair's busiest route, as rows over links; and those two routes."""
        order = np.lexsort((-self.flows, self.pairs))
        leads = np.diff(self.pairs[order], prepend=-1) != 0
        minor = order[~leads]
        major = order[leads][self.pairs[minor]]
        return self.routes[minor] - self.routes[major], minor, major


def solve(network: Network, costs: LinkCosts, progress: Callable[[float], None] | None = None) -> Assignment:
    """The best assignment found. How good it is, the checker decides."""
    if not 1e-100 < to_float(network.total_demand) < 1e100:
        raise InputError("the total demand must lie between 1e-100 and 1e100; change the unit of flow")
    demands = np.array([int(pair.demand.p) / int(pair.demand.q) for pair in network.pairs])
    shortest, everyone = shortest_routes(network), np.arange(len(demands))
    shortest.update(costs(np.zeros(len(network.costs))))
    best = current = Assignment(shortest.extended(None, everyone), everyone, np.maximum(demands, 1e-300))
    least_excess = least = previous = np.inf
    stalled, sweeps, most_routes = 0, SWEEPS, 0
    for _ in range(ROUNDS):
        link_costs = costs(current.link_flows())
        cheapest, route_costs = shortest.update(link_costs), current.routes @ link_costs
        excess = current.flows @ np.abs(route_costs - cheapest[current.pairs])
        gap = excess / (current.flows @ route_costs) if excess else 0.0
        # Progress is judged by the excess: the relative gap stays near 1 while a steep cost comes down.
        growing = len(current.flows) > most_routes and least > ENOUGH
        stalled = 0 if excess < 0.7 * least_excess or growing else stalled + 1
        most_routes, least = max(most_routes, len(current.flows)), min(least, gap)
        if excess < least_excess:
            best, least_excess = current, excess
        if least <= TARGET or stalled >= (2 if least <= ENOUGH else PATIENCE):
            break
        if progress:
            progress(max(0.0, log(least) / log(TARGET)))
        held = np.full(len(demands), np.inf)
        np.minimum.at(held, current.pairs, route_costs)
        wanting = np.flatnonzero(cheapest < held * (1 - TARGET / 2))
        current = Assignment(
            shortest.extended(current.routes, wanting),
            np.concatenate([current.pairs, wanting]),
            np.concatenate([current.flows, np.zeros(len(wanting))]),
        )
        if gap > previous / 5 and gap < 1e-4:  # The routes have settled, and the sweeps are what is slow.
            sweeps = min(2 * sweeps, 64 * SWEEPS)
        previous = gap
        _shift(current, costs, sweeps, demands.sum())
        current = current.only(np.flatnonzero(current.flows > 0))
    return best


def _shift(assignment: Assignment, costs: LinkCosts, sweeps: int, total: float) -> None:
    """Newton steps on the routes at hand. Slopes are secants, so kinks and roots need no special care."""
    swaps, minor, major = assignment.swaps()
    flows = assignment.link_flows()
    change = np.zeros(len(flows))
    for _ in range(NEWTON_STEPS):
        here = costs(flows)
        reach = np.maximum(np.abs(change), 1e-7 * flows + 1e-12 * total)
        left, right = np.maximum(flows - reach / 2, 0), np.minimum(flows + reach / 2, total)
        slope = np.maximum(costs(right) - costs(left), 0) / np.maximum(right - left, 1e-300)
        shifted, moved = balanced(swaps, minor, major, slope, here, assignment.flows, sweeps)
        direction = moved @ swaps
        length = _step_length(costs, flows, direction, here @ direction)
        assignment.flows = (
            shifted if length == 1 else assignment.flows + length * (shifted - assignment.flows)
        )
        change = length * direction
        flows = flows + change


def _step_length(costs: LinkCosts, flows: np.ndarray, direction: np.ndarray, descent: float) -> float:
    """A step after which the potential's slope along `direction` is small beside its slope at the start."""
    low, high, length = 0.0, 1.0, 1.0
    for _ in range(60):
        there = costs(flows + length * direction)
        slope, noise = there @ direction, 1e-15 * (there @ np.abs(direction))
        if abs(slope) <= abs(descent) / 2 + noise or (slope < 0 and length == 1):
            return length
        low, high = (length, high) if slope < 0 else (low, length)
        length = (low + high) / 2
    return low
