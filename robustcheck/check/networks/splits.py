"""Proves that some pair splits its demand, from the flow on one link.

If every pair had a single cheapest route, a link would carry the whole demand of the pairs that must use
it, plus the whole demands of some that may. An enclosure of its flow without such a sum refutes that.
See theorems/wardrop_enclosure.md, section 5.
"""

from collections.abc import Sequence
from math import gcd

from robustcheck.check.networks.flows import Enclosure

MAX_SPLITS = 16  # links in one witness
MAX_SUMS = 1 << 20  # listed for one link, in all; a long sum counts once per 1,024 bits


def splitting_pairs(enclosure: Enclosure, link: int) -> list[int] | None:
    """Pairs of which at least one has two cheapest routes, or None if this link does not show that."""
    certain, optional = _users(enclosure, link)
    bounds, demands = enclosure.bounds[link], [enclosure.flow.demands[place] for place in optional]
    possible = may_sum_to(demands, bounds.least_flow - certain, bounds.most_flow - certain)
    return None if possible else sorted(optional)


def _users(enclosure: Enclosure, link: int) -> tuple[int, list[int]]:
    """The demand whose every cheapest route takes the link, and the other pairs that could take it."""
    network, graph, lower = enclosure.network, enclosure.network.graph, enclosure.lower
    onward, tail = graph.tree(graph.heads[link], lower).cost, graph.tails[link]
    certain, optional = 0, []
    for origin, places in network.origins.items():
        least, most = (tree.cost for tree in enclosure.trees(origin))
        without = None
        for place in places if tail in least else ():
            end = network.pairs[place].destination
            if end in onward and least[tail] + lower[link] + onward[end] <= most[end]:
                without = without or graph.tree(origin, lower, {link}).cost
                if end in without and without[end] <= most[end]:
                    optional.append(place)
                else:
                    certain += enclosure.flow.demands[place]
    return certain, optional


def may_sum_to(amounts: Sequence[int], low: int, high: int) -> bool:
    """False only if no subset of `amounts` has a sum from `low` to `high`."""
    step = gcd(*amounts) or 1
    amounts, low, high = [amount // step for amount in amounts], -(-low // step), high // step
    if high < low:
        return False
    sums, listed, rest = {0}, 0, sum(amounts)
    length = 1 + rest.bit_length() // 1024
    for amount in sorted(amounts, reverse=True):
        rest -= amount
        sums = {new for old in sums for new in (old, old + amount) if low - rest <= new <= high}
        if (listed := listed + length * len(sums)) > MAX_SUMS:
            return True
    return any(low <= value <= high for value in sums)
