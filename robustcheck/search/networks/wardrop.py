"""Solve a network, and have the checker decide what the solution proves."""

from collections import Counter
from collections.abc import Callable, Iterable
from math import gcd, lcm

import numpy as np
from flint import fmpq

from robustcheck.check.certificate import Certificate, issue
from robustcheck.check.networks.flows import MAX_DIGITS, Enclosure, Flow
from robustcheck.check.networks.splits import splitting_pairs
from robustcheck.errors import Undecided
from robustcheck.models.networks.network import Network
from robustcheck.search.networks import exact, ties, witness
from robustcheck.search.networks.costs import LinkCosts
from robustcheck.search.networks.refine import refined_routing
from robustcheck.search.networks.solver import Assignment, solve

SOLVING = 0.4  # its share of the progress bar
SPLIT_TRIALS = 12
LARGEST_SCALE = 10 ** (MAX_DIGITS // 3)


def certify(model: Network, progress: Callable[[float], None] | None = None) -> Certificate:
    """Enclose each link's equilibrium cost, and decide each pair's route choice."""
    report = progress or (lambda _: None)
    costs = LinkCosts(model.costs)
    assignment = solve(model, costs, lambda done: report(SOLVING * done))
    report(SOLVING)
    flow, loadings = _flow(model, assignment, costs)
    gap = flow.gap + (flow.gap + 63) // 64
    report(0.5)
    bounds = witness.link_bounds(flow, gap, costs)
    enclosure = Enclosure(flow, gap, bounds)
    tied = ties.propose(enclosure, assignment) if gap else []
    splits = _splits(enclosure) if gap and not any(swaps for _, _, swaps in tied) else []
    report(0.6)
    stated = {
        "flow_scale": str(flow.flow_scale),
        "cost_scale": str(flow.cost_scale),
        "flows": loadings,
        "gap": str(gap),
        "bounds": [list(map(str, link)) for link in bounds],
        "ties": tied,
        "splits": splits,
    }
    certificate = issue("network", model, {}, stated)
    report(1)
    return certificate


def _common(scale: int, values: Iterable[fmpq]) -> int:
    return lcm(scale, *{int(value.q) for value in values})


def _flow(network: Network, assignment: Assignment, costs: LinkCosts) -> tuple[Flow, list[list[object]]]:
    """An exact equilibrium if one is found, and otherwise the assignment with its flows rounded."""
    flows, total = assignment.link_flows(), assignment.flows.sum()
    flow_scale = witness.decimal_scale(total / len(network.pairs))
    flow_scale = _common(flow_scale, (pair.demand for pair in network.pairs))
    if flow_scale > LARGEST_SCALE:
        raise Undecided("the demands have too large a common denominator; write them as decimals")
    cost_scale = witness.decimal_scale(costs(flows) @ flows / total or 1)
    for routing in exact.candidates(network, assignment, flow_scale):
        fine = _common(flow_scale, routing.values())
        finer = _common(cost_scale, exact.link_costs(network, routing))
        if max(fine, finer) <= LARGEST_SCALE:
            loadings = witness.loadings(network, routing, fine)
            if not (flow := Flow(network, loadings, fine, finer)).gap:
                return flow, loadings
    # Where it is cheap, constant costs stay exact, so that a tie between routes of constant cost is seen.
    constants = _common(cost_scale, (cost for cost in network.costs if isinstance(cost, fmpq)))
    cost_scale = constants if constants <= cost_scale * 10**20 else cost_scale
    routing = refined_routing(network, assignment, costs, flow_scale)
    loadings = witness.loadings(network, routing, flow_scale)
    return Flow(network, loadings, flow_scale, cost_scale), loadings


def _splits(enclosure: Enclosure) -> list[int]:
    """A link whose flow is no sum of whole demands: one that few origins split on, and is known sharply."""
    flow, bounds = enclosure.flow, enclosure.bounds
    graph, splitting = flow.network.graph, np.zeros(len(bounds))
    for carried in flow.by_origin.values():
        arrivals = Counter(graph.heads[link] for link in carried)
        splitting[[link for link in carried if arrivals[graph.heads[link]] > 1]] += 1
    step = gcd(*flow.demands)

    def promise(link: int) -> tuple[bool, float]:
        low, high = bounds[link].least_flow, bounds[link].most_flow
        return high // step * step >= low, splitting[link] + 64 * min((high - low) / flow.total * 1e3, 1)

    trials = sorted(np.flatnonzero(splitting).tolist(), key=promise)[:SPLIT_TRIALS]
    return next(([link] for link in trials if splitting_pairs(enclosure, link)), [])
