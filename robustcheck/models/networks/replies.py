"""Best-response dynamics in atomic routing, which propose pure equilibria. They prove nothing."""

from collections.abc import Iterator, Sequence
from random import Random

from flint import fmpq

from robustcheck.formulas.expression import ZERO, Expr
from robustcheck.formulas.work import Work
from robustcheck.models.networks.costs import in_units, prices
from robustcheck.models.networks.graph import Route

ROUNDS = 200  # With equal weights every move lowers Rosenthal's potential; unequal ones can cycle.


def settled_profiles(
    costs: Sequence[Expr], weights: Sequence[fmpq], routes: Sequence[Sequence[Route]], tries: int
) -> Iterator[tuple[int, ...]]:
    """Different choices of a route per player from which nobody moves, out of `tries` seeded starts."""
    work, (unit, whole) = Work("following best replies"), in_units(weights)
    price, size = prices(costs, unit, work), sum(len(route) for own in routes for route in own)
    seen, random = set(), Random(0)
    for attempt in range(tries):
        chosen = [int(random.random() * len(own)) if attempt else 0 for own in routes]
        loads = [0] * len(costs)
        for weight, own, k in zip(whole, routes, chosen, strict=True):
            _add(loads, own[k], weight)
        visited = set[tuple[int, ...]]()
        while (before := tuple(chosen)) not in visited and len(visited) < ROUNDS:
            visited.add(before)
            work.spend(4 * size)
            for player, (weight, own) in enumerate(zip(whole, routes, strict=True)):
                _add(loads, own[chosen[player]], -weight)
                joined = {link: price(link, loads[link] + weight).middle for link in set().union(*own)}
                paid = [sum(map(joined.__getitem__, route), ZERO) for route in own]
                if min(paid) < paid[chosen[player]]:
                    chosen[player] = paid.index(min(paid))
                _add(loads, own[chosen[player]], weight)
            if tuple(chosen) == before and before not in seen:
                seen.add(before)
                yield before


def _add(loads: list[int], route: Route, weight: int) -> None:
    for link in route:
        loads[link] += weight
