"""Proves that routes cost exactly the same at an equilibrium that is only known approximately.

Every equilibrium differs from the known flow f by the cycles of `cycles.py`. Suppose that some cycles within
a group, the swaps, span the group as far as costs can tell, and the flow bounds show that the shifts which
turn f into the equilibrium fit within f's own flows. Then there is an equilibrium that uses both sides of
each swap, so every cycle of the group costs exactly zero. See theorems/wardrop_enclosure.md, section 4.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

from flint import fmpq, fmpq_mat

from robustcheck.check.certificate import require
from robustcheck.check.networks.cycles import Cycle, Cycles, Group
from robustcheck.check.networks.flows import Enclosure, index
from robustcheck.check.networks.rivals import Rivals
from robustcheck.formulas.expression import ZERO
from robustcheck.formulas.work import Work
from robustcheck.models.networks.graph import Graph, Tree
from robustcheck.models.networks.network import Network

Swap = tuple[int, Cycle]  # with the origin whose flow it shifts

MAX_SWAPS = 1200  # in one group
MAX_ENTRIES = 20_000_000  # of one group's matrix of cycles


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
        require(link in cycles.group, f"link {link} is on no cycle that may be tied")
        read = [
            (origins[index(origin, len(origins))], (frozenset(links(forward)), frozenset(links(backward))))
            for origin, forward, backward in swaps
        ]
        require_tied(cycles, cycles.group[link], read, links(pivots))
        proved |= cycles.group[link].links
    return _with_two_routes(cycles, proved)


def require_tied(cycles: Cycles, group: Group, swaps: Sequence[Swap], pivots: Sequence[int]) -> None:
    """Prove that every cycle of the group costs zero, by conditions 1 to 3. `pivots` are links, one per swap."""
    network, size = cycles.network, len(swaps)
    varying, basis = varying_links(network, group), [cycle for _, cycle in swaps]
    entries = max(len(group.cycles), size) * len(varying)
    require(size == len(pivots) <= MAX_SWAPS, "a tie needs one pivot per swap, and not too many")
    require(entries <= MAX_ENTRIES, "a group of ties is too large")
    require(set(pivots) <= set(varying), "a pivot is outside its group, or has a constant cost")
    for forward, backward in basis:
        require(forward | backward <= group.links and not forward & backward, "a swap leaves its group")
        require(_is_cycle(network.graph, forward, backward), "a swap does not conserve flow")

    square = _signs(basis, pivots, size)
    require(determinant := square.det(), "the pivots do not tell the swaps apart")
    cycles.work.spend(entries * (4 + determinant.height_bits() // 4))
    inverse = square.inv()

    spanned = _signs(group.cycles, pivots, size) * (inverse * _image(network, basis, varying))
    require(spanned == _image(network, group.cycles, varying), "the swaps do not span their group's cycles")

    flow, bounds = cycles.enclosure.flow, cycles.enclosure.bounds
    errors = [max(bounds[k].most_flow - flow.links[k], flow.links[k] - bounds[k].least_flow) for k in pivots]
    needed: dict[tuple[int, int], fmpq] = {}
    for (origin, (forward, backward)), column in zip(swaps, inverse.transpose().tolist(), strict=True):
        shift = sum((abs(entry) * error for entry, error in zip(column, errors, strict=True) if entry), ZERO)
        for used in forward | backward:
            needed[origin, used] = needed.get((origin, used), ZERO) + shift
    fits = all(shift < flow.by_origin[origin].get(used, 0) for (origin, used), shift in needed.items())
    require(fits, "a swap has too little flow to absorb the error")


def varying_links(network: Network, group: Group) -> list[int]:
    """Those whose cost is not a rational constant."""
    return sorted(link for link in group.links if not isinstance(network.costs[link], fmpq))


def _is_cycle(graph: Graph, forward: Collection[int], backward: Collection[int]) -> bool:
    arriving = Counter([graph.heads[k] for k in forward] + [graph.tails[k] for k in backward])
    return arriving == Counter([graph.tails[k] for k in forward] + [graph.heads[k] for k in backward])


def _signs(cycles: Sequence[Cycle], links: Sequence[int], width: int) -> fmpq_mat:
    """One row per cycle, which begins with its sign on each of these links. A repeated link leaves zeros."""
    matrix, columns = fmpq_mat(len(cycles), width), {link: k for k, link in enumerate(links)}
    for row, cycle in enumerate(cycles):
        for sign, side in zip((1, -1), cycle, strict=True):
            for link in side:
                if link in columns:
                    matrix[row, columns[link]] = sign
    return matrix


def _image(network: Network, cycles: Sequence[Cycle], varying: Sequence[int]) -> fmpq_mat:
    """One row per cycle: its sign on each varying link, and last its signed sum of constant costs."""
    matrix = _signs(cycles, varying, len(varying) + 1)
    for row, cycle in enumerate(cycles):
        forward, backward = (
            sum((cost for link in side if isinstance(cost := network.costs[link], fmpq)), ZERO)
            for side in cycle
        )
        matrix[row, len(varying)] = forward - backward
    return matrix


def _with_two_routes(cycles: Cycles, proved: Collection[int]) -> set[int]:
    """The pairs with a second route on the tree and the `proved` candidates: a free one, if others cost 1."""
    network, work, found = cycles.network, Work("finding the tied routes"), set()
    for origin, places in network.origins.items():
        if closing := [link for link in cycles.closing[origin] if link in proved]:
            last, prices = cycles.enclosure.trees(origin)[0].last, [1] * len(network.costs)
            for link in (*closing, *list(last.values())[1:]):
                prices[link] = 0
            ends, free = network.destinations(origin), Tree(dict.fromkeys(last, 0), last)
            lead = Rivals(network.graph, free, prices, work).leads(ends, most=1)
            found |= {place for place, end in zip(places, ends, strict=True) if not lead[end]}
    return found
