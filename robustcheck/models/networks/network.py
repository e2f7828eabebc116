"""A road network with nonatomic demand."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from flint import fmpq

from robustcheck.formulas.expression import ZERO, Expr
from robustcheck.models.documents import Document, Stated
from robustcheck.models.networks.graph import Graph

if TYPE_CHECKING:
    from robustcheck.models.games.game import Game


class Pair(NamedTuple):
    origin: int
    destination: int
    demand: fmpq


@dataclass(frozen=True, eq=False, repr=False)
class Network(Stated):
    """Its costs are proved admissible, and each pair has positive demand, two different ends and a route."""

    title: str
    graph: Graph
    costs: Sequence[Expr]
    pairs: Sequence[Pair]
    source: Document
    effort: int  # the steps of work that evaluating every cost once takes
    kind = "network"

    @cached_property
    def total_demand(self) -> fmpq:
        return sum((pair.demand for pair in self.pairs), ZERO)

    @cached_property
    def origins(self) -> dict[int, list[int]]:
        """The places in `pairs` of each origin's pairs, in order of first appearance."""
        found: dict[int, list[int]] = {}
        for place, pair in enumerate(self.pairs):
            found.setdefault(pair.origin, []).append(place)
        return found

    def destinations(self, origin: int) -> list[int]:
        """Those of the pairs in `origins[origin]`."""
        return [self.pairs[place].destination for place in self.origins[origin]]

    def as_game(self, certificate: Any = None) -> "Game":
        """A formula game with a player per pair, share[i][k] for its route k, and v = −route cost.

        A network with at most 200 routes keeps them all. In a larger one each pair gets the routes that may
        be cheapest by `certificate` and the next best, or without one its three cheapest on empty roads.
        """
        from robustcheck.models.networks.shares import formula_game, route_choices

        return formula_game(self, route_choices(self, certificate and certificate.claims))

    def __repr__(self) -> str:
        sizes = f"{len(self.graph.nodes):,} nodes, {len(self.costs):,} links, {len(self.pairs):,} pairs"
        return f"<network: {sizes}>"
