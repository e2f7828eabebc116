"""A nonatomic routing model from a networkx graph."""

from collections.abc import Iterable, Mapping
from typing import Any

from robustcheck.api.graphs import document_of, roads_of, trips_of
from robustcheck.models.networks.network import Network
from robustcheck.models.networks.reader import from_document


def network(
    graph: Any,
    demand: Any,
    cost: Any = None,
    *,
    zones: Iterable[Any] = (),
    parameters: Mapping[str, Any] | None = None,
    title: str = "",
) -> Network:
    """Nonatomic routing on a networkx graph or multigraph; an undirected edge is a link each way.

    `demand` is {(origin, destination): amount}. An edge's cost is its attribute "cost", or else `cost`: a
    number, or a formula (text or sympy) in the flow x, the edge's attributes and `parameters`. `zones` are
    nodes that carry no through traffic. A node attribute "pos" places the node in pictures.
    """
    section = roads_of(graph, cost, zones) | {"demand": trips_of(demand)}
    return from_document(document_of(title, parameters, network=section))
