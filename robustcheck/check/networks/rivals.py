"""How much dearer a pair's second-best route is than its best, without listing routes.

A rival of the best route joins it for the last time at some node v. The least extra cost of any rival is
therefore the least, over the route's nodes v, of the cheapest other way into v.
See theorems/wardrop_enclosure.md, section 3.
"""

from collections.abc import Sequence
from heapq import heappop, heappush
from math import inf
from typing import NamedTuple

from robustcheck.check.networks.flows import Enclosure
from robustcheck.formulas.work import Work
from robustcheck.models.networks.graph import Graph, Tree

Lead = int | float  # The only float is infinity, where there is no rival.


class Choice(NamedTuple):
    """Bounds at the equilibrium on a pair's least route cost, and on the second least minus that."""

    least_cost: int
    most_cost: int
    least_gap: Lead
    most_gap: Lead


def choices(enclosure: Enclosure) -> list[Choice]:
    """The choice of each pair, given bounds on each link's equilibrium cost."""
    network, work, found = enclosure.network, Work("finding the second-best routes"), {}
    for origin, places in network.origins.items():
        ends = network.destinations(origin)
        low, high = enclosure.trees(origin)
        least = most = Rivals(network.graph, low, enclosure.lower, work).leads(ends, enclosure.widths)
        if high is not low:
            most = Rivals(network.graph, high, enclosure.upper, work).leads(ends)
        for place, end in zip(places, ends, strict=True):
            most_gap = most[end] + high.cost[end] - low.cost[end] if most[end] < inf else inf
            found[place] = Choice(low.cost[end], high.cost[end], max(least[end], 0), most_gap)
    return [found[place] for place in range(len(network.pairs))]


class Rivals:
    """The routes that compete with those of `tree`, which are cheapest at `costs`."""

    def __init__(self, graph: Graph, tree: Tree, costs: Sequence[int], work: Work) -> None:
        self._graph, self._tree, self._costs, self._work = graph, tree, costs, work
        self._order = {node: place for place, node in enumerate(tree.last)}  # rises along each route

    def leads(self, ends: Sequence[int], widths: Sequence[int] = (), most: Lead = inf) -> dict[int, Lead]:
        """Per end, a lead of its route in the tree over all others, even if its links cost `widths` more.

        Without widths it is the exact lead. None is given as more than `most`.
        """
        tails, entering, last = self._graph.tails, self._graph.entering, self._tree.last
        origin = next(iter(last))
        lead, width = {origin: most}, {origin: 0}
        for node in ends:
            trail = []
            while node not in lead:
                trail.append(node)
                node = tails[last[node]]
            for after in reversed(trail):
                width[after] = width[node] + widths[last[after]] if widths else 0
                lead[after] = lead[node]
                if len(entering[after]) > 1:
                    lead[after] = self._detour(after, -width[after], lead[node])
                node = after
        return lead

    def _detour(self, goal: int, start: int, most: Lead) -> Lead:
        """`start` plus the least extra cost of a route to `goal` that ends with another link than the tree's;
        or `most`, if that is less.

        Searches backwards, never through `goal`, for a node whose own best route avoids `goal`.
        """
        graph, costs, order, (cost, last) = self._graph, self._costs, self._order, self._tree
        queue, done, steps = [(start, goal)], set(), 0
        while queue and queue[0][0] < most:
            extra, node = heappop(queue)
            if node in done:
                continue
            done.add(node)
            steps += len(graph.entering[node])
            for link, tail in graph.entering[node]:
                if tail in done or link == last[goal] or tail not in cost:
                    continue
                further = extra + cost[tail] + costs[link] - cost[node]
                if further < most and (tail not in graph.zones or last[tail] < 0):
                    # Go back along the tail's best route. Those of the `done` nodes all pass through `goal`.
                    above = tail
                    while order[above] > order[goal] and above not in done:
                        above, steps = graph.tails[last[above]], steps + 1
                    if above in done:
                        heappush(queue, (further, tail))
                    else:
                        most = further
        self._work.spend(steps)
        return most
