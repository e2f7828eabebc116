"""Proposes, for each group of cycles that may be tied, the swaps and pivots that prove it."""

from collections.abc import Sequence
from typing import Any

from flint import nmod_mat

from robustcheck.check.networks.cycles import Cycle, Cycles, Group
from robustcheck.check.networks.flows import Enclosure
from robustcheck.check.networks.ties import MAX_ENTRIES, MAX_SWAPS, Swap, require_tied, varying_links
from robustcheck.errors import InvalidCertificate, Undecided
from robustcheck.search.networks.shortest import entries
from robustcheck.search.networks.solver import Assignment

_PRIME = 2**61 - 1  # Independence modulo a prime implies independence.


def propose(enclosure: Enclosure, assignment: Assignment) -> list[Any]:
    """The `ties` of a witness: those that the checker accepts."""
    try:
        cycles = Cycles(enclosure)
    except (InvalidCertificate, Undecided):  # There are more than the checker takes.
        return []
    places = {origin: k for k, origin in enumerate(cycles.network.origins)}
    offered, found = _swaps(cycles, assignment), []
    widths = [link.most_flow - link.least_flow for link in enclosure.bounds]
    for group in dict.fromkeys(cycles.group.values()):
        varying = sorted(varying_links(cycles.network, group), key=widths.__getitem__)
        swaps = offered.get(group, [])[: MAX_ENTRIES // (len(varying) + 1)]
        signs = _signs([cycle for _, cycle in swaps], varying)
        pivots = [varying[k] for k in _independent_columns(signs)]
        if len(pivots) <= MAX_SWAPS:
            swaps = [swaps[k] for k in _independent_columns(signs.transpose())]
            try:
                require_tied(cycles, group, swaps, pivots)
            except (InvalidCertificate, Undecided):
                continue
            listed = [[places[origin], *map(sorted, cycle)] for origin, cycle in swaps]
            found.append([min(group.links), pivots, listed])
    return sorted(found)


def _swaps(cycles: Cycles, assignment: Assignment) -> dict[Group | None, list[Swap]]:
    """Per group, its part of each difference between two used routes, busiest first."""
    rows, minor, _ = assignment.swaps()
    starts, links, signs = (part.tolist() for part in entries(rows))
    found: dict[Group | None, dict[Cycle, int]] = {}
    for k in (-assignment.flows[minor]).argsort(kind="stable").tolist():
        span, parts = slice(*starts[k : k + 2]), dict[Group | None, tuple[list[int], list[int]]]()
        for link, sign in zip(links[span], signs[span], strict=True):
            parts.setdefault(cycles.group.get(link), ([], []))[sign < 0].append(link)
        origin = cycles.network.pairs[assignment.pairs[minor[k]]].origin
        for group, (forward, backward) in parts.items():
            found.setdefault(group, {}).setdefault((frozenset(forward), frozenset(backward)), origin)
    return {group: [(origin, cycle) for cycle, origin in own.items()] for group, own in found.items()}


def _signs(cycles: Sequence[Cycle], links: Sequence[int]) -> nmod_mat:
    matrix, columns = nmod_mat(len(cycles), len(links), _PRIME), {link: k for k, link in enumerate(links)}
    for row, cycle in enumerate(cycles):
        for sign, side in zip((1, -1), cycle, strict=True):
            for link in side & columns.keys():
                matrix[row, columns[link]] = sign
    return matrix


def _independent_columns(matrix: nmod_mat) -> list[int]:
    """The earliest columns that span the rest."""
    reduced, rank = matrix.rref()
    found: list[int] = []
    for column in range(matrix.ncols()):
        if len(found) < rank and int(reduced[len(found), column]):
            found.append(column)
    return found
