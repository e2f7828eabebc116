"""A networkx graph as the links, zones and positions of a document."""

import numbers
from collections.abc import Iterable, Mapping, Sized
from typing import Any

from robustcheck.api.arguments import listed, read_dict
from robustcheck.errors import InputError, located, shorten
from robustcheck.formulas.compiler import names_in
from robustcheck.formulas.syntax import parse
from robustcheck.models.documents import Document, plain
from robustcheck.models.networks.graph import Label


def label(node: Any) -> Label:
    """A whole number stays one, and any other node is named by its text."""
    return int(node) if isinstance(node, numbers.Integral) and not isinstance(node, bool) else str(node)


def roads_of(graph: Any, cost: Any, zones: Iterable[Any]) -> Document:
    """An edge costs its `cost` attribute, or else the formula `cost`; other names in either are attributes.

    An undirected edge becomes two links, each with a flow of its own.
    """
    if not hasattr(graph, "is_directed"):
        raise InputError(f"expected a networkx graph, not a {type(graph).__name__}")
    if len({str(label(node)) for node in graph}) < len(graph):
        raise InputError("two nodes of the graph have the same text, as 1 and '1' do; rename one")
    default = None if cost is None else plain(cost)
    links, names = [], dict[str, set[str]]()
    for tail, head, attributes in graph.edges(data=True):
        with located(f"the edge {shorten(tail)} → {shorten(head)}"):
            own = {"cost": plain(attributes["cost"])} if "cost" in attributes else {}
            if (formula := own.get("cost", default)) is None:
                raise InputError("it has no attribute 'cost'; set one, or pass a formula as cost=")
            if (text := str(formula)) not in names:
                names[text] = names_in(parse(text)) - {"x"}
            own |= {name: plain(attributes[name]) for name in sorted(names[text]) if name in attributes}
        ends = [(tail, head)] if graph.is_directed() else [(tail, head), (head, tail)]
        links += [{"from": label(start), "to": label(end), **own} for start, end in ends]
    found: Document = {"links": links, "zones": [label(node) for node in listed(zones, "zones")]}
    spots = {node: graph.nodes[node].get("pos") for node in graph if graph.degree(node)}
    if all(
        isinstance(spot, Sized) and not isinstance(spot, str) and len(spot) == 2 for spot in spots.values()
    ):
        found["positions"] = {str(label(node)): plain(spot) for node, spot in spots.items()}
    return found if default is None else {"cost": default, **found}


def trips_of(trips: Any) -> list[list[Any]]:
    """Rows of origin, destination and the rest, from {(origin, destination): amount} or from such rows."""
    try:
        if hasattr(trips, "itertuples"):  # A data frame would yield its headings.
            trips = trips.itertuples(index=False)
        elif hasattr(trips, "items"):
            trips = [(*_whole_row(ends), amount) for ends, amount in trips.items()]
        rows = map(_whole_row, trips)
        return [[label(origin), label(destination), *plain(rest)] for origin, destination, *rest in rows]
    except InputError:
        raise
    except (TypeError, ValueError):
        raise InputError("expected {(origin, destination): amount}, or a list of such triples") from None


def _whole_row(row: Any) -> Any:
    if isinstance(row, str):  # It would fall apart into its letters.
        raise TypeError
    return row


def document_of(title: str, parameters: Mapping[str, Any] | None, **tables: Document) -> Document:
    parameters = read_dict(parameters, "parameters")
    return {"title": title, **({"parameters": plain(parameters)} if parameters else {}), **tables}
