"""Cheapest routes of all pairs in floating point."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from robustcheck.models.networks.network import Network


class ShortestRoutes:
    """Call `update` with link costs, then `routes` for the pairs that need theirs.

    A zone's outgoing links leave from a copy of it that no link enters. Of parallel links, the search
    sees the cheapest. A stored zero in the sparse matrix is a link, so free links are kept.
    """

    def __init__(self, network: Network) -> None:
        graph, count = network.graph, len(network.graph.nodes)
        exits = np.arange(count)
        exits[sorted(graph.zones)] = count + np.arange(len(graph.zones))
        self.size = count + len(graph.zones)
        self.keys = exits[list(graph.tails)] * self.size + np.array(graph.heads)
        self.arcs, self.firsts = np.unique(np.sort(self.keys), return_index=True)
        self.starts = np.searchsorted(self.arcs, np.arange(self.size + 1) * self.size).astype(np.int32)
        origins = exits[[pair.origin for pair in network.pairs]]
        self.sources, self.rows = np.unique(origins, return_inverse=True)
        self.destinations = np.array([pair.destination for pair in network.pairs])

    def update(self, costs: np.ndarray) -> np.ndarray:
        """The least route cost of each pair."""
        self.chosen = np.lexsort((costs, self.keys))[self.firsts]
        heads = (self.arcs % self.size).astype(np.int32)
        matrix = csr_array((costs[self.chosen], heads, self.starts), shape=(self.size, self.size))
        distances, self.before = dijkstra(matrix, indices=self.sources, return_predecessors=True)
        return distances[self.rows, self.destinations]

    def routes(self, pairs: np.ndarray) -> Any:
        """A sparse matrix with a row for each of `pairs`, and a 1 for each link of its cheapest route."""
        alive, rows, nodes = np.arange(len(pairs)), self.rows[pairs], self.destinations[pairs]
        routes, links = [alive[:0]], [alive[:0]]
        while len(alive):
            before = self.before[rows, nodes].astype(np.int64)
            routes.append(alive)
            links.append(self.chosen[np.searchsorted(self.arcs, before * self.size + nodes)])
            going = before != self.sources[rows]
            alive, rows, nodes = alive[going], rows[going], before[going]
        entries = np.concatenate(routes), np.concatenate(links)
        return csr_array((np.ones(len(entries[0])), entries), shape=(len(pairs), len(self.keys)))
