"""Directed multigraphs with zones, and their cheapest routes in exact arithmetic.

Nodes and links are numbered from 0. A route repeats no node, and passes through no zone.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from heapq import heappop, heappush
from typing import Any, NamedTuple

from robustcheck.formulas.work import Work

Label = int | str
Route = tuple[int, ...]  # links, from the origin on


class Tree(NamedTuple):
    """Cheapest routes from one origin. Both tables list the nodes reached, each after its predecessor."""

    cost: dict[int, Any]
    last: dict[int, int]  # the link that ends the route; -1 at the origin


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    nodes: Sequence[Label]
    tails: Sequence[int]
    heads: Sequence[int]
    zones: frozenset[int] = frozenset()
    positions: Mapping[int, tuple[float, float]] = field(default_factory=dict)  # for pictures only

    @cached_property
    def leaving(self) -> list[list[tuple[int, int]]]:
        """Per node, each (link, head)."""
        return self._adjacent(self.tails, self.heads)

    @cached_property
    def entering(self) -> list[list[tuple[int, int]]]:
        """Per node, each (link, tail)."""
        return self._adjacent(self.heads, self.tails)

    def _adjacent(self, near: Sequence[int], far: Sequence[int]) -> list[list[tuple[int, int]]]:
        found: list[list[tuple[int, int]]] = [[] for _ in self.nodes]
        for link, (node, other) in enumerate(zip(near, far, strict=True)):
            found[node].append((link, other))
        return found

    def tree(self, origin: int, costs: Sequence[Any], closed: Collection[int] = ()) -> Tree:
        """Dijkstra's method for nonnegative link costs of any exact type, without the `closed` links."""
        cost: dict[int, Any] = {}
        last: dict[int, int] = {}
        leaving, zones, queue = self.leaving, self.zones, [(0, origin, -1)]
        while queue:
            so_far, node, link = heappop(queue)
            if node not in cost:
                cost[node], last[node] = so_far, link
                if node == origin or node not in zones:
                    for link, head in leaving[node]:
                        if head not in cost and link not in closed:
                            heappush(queue, (so_far + costs[link], head, link))
        return Tree(cost, last)

    def route(self, tree: Tree, destination: int) -> Route:
        links = []
        while (link := tree.last[destination]) >= 0:
            links.append(link)
            destination = self.tails[link]
        return tuple(reversed(links))

    def routes(
        self, origin: int, destination: int, costs: Sequence[Any], work: Work | None = None
    ) -> Iterator[Route]:
        """Every route, cheapest first, at a polynomial cost each (Lawler's form of Yen's method)."""
        queue: list[tuple[Any, Route, int, frozenset[int]]] = []

        def offer(start: Route, banned: frozenset[int]) -> None:
            """The cheapest route that begins with `start` and goes on by no banned link."""
            behind = {link for passed in start for link, _ in self.entering[self.tails[passed]]}
            tree = self.tree(self.heads[start[-1]] if start else origin, costs, banned | behind)
            if work:
                work.spend(len(behind) + 8 * len(tree.cost))
            if destination in tree.cost:
                route = start + self.route(tree, destination)
                heappush(queue, (sum(costs[link] for link in route), route, len(start), banned))

        offer((), frozenset())
        while queue:
            _, route, fixed, banned = heappop(queue)
            yield route
            for place in range(fixed, len(route)):
                offer(route[:place], (banned if place == fixed else frozenset()) | {route[place]})

    def least_route_count(self, origin: int, destination: int, costs: Sequence[Any]) -> int:
        """A quick lower bound: the number of routes whose nodes come in order of their cost from the origin."""
        count: dict[int, int] = {}
        for node in self.tree(origin, costs).cost:
            tails = (tail for _, tail in self.entering[node] if tail == origin or tail not in self.zones)
            count[node] = sum(count.get(tail, 0) for tail in tails) + (node == origin)
        return count.get(destination, 0)

    def link_name(self, link: int) -> str:
        return f"{self.nodes[self.tails[link]]} → {self.nodes[self.heads[link]]}"

    def route_name(self, route: Route) -> str:
        """The nodes passed. A link with a parallel twin shows its place in the file, as in "a →[2] b"."""
        text = str(self.nodes[self.tails[route[0]]])
        for link in route:
            twins = sum(head == self.heads[link] for _, head in self.leaving[self.tails[link]])
            text += f" →{f'[{link}]' if twins > 1 else ''} {self.nodes[self.heads[link]]}"
        return text
