"""A network certificate as tables. Bounds are decimals, rounded outwards."""

from collections.abc import Sequence
from math import inf

from flint import fmpq

from robustcheck.check.certificate import Certificate
from robustcheck.models.networks.graph import Route
from robustcheck.reporting.decimals import DIGITS, decimal, outwards

Table = tuple[list[str], list[list[str]]]  # a header and rows


def to_double(exact: str) -> float:
    """A claim that is a fraction or "inf". Beyond the range of doubles it is infinite too."""
    try:
        return float(fmpq(exact))
    except (OverflowError, ValueError):
        return inf


def link_table(certificate: Certificate, digits: int = DIGITS) -> Table:
    """Each link in file order, with its flow and the proved bounds at the true equilibrium."""
    header = ["link", "from", "to", "flow", "flow_lower", "flow_upper", "cost_lower", "cost_upper"]
    rows = []
    for place, link in enumerate(certificate.claims["links"]):
        bounds = [*outwards(link["flow_bounds"], digits), *outwards(link["cost"], digits)]
        flow = decimal(link["flow"], digits=digits)
        rows.append([str(place), str(link["from"]), str(link["to"]), flow, *bounds])
    return header, rows


def pair_table(certificate: Certificate, places: Sequence[int] | None = None, digits: int = DIGITS) -> Table:
    """The pairs at `places` (all, by default), with bounds on the gap and on the least route cost."""
    header = [
        "origin",
        "destination",
        "demand",
        "verdict",
        "gap_lower",
        "gap_upper",
        "cost_lower",
        "cost_upper",
    ]
    pairs, rows = certificate.claims["pairs"], []
    for place in range(len(pairs)) if places is None else places:
        pair, demand = pairs[place], decimal(str(certificate.model.pairs[place].demand), digits=digits)
        bounds = [*outwards([pair["gap"], pair["gap_upper"]], digits), *outwards(pair["cost"], digits)]
        rows.append([str(pair["origin"]), str(pair["destination"]), demand, pair["verdict"], *bounds])
    return header, rows


def most_fragile(certificate: Certificate, robust: bool | None = None) -> list[int]:
    """Places of pairs by rising gap, then falling demand: all, the robust ones, or the others."""
    pairs, demands = certificate.claims["pairs"], certificate.model.pairs
    kept = (k for k, pair in enumerate(pairs) if robust in (None, pair["verdict"] == "robust"))
    return sorted(kept, key=lambda k: (to_double(pairs[k]["gap"]), -demands[k].demand))


def best_routes(certificate: Certificate, places: Sequence[int]) -> list[Route]:
    """A cheapest route of each of these pairs at the lower costs. For a robust pair it is the best route."""
    network, trees = certificate.model, {}
    lower = [fmpq(link["cost"][0]) for link in certificate.claims["links"]]
    for origin in {network.pairs[place].origin for place in places}:
        trees[origin] = network.graph.tree(origin, lower)
    return [network.graph.route(trees[network.pairs[k].origin], network.pairs[k].destination) for k in places]
