"""How much dearer a pair's second-best route is than its best, without listing routes.

A rival of the best route joins it for the last time at some node v. The least extra cost of any rival is
therefore the least, over the route's nodes v, of the cheapest other way into v.
"""

from collections.abc import Sequence
from heapq import heappop, heappush
from math import inf
from typing import NamedTuple

from robustcheck.check.networks.flows import Enclosure
from robustcheck.models.networks.graph import Graph, Tree


class Choice(NamedTuple):
    """Bounds at the equilibrium on a pair's least route cost, and on the second least minus that."""

    least_cost: int
    most_cost: int
    least_gap: int | float  # the only float is infinity, for a pair with one route
    most_gap: int | float


def choices(enclosure: Enclosure) -> list[Choice]:
    """The choice of each pair, given bounds on each link's equilibrium cost."""
    network, found = enclosure.flow.network, {}
    graph, nothing = network.graph, [0] * len(enclosure.widths)
    for origin, places in network.origins.items():
        ends = [network.pairs[place].destination for place in places]
        low, high = enclosure.trees(origin)
        least = most = leads(graph, low, enclosure.lower, enclosure.widths, ends)
        if high is not low:
            most = leads(graph, high, enclosure.upper, nothing, ends)
        for place, end in zip(places, ends, strict=True):
            spread = high.cost[end] - low.cost[end]
            found[place] = Choice(
                low.cost[end],
                high.cost[end],
                max(least[end], 0),
                most[end] + spread if most[end] < inf else inf,
            )
    return [found[place] for place in range(len(network.pairs))]


def leads(
    graph: Graph, tree: Tree, costs: Sequence[int], widths: Sequence[int], ends: Sequence[int]
) -> dict[int, int | float]:
    """Per end, a lead of its route in the tree over all others, even if that route costs `widths` more."""
    origin, spans = next(iter(tree.last)), _spans(graph, tree)
    lead: dict[int, int | float] = {origin: inf}
    width = {origin: 0}
    for node in ends:
        trail = []
        while node not in lead:
            trail.append(node)
            node = graph.tails[tree.last[node]]
        for after in reversed(trail):
            width[after] = width[node] + widths[tree.last[after]]
            extra = _detour(graph, tree, costs, spans, after)
            lead[after] = lead[node] if extra is None else min(lead[node], extra - width[after])
            node = after
    return lead


def _spans(graph: Graph, tree: Tree) -> dict[int, range]:
    """Number the nodes so that each has the first of a range of numbers, and its descendants the rest."""
    origin, *others = tree.last
    size = dict.fromkeys(tree.last, 1)
    for node in reversed(others):
        size[graph.tails[tree.last[node]]] += size[node]
    spans, free = {origin: range(size[origin])}, {origin: 1}
    for node in others:
        parent = graph.tails[tree.last[node]]
        start = free[parent]
        free[parent], free[node], spans[node] = (
            start + size[node],
            start + 1,
            range(start, start + size[node]),
        )
    return spans


def _detour(graph: Graph, tree: Tree, costs: Sequence[int], spans: dict[int, range], goal: int) -> int | None:
    """The least extra cost of a route to `goal` that ends with another link than the tree's, if one exists.

    Searches backwards, never through `goal`, until it meets a node whose own best route avoids `goal`.
    """
    cost, below, own = tree.cost, spans[goal], tree.last[goal]
    queue, done = [(0, goal)], set()
    while queue:
        extra, node = heappop(queue)
        if spans[node].start not in below:
            return extra
        if node not in done:
            done.add(node)
            for link, tail in graph.entering[node]:
                if link != own and tail in cost and (tail not in graph.zones or tree.last[tail] < 0):
                    heappush(queue, (extra + cost[tail] + costs[link] - cost[node], tail))
    return None
