"""Holds learning on a network against its certificate.

The runs' mean last flow g is feasible, so with its own gap G, measured on the whole network, it obeys
(c(g) − c*)·(g − f*) ≤ G on each link and Σ demand × share × extra route cost ≤ G. A certificate that
breaks either is false, whatever the noise. The runs bear it out when G is small enough for that to bite.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from flint import fmpq

from robustcheck.check.certificate import Certificate
from robustcheck.check.networks.flows import Flow
from robustcheck.formulas.floats import evaluate
from robustcheck.models.learning.dynamics import Dynamics
from robustcheck.models.learning.setup import setup_of
from robustcheck.models.networks.costs import FLOW
from robustcheck.models.networks.network import Network
from robustcheck.models.networks.shares import Choices, formula_game, gradient_game, route_choices
from robustcheck.simulation.games.play import play
from robustcheck.simulation.runs import CONSISTENT, CONTRADICTS, INCONCLUSIVE, Finding, Job, Outcome

SIZE = 100_000  # learning pairs times links
CLOSE = 0.01  # relative gap
ROUNDING = 1e-9  # relative allowance for floating point
NOISE = 0.05  # by default, as a share of the mean route cost


def cross_check(network: Network, certificate: Certificate, job: Job, options: Mapping[str, Any]) -> Outcome:
    """Let pairs learn their route shares. In a large network some origins learn, and the others stay put."""
    places, others = _learners(network, certificate.witness)
    choices = route_choices(network, certificate.claims, places)
    given = {key: value for key, value in options.items() if value is not None}
    setup = setup_of(**given)
    step_size, noise = _scales(network, certificate.claims, choices)
    defaults = {"step_size": f"{step_size:.1e}"}
    if setup.feedback == "payoff":  # Its noise grows with time, so only shrinking steps settle from afar.
        defaults |= (
            {} if "step_size" in given else {"step_size": f"{step_size / 2:.1e}", "step_exponent": "3/4"}
        )
    elif setup.noise:
        defaults["noise"] = f"{noise:.1e}"
    setup = setup_of(**(defaults | given))
    game = (formula_game if setup.feedback == "payoff" else gradient_game)(network, choices, others)
    runs = play(Dynamics(game, setup), job)
    routes = {
        name: network.graph.route_name(route)
        for names, own in zip(game.variable_names, choices.values(), strict=True)
        for name, route in zip(names, own, strict=True)
    }
    settings = setup.document() | {"learning_pairs": len(places), "routes": routes}
    if not runs.finite.any():
        return Outcome(runs, [Finding("link costs", INCONCLUSIVE, "Every run overflowed.")], settings)
    shares = runs.final[runs.finite].mean(axis=0)
    return Outcome(runs, findings(network, certificate.claims, choices, shares, others), settings)


def _learners(network: Network, witness: Mapping[str, Any]) -> tuple[list[int], list[fmpq] | None]:
    """The pairs of the busiest origins that fit, and the certified flow of all other origins."""
    origins, room = network.origins, SIZE // len(network.costs)
    if len(network.pairs) <= room or len(origins) == 1:
        return list(range(len(network.pairs))), None
    chosen = set()
    for origin in sorted(origins, key=lambda o: -sum(network.pairs[k].demand for k in origins[o])):
        if len(origins[origin]) <= room:
            chosen.add(origin)
            room -= len(origins[origin])
    chosen = chosen or {min(origins, key=lambda origin: len(origins[origin]))}
    flow = Flow(network, witness["flows"], int(witness["flow_scale"]), int(witness["cost_scale"]))
    others = [
        fmpq(amount - sum(flow.by_origin[origin].get(link, 0) for origin in chosen), flow.flow_scale)
        for link, amount in enumerate(flow.links)
    ]
    return sorted(place for origin in chosen for place in origins[origin]), others


def _floats(texts: Any) -> np.ndarray:
    return np.array([float("inf") if text == "inf" else float(fmpq(text)) for text in texts])


def _costs(network: Network, flows: np.ndarray) -> np.ndarray:
    flows = np.clip(flows, 0, float(network.total_demand))
    return np.array([evaluate([c], {FLOW: x})[0] for c, x in zip(network.costs, flows, strict=True)])


def _scales(network: Network, claims: Mapping[str, Any], choices: Choices) -> tuple[float, float]:
    """A step size below the inverse of how steeply route costs respond, and noise in the costs' own unit."""
    flows, reach = _floats(link["flow"] for link in claims["links"]), np.zeros(len(network.costs))
    for place, routes in choices.items():
        reach[list(set().union(*routes))] += float(network.pairs[place].demand) / 2
    reach = np.minimum(reach, np.maximum(flows / 2, reach / 10))
    rise = _costs(network, flows + reach) - _costs(network, flows - reach)
    typical = float(_floats(claims["pairs"][place]["cost"][1] for place in choices).mean()) or 1.0
    steepest = max(rise[list(route)].sum() for routes in choices.values() for route in routes)
    steepest, typical = np.clip([np.fmax(steepest, typical), typical], 1e-290, 1e290)
    return 0.5 / steepest, NOISE * typical


def findings(
    network: Network,
    claims: Mapping[str, Any],
    choices: Choices,
    shares: np.ndarray,
    others: Sequence[fmpq] | None,
) -> list[Finding]:
    """What one flow, given by the flat route `shares` of the learning pairs, says of the claims."""
    flows = np.array([float(x) for x in others] if others else np.zeros(len(network.costs)))
    split = dict(
        zip(choices, np.split(shares, np.cumsum([len(own) for own in choices.values()])), strict=False)
    )
    for place, routes in choices.items():
        for route, share in zip(routes, split[place], strict=True):
            flows[list(route)] += float(network.pairs[place].demand) * share
    costs = _costs(network, flows)
    cheapest, prices = {}, costs.tolist()
    for origin, places in network.origins.items():
        tree = network.graph.tree(origin, prices).cost
        cheapest.update(
            {k: float(network.pairs[k].demand) * tree[network.pairs[k].destination] for k in places}
        )
    spent = float(costs @ flows)
    gap = max(spent - sum(cheapest.values()), 0.0)
    relative = gap / (sum(cheapest[place] for place in choices) + gap) if gap else 0.0
    budget = gap + ROUNDING * spent
    return [
        _enclosures(network, claims, flows, costs, budget, relative),
        *_robust(network, claims, split, budget, relative),
    ]


def _verdict(broken: bool, relative: float) -> str:
    return CONTRADICTS if broken else CONSISTENT if relative <= CLOSE else INCONCLUSIVE


def _enclosures(
    network: Network,
    claims: Mapping[str, Any],
    flows: np.ndarray,
    costs: np.ndarray,
    budget: float,
    relative: float,
) -> Finding:
    """A cost that misses its bounds by d has its equilibrium flow within G/d, so they must be met there."""
    lower, upper = (_floats(link["cost"][end] for link in claims["links"]) for end in (0, 1))
    miss = costs - np.clip(costs, lower, upper)
    nearest = _costs(network, flows - np.divide(budget, miss, out=np.zeros(len(miss)), where=miss != 0))
    slack = ROUNDING * costs
    broken = np.flatnonzero(
        np.where(miss > 0, nearest - upper > slack, (miss < 0) & (lower - nearest > slack))
    )
    largest = float(np.abs(miss).max())
    detail = f"The runs' mean flow has a relative gap of {relative:.2g}"
    detail += f", and its costs are within {largest:.2g} of their bounds."
    if len(broken):
        detail += (
            f" That gap rules out the bounds on link {broken[0]} ({network.graph.link_name(broken[0])})."
        )
    numbers = {"relative_gap": relative, "largest_miss": largest, "ruled_out": broken.tolist()}
    return Finding("link costs", _verdict(bool(len(broken)), relative), detail, numbers)


def _robust(
    network: Network,
    claims: Mapping[str, Any],
    split: Mapping[int, np.ndarray],
    budget: float,
    relative: float,
) -> list[Finding]:
    """A robust pair's first route is its best, and any share elsewhere wastes at least its gap."""
    places = [k for k in split if claims["pairs"][k]["verdict"] == "robust" and len(split[k]) > 1]
    if not places:
        return []
    astray = np.array([split[place][1:].sum() for place in places])
    demands = np.array([float(network.pairs[place].demand) for place in places])
    gaps = np.minimum(_floats(claims["pairs"][place]["gap"] for place in places), 1e100)
    wasted, settled = float(astray * demands @ gaps), int((astray <= CLOSE).sum())
    detail = f"{settled:,} of {len(places):,} robust pairs put at least 99% on their certified route."
    if wasted > budget:
        detail += " The rest stray more than their certified gaps allow."
    verdict = _verdict(wasted > budget, relative if settled else np.inf)
    numbers = {"robust_pairs": len(places), "settled": settled, "wasted": wasted, "allowed": budget}
    return [Finding("robust pairs", verdict, detail, numbers)]
