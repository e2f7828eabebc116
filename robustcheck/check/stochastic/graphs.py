"""The strongly connected classes of a directed graph, by Kosaraju's algorithm.

networkx has them too, but takes longer to load than most certificates take to check.
"""

from collections.abc import Iterable, Mapping
from typing import TypeVar

T = TypeVar("T")


def strong_classes(graph: Mapping[T, Iterable[T]]) -> list[list[T]]:
    """`graph` gives every node's successors. No edge leads to a later class, so the first class is closed."""
    backward: dict[T, list[T]] = {node: [] for node in graph}
    for node, targets in graph.items():
        for target in targets:
            backward[target].append(node)
    order = [node for tree in _forest(backward, reversed(backward)) for node in tree]
    return _forest(graph, reversed(order))


def _forest(graph: Mapping[T, Iterable[T]], roots: Iterable[T]) -> list[list[T]]:
    """The trees of a depth-first search, each in the order in which the search leaves its nodes."""
    trees: list[list[T]] = []
    seen: set[T] = set()
    for root in roots:
        if root not in seen:
            seen.add(root)
            trees.append([])
            path = [(root, iter(graph[root]))]
            while path:
                for target in path[-1][1]:
                    if target not in seen:
                        seen.add(target)
                        path.append((target, iter(graph[target])))
                        break
                else:
                    trees[-1].append(path.pop()[0])
    return trees
