"""An atomic routing game from a networkx graph."""

from collections.abc import Iterable, Mapping
from typing import Any

from robustcheck.api.arguments import listed
from robustcheck.api.graphs import document_of, label, roads_of
from robustcheck.errors import InputError
from robustcheck.models.documents import Document, plain
from robustcheck.models.networks.atomic import CongestionGame, from_document


def congestion(
    graph: Any,
    players: Iterable[Any],
    cost: Any = None,
    *,
    routes: int | None = None,
    zones: Iterable[Any] = (),
    parameters: Mapping[str, Any] | None = None,
    title: str = "",
) -> CongestionGame:
    """Atomic unsplittable routing, as a game that `certify`, `find` and `simulate` take like any other.

    A player is (origin, destination), (origin, destination, weight), or a dict as in a model file.
    `routes` limits each player to that many of its cheapest routes. The rest is as for `network`.
    """
    if hasattr(players, "itertuples"):  # A data frame would yield its headings.
        players = players.itertuples(index=False)
    section = roads_of(graph, cost, zones) | {"players": list(map(_player, listed(players, "players")))}
    section |= {} if routes is None else {"routes": plain(routes)}
    return from_document(document_of(title, parameters, congestion=section))


def _player(entry: Any) -> Document:
    if not isinstance(entry, Mapping):
        if not isinstance(entry, tuple | list) or len(entry) not in (2, 3):
            raise InputError("a player is (origin, destination), (origin, destination, weight) or a dict")
        entry = dict(zip(("from", "to", "weight"), entry, strict=False))
    return {str(key): label(item) if key in ("from", "to") else plain(item) for key, item in entry.items()}
