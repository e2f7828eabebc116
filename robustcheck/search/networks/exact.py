"""Rational route flows from floating-point ones, which may be an equilibrium with no error at all."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import pairwise

from flint import fmpq, fmpq_mat

from robustcheck.formulas.derivative import derivative
from robustcheck.formulas.expression import ONE, ZERO, Expr, walk
from robustcheck.formulas.matrices import nullspace
from robustcheck.formulas.rationals import nearest_fraction, to_rational
from robustcheck.formulas.reals import dot
from robustcheck.models.networks.costs import FLOW, cost_at
from robustcheck.models.networks.network import Network
from robustcheck.search.networks.shortest import entries
from robustcheck.search.networks.solver import Assignment

Path = tuple[int, tuple[int, ...]]  # a pair's place, and the sorted links of one of its routes
Routing = dict[Path, fmpq]
Swap = tuple[Path, Path]  # flow goes to the first from the second

MAX_SWAPS = 300  # different ways to shift flow, in one exact linear system
MAX_GUESSED = 500  # routes whose flows are guessed as simple fractions
PIVOTS = 12


def rounded_routing(
    network: Network, assignment: Assignment, scale: int, shifts: Mapping[int, float] | None = None
) -> Routing:
    """Multiples of 1/scale that meet each demand exactly. `shifts` are added to minor routes."""

    def read(route: int) -> fmpq:
        parts = assignment.flows[route], shifts[route] if shifts else 0.0
        return fmpq((sum(map(to_rational, parts), ZERO) * scale).floor(), scale)

    return _completed(network, assignment, read)


def _completed(network: Network, assignment: Assignment, read: Callable[[int], fmpq]) -> Routing:
    """Minor routes get the flow that `read` gives, and each pair's busiest route the rest."""
    _, minor, major = assignment.swaps()
    pairs, starts, links = (part.tolist() for part in (assignment.pairs, *entries(assignment.routes)[:2]))
    flows = [network.pairs[pair].demand for pair in pairs]
    for small, large in zip(minor.tolist(), major.tolist(), strict=True):
        flows[small] = min(read(small), flows[large])
        flows[large] -= flows[small]
    routing: Routing = {}
    for pair, (start, stop), flow in zip(pairs, pairwise(starts), flows, strict=True):
        if flow:
            path = pair, tuple(sorted(links[start:stop]))
            routing[path] = routing.get(path, ZERO) + flow
    return routing


def _simple(assignment: Assignment, most: int, route: int) -> fmpq:
    return nearest_fraction(assignment.flows[route], most)


def _link_flows(network: Network, routing: Routing) -> list[fmpq]:
    totals = [ZERO] * len(network.costs)
    for (_, links), flow in routing.items():
        for link in links:
            totals[link] += flow
    return totals


def link_costs(network: Network, routing: Routing) -> list[fmpq]:
    """Lower bounds on the links' costs."""
    return [
        cost_at(c, flow).low for c, flow in zip(network.costs, _link_flows(network, routing), strict=True)
    ]


def _price(path: Path, costs: list[fmpq]) -> fmpq:
    return sum(map(costs.__getitem__, path[1]), ZERO)


def _is_level(routing: Routing, costs: list[fmpq]) -> bool:
    paid: dict[int, fmpq] = {}
    return all(paid.setdefault(path[0], price := _price(path, costs)) == price for path in routing)


def _is_piecewise_affine(cost: Expr) -> bool:
    return all(node.op in ("var", "add", "abs", "max", "min") for node in walk([cost]))


def candidates(network: Network, assignment: Assignment, scale: int) -> Iterator[Routing]:
    """Routings at which each pair's used routes cost exactly the same."""
    if len(assignment.flows) <= MAX_GUESSED:
        for most in (60, 10**3, 10**6):
            routing = _completed(network, assignment, partial(_simple, assignment, most))
            if _is_level(routing, link_costs(network, routing)):
                yield routing
    if all(map(_is_piecewise_affine, network.costs)):
        yield from _pivoted(network, rounded_routing(network, assignment, scale))


def _pivoted(network: Network, routing: Routing) -> Iterator[Routing]:
    """An active-set method: level the routes in use, drop those that run dry, and add a cheaper one."""
    for _ in range(PIVOTS):
        costs = link_costs(network, routing)
        if _is_level(routing, costs):
            if (cheaper := _cheaper(network, routing, costs)) is None:
                yield routing
                return
            routing[cheaper] = ZERO
        if len(swaps := _swaps(routing)) > MAX_SWAPS:
            return
        amounts, limits = _newton_step(network, routing, costs, swaps)
        change = dict.fromkeys(routing, ZERO)
        for (gaining, losing), amount in zip(swaps, amounts, strict=True):
            change[gaining] += amount
            change[losing] -= amount
        length = min([routing[path] / -step for path, step in change.items() if step < 0] + limits)
        routing = {path: flow for path, step in change.items() if (flow := routing[path] + length * step)}


def _cheaper(network: Network, routing: Routing, costs: list[fmpq]) -> Path | None:
    paid = {path[0]: _price(path, costs) for path in routing}
    for origin, places in network.origins.items():
        tree = network.graph.tree(origin, costs)
        for place in places:
            if tree.cost[end := network.pairs[place].destination] < paid[place]:
                return place, tuple(sorted(network.graph.route(tree, end)))
    return None


def _swaps(routing: Routing) -> list[Swap]:
    """Each different way to move flow off a pair's busiest route, the best supplied first."""
    busiest: dict[int, Path] = {}
    found: dict[tuple[frozenset[int], frozenset[int]], Swap] = {}
    for path in sorted(routing, key=routing.__getitem__, reverse=True):
        if (major := busiest.setdefault(path[0], path)) is not path:
            own, other = frozenset(path[1]), frozenset(major[1])
            found.setdefault((own - other, other - own), (path, major))
    return list(found.values())


def _newton_step(
    network: Network, routing: Routing, costs: list[fmpq], swaps: list[Swap]
) -> tuple[list[fmpq], list[fmpq]]:
    """The amounts that level the routes along the costs' present pieces, and [1]; or, where no amounts do,
    a direction in which the potential falls without end, and [].
    """
    totals, size = _link_flows(network, routing), len(swaps)
    links = sorted(set().union(*({*gaining[1]} ^ {*losing[1]} for gaining, losing in swaps)))
    signs = fmpq_mat([[(k in gaining[1]) - (k in losing[1]) for k in links] for gaining, losing in swaps])
    slopes = [cost_at(derivative(network.costs[link], FLOW), totals[link]).high for link in links]
    columns = zip(links, slopes, signs.transpose().tolist(), strict=True)
    system = (signs * fmpq_mat([[*(slope * s for s in own), costs[k]] for k, slope, own in columns])).tolist()
    if (solutions := nullspace(system, size + 1)) and solutions[-1][-1]:
        return solutions[-1][:-1], [ONE]
    flat = nullspace([row[:-1] for row in system], size)
    rate, direction = next((r, z) for z in flat if (r := dot(z, (row[-1] for row in system))))
    return [-entry / rate for entry in direction], []  # type: ignore[misc]
