"""The rule for a network certificate; docs/certificates/network.md specifies it.

A pair is robust when it has one cheapest route at the equilibrium costs, and the network when every pair
is. That is Theorem 1 of "Robust Equilibria in Continuous Games", on the simplices of route shares.
"""

from collections.abc import Sequence
from math import gcd, inf
from typing import Any

from flint import fmpq

from robustcheck.check.certificate import NOTE, require
from robustcheck.check.networks.flows import Bounds, Enclosure, Flow, index, whole
from robustcheck.check.networks.rivals import Choice, choices
from robustcheck.check.networks.splits import MAX_SPLITS, splitting_pairs
from robustcheck.check.networks.ties import tied_pairs
from robustcheck.check.spelling import fields
from robustcheck.formulas.reals import rounded
from robustcheck.formulas.work import Work
from robustcheck.models.documents import Document
from robustcheck.models.networks.network import Network

WITNESS = ("flow_scale", "cost_scale", "flows", "gap", "bounds", "ties", "splits")
_REASONS = {
    "robust": "every pair has one cheapest route",
    "not-robust": "some pair has two cheapest routes, so the least change in costs can move its traffic",
    "undecided": "some pairs have two routes whose costs agree within the proved error, and no tie is proved",
}


def derive(model: Any, question: Document, witness: Document) -> Document:
    """The model's costs are continuous, nonnegative and nondecreasing, so all equilibria have the same costs.

    A feasible flow with a small gap encloses those (`flows`), which bounds each pair's gap (`rivals`). Bounds
    cannot show that a gap is 0; `ties` and `splits` can.
    """
    require(isinstance(model, Network), "a network certificate needs a [network] model")
    fields(question, "question")
    witness = fields(witness, "witness", WITNESS)
    flow = Flow(model, witness["flows"], whole(witness["flow_scale"]), whole(witness["cost_scale"]))
    gap = whole(witness["gap"])
    require(all(isinstance(link, list) for link in witness["bounds"]), "a link's bounds are not a list")
    bounds = [Bounds(*map(whole, link)) for link in witness["bounds"]]
    enclosure = Enclosure(flow, gap, bounds)
    found = choices(enclosure)
    splits = _splits(witness["splits"], enclosure)
    tied = tied_pairs(enclosure, witness["ties"])
    tied |= {split["pairs"][0] for split in splits if len(split["pairs"]) == 1}
    pairs = [_pair(flow, place, choice, place in tied) for place, choice in enumerate(found)]
    verdicts = {pair["verdict"] for pair in pairs}
    refuted = splits or "not-robust" in verdicts
    verdict = "not-robust" if refuted else "undecided" if "undecided" in verdicts else "robust"
    spent = sum(link.least_cost * amount for link, amount in zip(bounds, flow.links, strict=True))
    return {
        "verdict": verdict,
        NOTE: _REASONS[verdict],
        "gap": _text(min(choice.least_gap for choice in found), flow.cost_scale),
        "relative_gap": str(rounded(fmpq(gap, spent), True, 3)) if spent else "inf" if gap else "0",
        "splits": splits,
        "links": _links(flow, bounds),
        "pairs": pairs,
    }


def _splits(links: Any, enclosure: Enclosure) -> list[Document]:
    require(
        isinstance(links, list) and len(links) <= MAX_SPLITS, f"expected at most {MAX_SPLITS} split links"
    )
    network, found = enclosure.network, []
    Work("testing the splits").spend(len(links) * len(network.origins) * 2 * len(network.graph.nodes))
    for link in links:
        pairs = splitting_pairs(enclosure, index(link, len(enclosure.bounds)))
        require(pairs, f"the flow on link {link} may be a sum of whole demands")
        found.append({"link": link, "pairs": pairs})
    return found


def _text(amount: Any, scale: int) -> str:
    """A whole number of units, or infinity, as a fraction in lowest terms."""
    if amount == inf:
        return "inf"
    common = gcd(amount, scale)
    return f"{amount // common}" if common == scale else f"{amount // common}/{scale // common}"


def _links(flow: Flow, bounds: Sequence[Bounds]) -> list[Document]:
    graph = flow.network.graph
    return [
        {
            "from": graph.nodes[tail],
            "to": graph.nodes[head],
            "cost": [_text(end, flow.cost_scale) for end in (link.least_cost, link.most_cost)],
            "flow": _text(amount, flow.flow_scale),
            "flow_bounds": [_text(end, flow.flow_scale) for end in (link.least_flow, link.most_flow)],
        }
        for tail, head, link, amount in zip(graph.tails, graph.heads, bounds, flow.links, strict=True)
    ]


def _pair(flow: Flow, place: int, choice: Choice, tied: bool) -> Document:
    pair, nodes = flow.network.pairs[place], flow.network.graph.nodes
    most_gap = 0 if tied else choice.most_gap
    return {
        "origin": nodes[pair.origin],
        "destination": nodes[pair.destination],
        "verdict": "robust" if choice.least_gap > 0 else "undecided" if most_gap else "not-robust",
        "gap": _text(choice.least_gap, flow.cost_scale),
        "gap_upper": _text(most_gap, flow.cost_scale),
        "cost": [_text(choice.least_cost, flow.cost_scale), _text(choice.most_cost, flow.cost_scale)],
    }
