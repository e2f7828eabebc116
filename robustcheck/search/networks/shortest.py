"""Cheapest routes of all pairs in floating point, as the rows of a matrix over links.

The matrix is sparse, except on a network so small that it is solved in less time than SciPy takes to load.
"""

from typing import Any

import numpy as np

from robustcheck.models.networks.network import Network

FEW_LINKS, FEW_ENTRIES = 400, 50_000  # links, and pairs times links


def shortest_routes(network: Network) -> "DenseRoutes | SparseRoutes":
    """Call its `update` with link costs for each pair's least route cost, and then `extended`."""
    small = len(network.costs) <= FEW_LINKS and len(network.pairs) * len(network.costs) <= FEW_ENTRIES
    return DenseRoutes(network) if small else SparseRoutes(network)


def entries(matrix: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Where each row starts and the last one ends; and the columns and values that are not zero."""
    if not isinstance(matrix, np.ndarray):
        return matrix.indptr, matrix.indices, matrix.data
    rows, columns = matrix.nonzero()
    return np.searchsorted(rows, np.arange(len(matrix) + 1)), columns, matrix[rows, columns]


class DenseRoutes:
    def __init__(self, network: Network) -> None:
        self.graph, self.pairs, self.origins = network.graph, network.pairs, network.origins

    def update(self, costs: np.ndarray) -> np.ndarray:
        prices = costs.tolist()
        self.trees = {origin: self.graph.tree(origin, prices) for origin in self.origins}
        return np.array([self.trees[origin].cost[end] for origin, end, _ in self.pairs])

    def extended(self, routes: Any, pairs: np.ndarray) -> Any:
        """`routes`, if there are any, and a row for each of `pairs` with a 1 on its cheapest route's links."""
        rows = np.zeros((len(pairs), len(self.graph.tails)))
        for row, place in zip(rows, pairs.tolist(), strict=True):
            origin, end, _ = self.pairs[place]
            row[list(self.graph.route(self.trees[origin], end))] = 1
        return rows if routes is None else np.vstack([routes, rows])


class SparseRoutes:
    """The same, by SciPy.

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
        from scipy.sparse import csr_array
        from scipy.sparse.csgraph import dijkstra

        self.chosen = np.lexsort((costs, self.keys))[self.firsts]
        heads = (self.arcs % self.size).astype(np.int32)
        matrix = csr_array((costs[self.chosen], heads, self.starts), shape=(self.size, self.size))
        distances, self.before = dijkstra(matrix, indices=self.sources, return_predecessors=True)
        return distances[self.rows, self.destinations]

    def extended(self, routes: Any, pairs: np.ndarray) -> Any:
        from scipy.sparse import csr_array, vstack

        alive, rows, nodes = np.arange(len(pairs)), self.rows[pairs], self.destinations[pairs]
        owners, links = [alive[:0]], [alive[:0]]
        while len(alive):
            before = self.before[rows, nodes].astype(np.int64)
            owners.append(alive)
            links.append(self.chosen[np.searchsorted(self.arcs, before * self.size + nodes)])
            going = before != self.sources[rows]
            alive, rows, nodes = alive[going], rows[going], before[going]
        places = np.concatenate(owners), np.concatenate(links)
        added = csr_array((np.ones(len(places[0])), places), shape=(len(pairs), len(self.keys)))
        return added if routes is None else vstack([routes, added], format="csr")
