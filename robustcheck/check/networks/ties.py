"""Proves that routes cost exactly the same at an equilibrium that is only known approximately.

Every equilibrium differs from the known flow f by cycles of links that may be on cheapest routes. Cycles
that share links form a group. Suppose some of them, the swaps, span the group as far as costs can tell,
and the flow bounds show that the shifts which turn f into the equilibrium fit within f's own flows. Then
there is an equilibrium that uses both sides of each swap, so every cycle of the group costs exactly zero.
See theorems/wardrop_enclosure.md.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from flint import fmpq, fmpq_mat

from robustcheck.check.certificate import require
from robustcheck.check.networks.flows import Enclosure, index
from robustcheck.check.networks.rivals import leads
from robustcheck.formulas.expression import ZERO
from robustcheck.models.networks.graph import Graph, Tree

Cycle = tuple[frozenset[int], frozenset[int]]  # the links taken forwards, and those taken backwards
Swap = tuple[int, Cycle]  # with the origin whose flow it shifts

MAX_SWAPS = 1200  # in one group
MAX_ENTRIES = 20_000_000  # of one group's matrix of cycles
MAX_LENGTH = 5_000_000  # of all different cycles together


class Cycles:
    """Per origin, the cycle that each candidate link closes with the tree at the lower costs; and groups."""

    def __init__(self, enclosure: Enclosure) -> None:
        self.enclosure, self.network = enclosure, enclosure.flow.network
        self.closing: dict[int, list[int]] = {}  # per origin, the candidates outside its tree
        distinct, length = dict[Cycle, None](), 0
        for origin in self.network.origins:
            low, high = enclosure.trees(origin)
            self.closing[origin] = self._closing(origin, low, high)
            for link in self.closing[origin]:
                if (cycle := closed_by(self.network.graph, low, link)) not in distinct:
                    distinct[cycle], length = None, length + sum(map(len, cycle))
                    require(length <= MAX_LENGTH, "too many cycles may be tied")
        self.group: dict[int, set[int]] = {}  # each link on a cycle, to all the links of its group
        for forward, backward in distinct:
            parts = [self.group.setdefault(link, {link}) for link in forward | backward]
            largest = max(parts, key=len)
            for part in parts:
                if part is not largest and not part <= largest:
                    largest |= part
                    self.group.update(dict.fromkeys(part, largest))
        self._members: dict[int, list[Cycle]] = {}
        for cycle in distinct:
            self._members.setdefault(id(self.group[min(cycle[0])]), []).append(cycle)

    def _closing(self, origin: int, low: Tree, high: Tree) -> list[int]:
        """Candidates: the links that f uses, and those that may be on a cheapest route to a destination."""
        enclosure, graph = self.enclosure, self.network.graph
        candidates = {link for link, amount in enclosure.flow.by_origin[origin].items() if amount}
        pending = [self.network.pairs[place].destination for place in self.network.origins[origin]]
        seen = {origin, *pending}
        while pending:
            for link, tail in graph.entering[head := pending.pop()]:
                is_open = tail == origin or (tail in low.cost and tail not in graph.zones)
                if is_open and low.cost[tail] + enclosure.lower[link] <= high.cost[head]:
                    candidates.add(link)
                    if tail not in seen:
                        seen.add(tail)
                        pending.append(tail)
        return [link for link in sorted(candidates) if low.last[graph.heads[link]] != link]

    def image(self, cycles: Sequence[Cycle], varying: Sequence[int]) -> fmpq_mat:
        """One row per cycle: its sign on each of these links, and last its signed sum of constant costs."""
        columns, costs = {link: k for k, link in enumerate(varying)}, self.network.costs
        matrix = fmpq_mat(len(cycles), len(varying) + 1)
        for row, cycle in enumerate(cycles):
            constant = ZERO
            for sign, links in zip((1, -1), cycle, strict=True):
                for link in links:
                    if link in columns:
                        matrix[row, columns[link]] = sign
                    elif isinstance(cost := costs[link], fmpq):
                        constant += sign * cost
            matrix[row, len(varying)] = constant
        return matrix

    def varying(self, group: Iterable[int]) -> list[int]:
        return sorted(link for link in group if not isinstance(self.network.costs[link], fmpq))

    def require_tied(self, link: int, swaps: Sequence[Swap], pivots: Sequence[int]) -> None:
        """Prove that every cycle in the group of `link` costs zero. `pivots` are links, one per swap."""
        require(link in self.group, f"link {link} is on no cycle that may be tied")
        group, flow = self.group[link], self.enclosure.flow
        cycles, varying = self._members[id(group)], self.varying(group)
        require(len(swaps) == len(pivots) <= MAX_SWAPS, "a tie needs one pivot per swap, and not too many")
        require(max(len(cycles), len(swaps)) * len(varying) <= MAX_ENTRIES, "a group of ties is too large")
        require(set(pivots) <= set(varying), "a pivot is outside its group, or has a constant cost")
        for _, (forward, backward) in swaps:
            require(forward | backward <= group and not forward & backward, "a swap leaves its group")
            require(_is_cycle(self.network.graph, forward, backward), "a swap does not conserve flow")
        basis, size = [cycle for _, cycle in swaps], len(swaps)
        square = _first_columns(self.image(basis, pivots), size)
        require(len(set(pivots)) == size == square.rank(), "the pivots do not tell the swaps apart")
        inverse = square.inv()
        reduced = inverse * self.image(basis, varying)
        spanned = _first_columns(self.image(cycles, pivots), size) * reduced == self.image(cycles, varying)
        require(spanned, "the swaps do not span their group's cycles")
        bounds = [(self.enclosure.bounds[pivot], flow.links[pivot]) for pivot in pivots]
        errors = [max(ends.most_flow - own, own - ends.least_flow) for ends, own in bounds]
        needed: dict[tuple[int, int], fmpq] = {}
        for (origin, (forward, backward)), column in zip(swaps, inverse.transpose().tolist(), strict=True):
            shift = sum(
                (abs(entry) * error for entry, error in zip(column, errors, strict=True) if entry), ZERO
            )
            for used in forward | backward:
                needed[origin, used] = needed.get((origin, used), ZERO) + shift
        fits = all(shift < flow.by_origin[origin].get(used, 0) for (origin, used), shift in needed.items())
        require(fits, "a swap has too little flow to absorb the error")

    def tied_pairs(self, proved: Collection[int]) -> set[int]:
        """The pairs with two routes that differ only by cycles through the `proved` links."""
        graph, found, nothing = self.network.graph, set(), [0] * len(self.network.costs)
        for origin, places in self.network.origins.items():
            if closing := [link for link in self.closing[origin] if link in proved]:
                last, prices = self.enclosure.trees(origin)[0].last, [1] * len(nothing)
                for link in (*closing, *list(last.values())[1:]):
                    prices[link] = 0
                ends = [self.network.pairs[place].destination for place in places]
                lead = leads(graph, Tree(dict.fromkeys(last, 0), last), prices, nothing, ends)
                found |= {place for place, end in zip(places, ends, strict=True) if not lead[end]}
        return found


def closed_by(graph: Graph, tree: Tree, link: int) -> Cycle:
    """The cycle that a link outside the tree closes with it."""
    there, back = {*graph.route(tree, graph.tails[link]), link}, set(graph.route(tree, graph.heads[link]))
    return frozenset(there - back), frozenset(back - there)


def _is_cycle(graph: Graph, forward: Collection[int], backward: Collection[int]) -> bool:
    arriving = Counter([graph.heads[k] for k in forward] + [graph.tails[k] for k in backward])
    return arriving == Counter([graph.tails[k] for k in forward] + [graph.heads[k] for k in backward])


def _first_columns(matrix: fmpq_mat, count: int) -> fmpq_mat:
    return fmpq_mat(matrix.nrows(), count, [entry for row in matrix.tolist() for entry in row[:count]])


def tied_pairs(enclosure: Enclosure, stated: Any) -> set[int]:
    """The places of the pairs that the witness's `ties` prove to have two cheapest routes."""
    require(isinstance(stated, list), "the ties are not a list")
    if not stated:
        return set()
    cycles, proved = Cycles(enclosure), set[int]()
    origins, count = list(cycles.network.origins), len(enclosure.bounds)

    def links(values: Any) -> list[int]:
        return [index(value, count) for value in values]

    for link, pivots, swaps in stated:
        require(index(link, count) not in proved, "a group of ties is given twice")
        read = [
            (origins[index(origin, len(origins))], (frozenset(links(forward)), frozenset(links(backward))))
            for origin, forward, backward in swaps
        ]
        cycles.require_tied(link, read, links(pivots))
        proved |= cycles.group[link]
    return cycles.tied_pairs(proved)
