"""A document with a [network] table, as a Network."""

from robustcheck.errors import InputError, shorten
from robustcheck.models.documents import Document, table, text
from robustcheck.models.networks.network import Network, Pair
from robustcheck.models.networks.roads import OPTIONAL, Roads, rows

TRIP_KEYS = ("from", "to", "amount")


def from_document(document: Document) -> Network:
    top = table(document, "the model", ["network"], ["title", "parameters", "definitions"])
    section = table(top["network"], "network", ["links", "demand"], OPTIONAL)
    roads = Roads(top, section, "network")
    pairs, seen = [], set()
    for index, row in enumerate(rows(section["demand"], "network.demand")):
        place = f"network.demand[{index}]"
        if isinstance(row, dict):
            row = [table(row, place, TRIP_KEYS)[key] for key in TRIP_KEYS]
        if not isinstance(row, list) or len(row) != 3:
            raise InputError(f"{place}: expected [from, to, amount], or a table with those keys")
        ends, amount = (roads.node(row[0], place), roads.node(row[1], place)), roads.amount(row[2], place)
        if ends in seen:
            raise InputError(
                f"{place}: the demand from {shorten(row[0])} to {shorten(row[1])} is given twice"
            )
        seen.add(ends)
        if amount and ends[0] != ends[1]:
            pairs.append(Pair(*ends, amount))
    if not pairs:
        raise InputError("network.demand: there is no positive demand between two different nodes")
    title = text(top.get("title", ""), "title")
    network = Network(title, roads.graph, roads.costs, tuple(pairs), top, roads.effort)
    roads.require_admissible(network.total_demand)
    roads.require_routes(pairs, "network.demand")
    return network
