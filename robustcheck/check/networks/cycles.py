"""The cycles by which an equilibrium can differ from the known flow, in groups that share no link.

For each origin, both flows lie on candidates: the links of the tree at the lower costs, those that the known
flow uses, and those that may be on a cheapest route. So they differ by a combination of the cycles that
the candidates outside the tree close with it. See theorems/wardrop_enclosure.md, section 4.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from robustcheck.check.certificate import require
from robustcheck.check.networks.flows import Enclosure
from robustcheck.formulas.work import Work

Cycle = tuple[frozenset[int], frozenset[int]]  # the links taken forwards, and those taken backwards

MAX_LENGTH = 5_000_000  # of all different cycles together


@dataclass(eq=False)
class Group:
    links: set[int]
    cycles: list[Cycle]


class Cycles:
    """`closing` holds each origin's candidates outside its tree, and `group` that of each link on a cycle."""

    def __init__(self, enclosure: Enclosure) -> None:
        self.enclosure, self.network, self.work = enclosure, enclosure.network, Work("proving the ties")
        self.closing = dict[int, list[int]]()
        distinct, length = dict[Cycle, None](), 0
        for origin in self.network.origins:
            self.closing[origin] = self._closing(origin)
            for cycle in self.closed_by(origin, self.closing[origin]):
                if cycle not in distinct:
                    distinct[cycle], length = None, length + sum(map(len, cycle))
                    require(length <= MAX_LENGTH, "too many cycles may be tied")
        self.group = _groups(distinct)

    def _closing(self, origin: int) -> list[int]:
        enclosure, graph = self.enclosure, self.network.graph
        low, high = enclosure.trees(origin)
        candidates = {link for link, amount in enclosure.flow.by_origin[origin].items() if amount}
        pending = self.network.destinations(origin)
        seen = {origin, *pending}
        while pending:
            for link, tail in graph.entering[head := pending.pop()]:
                is_open = tail == origin or (tail in low.cost and tail not in graph.zones)
                if is_open and low.cost[tail] + enclosure.lower[link] <= high.cost[head]:
                    candidates.add(link)
                    if tail not in seen:
                        seen.add(tail)
                        pending.append(tail)
        return sorted(candidates.difference(low.last.values()))

    def closed_by(self, origin: int, links: Iterable[int]) -> Iterable[Cycle]:
        """The cycle that each of these links closes with the origin's tree."""
        graph, tree = self.network.graph, self.enclosure.trees(origin)[0]
        for link in links:
            there = frozenset((*graph.route(tree, graph.tails[link]), link))
            back = frozenset(graph.route(tree, graph.heads[link]))
            self.work.spend(len(there) + len(back))
            yield there - back, back - there


def _groups(cycles: Iterable[Cycle]) -> dict[int, Group]:
    group: dict[int, Group] = {}
    for cycle in cycles:
        links = cycle[0] | cycle[1]
        parts = {group[link] for link in links if link in group}
        parts.add(Group({link for link in links if link not in group}, [cycle]))
        largest = max(parts, key=lambda part: len(part.links) + len(part.cycles))
        for part in parts - {largest}:
            largest.links |= part.links
            largest.cycles += part.cycles
            group.update(dict.fromkeys(part.links, largest))
        group.update(dict.fromkeys(links, largest))
    return group
