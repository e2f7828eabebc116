"""From a feasible flow to an enclosure of every Wardrop equilibrium.

Let f be feasible, with gap G = Σ c(f)·f − Σ demand × cheapest route, and let f* be an equilibrium. Then
Σ (c(f) − c(f*))·(f − f*) ≤ G over the links, and no term is negative, so each is at most G.
See theorems/wardrop_enclosure.md.

Flows and costs are whole numbers here: multiples of 1/flow_scale and 1/cost_scale.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from flint import fmpq

from robustcheck.check.certificate import require
from robustcheck.errors import InputError, InvalidCertificate, shorten
from robustcheck.formulas.expression import Expr
from robustcheck.formulas.intervals import Interval
from robustcheck.formulas.printing import describe
from robustcheck.formulas.work import Work
from robustcheck.models.networks.costs import cost_at
from robustcheck.models.networks.graph import Tree
from robustcheck.models.networks.network import Network

MAX_DIGITS = 2000
MAX_COST = fmpq(10) ** 300
KEPT_NODES = 2_000_000  # in remembered trees, which bounds their memory


def whole(text: Any) -> int:
    if not (isinstance(text, str) and len(text) <= MAX_DIGITS and text.isascii() and text.isdigit()):
        raise InvalidCertificate(f"expected a whole number in quotes, not {shorten(repr(text))}")
    return int(text)


def index(value: Any, count: int) -> int:
    if type(value) is not int or not 0 <= value < count:
        raise InvalidCertificate(f"there is no link or origin {shorten(repr(value))}")
    return value


@lru_cache(maxsize=1 << 15)  # The search has just asked for the same values.
def _scaled_cost(formula: Expr, amount: int, flow_scale: int, cost_scale: int) -> Interval:
    low, high = cost_at(formula, fmpq(amount, flow_scale))
    if high > MAX_COST:
        raise InputError(
            f"the cost {describe(formula)} exceeds the limit of 1e300 at flows that it may carry"
        )
    return Interval(low * cost_scale, high * cost_scale)


class Bounds(NamedTuple):
    """What one link carries and costs at any equilibrium."""

    least_flow: int
    most_flow: int
    least_cost: int
    most_cost: int


class Flow:
    """A flow that is proved feasible origin by origin, with a bound on its gap."""

    def __init__(self, network: Network, loadings: Any, flow_scale: int, cost_scale: int) -> None:
        require(flow_scale and cost_scale, "a scale is zero")
        require(isinstance(loadings, list), "the flows are not a list")
        require(len(loadings) == len(network.origins), "the witness needs one flow per origin")
        self.network, self.flow_scale, self.cost_scale = network, flow_scale, cost_scale
        demands = [pair.demand * flow_scale for pair in network.pairs]
        require(all(demand.q == 1 for demand in demands), "a demand is not a multiple of 1/flow_scale")
        self.demands = [int(demand.p) for demand in demands]
        self.total = sum(self.demands)
        bits = max(self.total, flow_scale).bit_length()
        Work("evaluating the costs").spend(3 * network.effort * (1 + bits // 512))  # at f, and at its bounds
        self.by_origin = {o: self._load(o, steps) for o, steps in zip(network.origins, loadings, strict=True)}
        self.links = [0] * len(network.costs)
        for carried in self.by_origin.values():
            for link, amount in carried.items():
                self.links[link] += amount
        self.costs = [self._cost(link, amount) for link, amount in enumerate(self.links)]
        self.gap = self._gap()

    def _cost(self, link: int, amount: int) -> Interval:
        return _scaled_cost(self.network.costs[link], amount, self.flow_scale, self.cost_scale)

    def _load(self, origin: int, steps: Any) -> dict[int, int]:
        """Pull each destination's demand back to the origin, link by link.

        A step [link, amount] moves that amount from the link's head to its tail; a bare link moves all
        that waits at its head. Flow is conserved if nothing is left anywhere but at the origin.
        No step returns to a node that an earlier one has drawn on, so the flow has no cycle: it is a sum
        of routes, and no link carries more than the total demand.
        """
        graph, pairs, carried = self.network.graph, self.network.pairs, dict[int, int]()
        waiting, drawn = [0] * len(graph.nodes), set()
        for place in self.network.origins[origin]:
            waiting[pairs[place].destination] = self.demands[place]
        require(isinstance(steps, list), "an origin's flow is not a list")
        for step in steps:
            link, stated = step if isinstance(step, list) else (step, None)
            tail, head = graph.tails[index(link, len(graph.tails))], graph.heads[link]
            amount = waiting[head] if stated is None else whole(stated)
            require(amount >= 0 and link not in carried, "a flow is negative, or is given twice")
            require(tail == origin or tail not in graph.zones, "a flow passes through a zone")
            drawn.add(head)
            require(tail not in drawn, "a flow has a cycle, or is not listed from its far ends inwards")
            waiting[head] -= amount
            waiting[tail] += amount
            carried[link] = amount
        waiting[origin] = 0
        require(not any(waiting), f"the flow from {shorten(graph.nodes[origin])} does not meet its demand")
        return carried

    def _gap(self) -> int:
        """An upper bound on G, in multiples of 1/(flow_scale·cost_scale)."""
        network, lower = self.network, [int(cost.low.floor()) for cost in self.costs]
        gap = sum(int(cost.high.ceil()) * amount for cost, amount in zip(self.costs, self.links, strict=True))
        for origin, places in network.origins.items():
            cheapest = network.graph.tree(origin, lower).cost
            gap -= sum(self.demands[k] * cheapest[network.pairs[k].destination] for k in places)
        return gap

    def limit(self, link: int, amount: int, upper: bool, gap: int) -> fmpq | None:
        """A bound on the link's equilibrium cost, if its equilibrium flow provably stops at `amount`."""
        own, here = self.links[link], self.costs[link]
        if not (own <= amount <= self.total if upper else 0 <= amount <= own):
            return None
        there = self._cost(link, amount)
        rise = there.low - here.high if upper else here.low - there.high
        if amount != (self.total if upper else 0) and rise * abs(amount - own) <= gap:
            return None
        bound = there if gap else here  # With no gap, f is itself an equilibrium, and costs are unique.
        return bound.high if upper else bound.low


class Enclosure:
    """Bounds on each link, proved from a flow whose gap is at most `gap`."""

    def __init__(self, flow: Flow, gap: int, bounds: Sequence[Bounds]) -> None:
        require(flow.gap <= gap, "the flow's gap is larger than stated")
        require(len(bounds) == len(flow.links), "each link needs its bounds")
        for link, stated in enumerate(bounds):
            low = flow.limit(link, stated.least_flow, False, gap)
            high = flow.limit(link, stated.most_flow, True, gap)
            if low is None or high is None or stated.least_cost > low or stated.most_cost < high:
                name = shorten(flow.network.graph.link_name(link))
                raise InvalidCertificate(f"the bounds on link {link} ({name}) do not follow from the gap")
        self.network, self.flow, self.bounds = flow.network, flow, bounds
        self.lower, self.upper = [link.least_cost for link in bounds], [link.most_cost for link in bounds]
        self.widths = [link.most_cost - link.least_cost for link in bounds]
        self._trees: dict[int, tuple[Tree, Tree]] = {}

    def trees(self, origin: int) -> tuple[Tree, Tree]:
        """The cheapest routes from an origin at the lower costs and at the upper costs."""
        if origin in self._trees:
            return self._trees[origin]
        graph = self.network.graph
        low = graph.tree(origin, self.lower)
        found = low, graph.tree(origin, self.upper) if any(self.widths) else low
        if len(self._trees) * len(graph.nodes) < KEPT_NODES:
            self._trees[origin] = found
        return found
