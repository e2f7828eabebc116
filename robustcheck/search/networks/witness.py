"""Writes a flow, and the bounds that its gap implies, in the form that the checker reads."""

from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from math import floor, log10
from typing import Any

import numpy as np
from flint import fmpq

from robustcheck.check.networks.flows import Bounds, Flow
from robustcheck.models.networks.graph import Graph
from robustcheck.models.networks.network import Network
from robustcheck.search.networks.costs import LinkCosts
from robustcheck.search.networks.exact import Routing

DIGITS = 26  # kept below a typical flow or cost
SHOWN_DIGITS = 14  # of a bound on a cost that varies


def decimal_scale(typical: float) -> int:
    return 10 ** max(0, DIGITS - floor(log10(max(typical, 1e-300))))


def loadings(network: Network, routing: Routing, scale: int) -> list[list[Any]]:
    """Each origin's flow on links, as the checker's steps."""
    carried: dict[int, dict[int, int]] = {origin: {} for origin in network.origins}
    for (pair, route), flow in routing.items():
        own, amount = carried[network.pairs[pair].origin], int(flow * scale)
        for link in route:
            own[link] = own.get(link, 0) + amount
    return [_steps(network.graph, own) for own in carried.values()]


def _steps(graph: Graph, carried: dict[int, int]) -> list[Any]:
    """From the far ends inwards, so that only the minor links into a node need their amounts."""
    onward, arriving = dict[int, int](), dict[int, list[int]]()
    for link in sorted(carried, key=lambda link: (carried[link], link)):
        onward[graph.tails[link]] = onward.get(graph.tails[link], 0) + 1
        arriving.setdefault(graph.heads[link], []).append(link)
    steps: list[Any] = []
    ready = [node for node in arriving if node not in onward]
    while ready:
        links = arriving.pop(ready.pop(), [])
        steps += [[link, str(carried[link])] for link in links[:-1]] + links[-1:]
        for link in links:
            onward[graph.tails[link]] -= 1
            if not onward[graph.tails[link]]:
                ready.append(graph.tails[link])
    return _steps(graph, _without_cycles(graph, carried)) if arriving else steps


def _without_cycles(graph: Graph, carried: dict[int, int]) -> dict[int, int]:
    """Two routes may cross free links in opposite directions. What then goes round in a circle is dropped."""
    while True:
        between = {(graph.tails[link], graph.heads[link]): link for link in carried}
        order: TopologicalSorter[int] = TopologicalSorter()
        for tail, head in between:
            order.add(head, tail)
        try:
            order.prepare()
        except CycleError as error:
            cycle = {between[ends] for ends in pairwise(error.args[1])}
            least = min(carried[link] for link in cycle)
            carried = {k: rest for k, amount in carried.items() if (rest := amount - least * (k in cycle))}
        else:
            return carried


def link_bounds(flow: Flow, gap: int, costs: LinkCosts) -> list[Bounds]:
    """For each link, about the narrowest bounds that the checker accepts."""
    flows = np.array([amount / flow.flow_scale for amount in flow.links])
    budget, total = gap / (flow.flow_scale * flow.cost_scale), flow.total / flow.flow_scale
    radii = [_radii(costs, flows, side, budget, total).tolist() for side in (-1, 1)]
    found = []
    for link, (down, up) in enumerate(zip(*radii, strict=True)):
        least_flow, least = _limit(flow, link, down, False, gap)
        most_flow, most = _limit(flow, link, up, True, gap)
        unit = 1 if least == most else 10 ** (DIGITS - SHOWN_DIGITS)
        # A spare unit lets the bounds stand if a later release encloses a function a little differently.
        low = max(0, int((least / unit).floor()) - (least != most)) * unit
        found.append(Bounds(least_flow, most_flow, low, (int((most / unit).ceil()) + (least != most)) * unit))
    return found


def _radii(costs: LinkCosts, flows: np.ndarray, side: int, budget: float, total: float) -> np.ndarray:
    """By bisection of its logarithm, the distance r at which r·|c(f ± r) − c(f)| passes the budget."""
    here, high = costs(flows), np.full(len(flows), total)
    low = high * 1e-20
    for _ in range(12):
        middle = np.sqrt(low * high)
        enough = middle * side * (costs(np.clip(flows + side * middle, 0, total)) - here) > budget
        low, high = np.where(enough, low, middle), np.where(enough, middle, high)
    return high * 1.02


def _limit(flow: Flow, link: int, radius: float, upper: bool, gap: int) -> tuple[int, fmpq]:
    """Widen the radius until the checker agrees; it does at the latest when no flow is left outside."""
    above, below = radius.as_integer_ratio()
    reach, own = above * flow.flow_scale // below + 1, flow.links[link]
    while True:
        amount = min(own + reach, flow.total) if upper else max(own - reach, 0)
        if (cost := flow.limit(link, amount, upper, gap)) is not None:
            return amount, cost
        reach *= 4
