"""A network, with the flow and the fragility of each link."""

from collections.abc import Mapping, Sequence
from math import inf, isfinite
from typing import Any

import numpy as np

from robustcheck.check.certificate import Certificate
from robustcheck.errors import InputError, printable, shorten
from robustcheck.models.networks.graph import Graph
from robustcheck.reporting.networks import to_double

Positions = Mapping[Any, Sequence[float]]

LABELLED_NODES = 60
PIVOTS, REFINED_NODES, ROUNDS = 50, 300, 100  # of a computed layout
TIED_COLOUR, ONLY_COLOUR, IDLE_COLOUR = "#d62728", "#8c7b6b", "#c8c8c8"


def link_fragility(certificate: Certificate) -> list[float | None]:
    """Per link, how much dearer a route is that avoids it, at the least over the origins that use it.

    It is the cheapest way for such an origin to enter the link's head differently: 0 where routes merge
    within the proved error, infinite where there is no other way in, None for an unused link.
    """
    network, links = certificate.model, certificate.claims["links"]
    graph, found = network.graph, list[float | None]([None] * len(links))
    lower, upper = ([to_double(link["cost"][end]) for link in links] for end in (0, 1))
    for origin, steps in zip(network.origins, certificate.witness["flows"], strict=True):
        low, high = graph.tree(origin, lower), graph.tree(origin, upper).cost
        listed = (step[0] if isinstance(step, list) else step for step in steps)
        for link in (link for link in listed if graph.heads[link] in high):  # A step may move nothing.
            head, least = graph.heads[link], found[link]
            least = inf if least is None else least
            for other, tail in graph.entering[head]:
                allowed = tail == origin or (tail in high and tail not in graph.zones)
                if other != link and allowed and (tail == origin or graph.tails[low.last[tail]] != head):
                    extra = low.cost[tail] + lower[other] - high[head]
                    least = min(least, extra if extra > 1e-10 * high[head] else 0.0)
            found[link] = least
    return found


def draw(certificate: Certificate, ax: Any, positions: Positions | None = None) -> None:
    """Draw the links on a matplotlib Axes: wide where they carry much, and coloured by `link_fragility`.

    `positions` maps nodes to coordinates. It defaults to the model's, or else to a computed layout.
    """
    from matplotlib import colormaps
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import LogNorm, Normalize
    from matplotlib.lines import Line2D

    graph, fragility = certificate.model.graph, link_fragility(certificate)
    flows = [to_double(link["flow"]) for link in certificate.claims["links"]]
    gaps = [gap for gap in fragility if gap and gap < inf]
    low, high = min(gaps, default=1), max(gaps, default=1)
    norm = LogNorm(max(low, high / 1e4), high) if high > 50 * low else Normalize(0, high)
    scale: Any = ScalarMappable(norm, colormaps["viridis_r"])
    special: dict[float | None, tuple[str, str]] = {None: (IDLE_COLOUR, "unused")}
    special |= {0: (TIED_COLOUR, "tied routes merge"), inf: (ONLY_COLOUR, "no other way in")}
    colours = [special[gap][0] if gap in special else scale.to_rgba(gap) for gap in fragility]
    widest, busiest = (4 if len(flows) < 200 else 2.5), max(flows)
    widths = [widest * (0.15 + 0.85 * flow / busiest) for flow in flows]
    order = sorted(range(len(flows)), key=lambda k: (fragility[k] is not None, -(fragility[k] or 0)))
    _draw_graph(ax, graph, _layout(graph, positions), [(k, colours[k], widths[k]) for k in order])
    if gaps:
        ax.figure.colorbar(scale, ax=ax, shrink=0.7, label="extra cost of the next-best way in")
    keys = [
        Line2D([], [], color=c, lw=3, label=name) for gap, (c, name) in special.items() if gap in fragility
    ]
    if keys:
        ax.legend(
            handles=keys, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=3, frameon=False, fontsize=8
        )


def picture(certificate: Certificate, positions: Positions | None = None) -> bytes:
    """`draw` as a PNG file, about as tall as the network."""
    from robustcheck.reporting.figures.canvas import drawn

    spots = _layout(graph := certificate.model.graph, positions)
    width, height = _extent(spots)[1] - _extent(spots)[0]
    size = 1.4 + min(7.6, 7.6 * width / height), 0.4 + min(7.6, 7.6 * height / width)
    placed = dict(zip(graph.nodes, spots, strict=True))
    return drawn([lambda ax: draw(certificate, ax, placed)], size, "png")


def _extent(spots: np.ndarray) -> np.ndarray:
    """The lower left corner of the axes, and the upper right."""
    room = 0.06 + 0.2 * (1 - spots.max(axis=0))
    return np.array([-room, spots.max(axis=0) + room])


def _layout(graph: Graph, positions: Positions | None) -> Any:
    """Coordinates per node, scaled to a unit square."""
    if positions is not None:
        spots = np.array(_given_layout(graph, positions))
    elif len(graph.positions) == len(graph.nodes):
        spots = np.array([graph.positions[node] for node in range(len(graph.nodes))])
    else:
        spots = _computed_layout(graph)
    spots = spots / 2 - spots.min(axis=0) / 2  # Halves cannot overflow.
    return spots / (spots.max() or 1)


def _given_layout(graph: Graph, positions: Positions) -> list[tuple[float, float]]:
    try:
        given = {str(label): (float(across), float(up)) for label, (across, up) in positions.items()}
    except (AttributeError, TypeError, ValueError, OverflowError):
        raise InputError("positions: expected {node: (x, y)}, or a TNTP _node file") from None
    for label in graph.nodes:
        if not all(map(isfinite, given.get(str(label), [inf]))):
            raise InputError(f"no position is given for the node {shorten(label)}")
    return [given[str(label)] for label in graph.nodes]


def _computed_layout(graph: Graph) -> Any:
    """Scaling of the hop distances to some pivot nodes, which unfolds a road map; refined when small."""
    count, steps = len(graph.nodes), [1] * (2 * len(graph.tails))
    both_ways = Graph(graph.nodes, [*graph.tails, *graph.heads], [*graph.heads, *graph.tails])

    def hops_from(pivot: int) -> np.ndarray:
        reach = both_ways.tree(pivot, steps).cost
        hops = np.full(count, max(reach.values()) + 2.0)
        hops[list(reach)] = list(reach.values())
        return hops

    columns = [nearest := hops_from(0)]
    while len(columns) < min(count, PIVOTS):
        columns.append(hops_from(int(nearest.argmax())))
        nearest = np.minimum(nearest, columns[-1])
    squares = np.column_stack(columns) ** 2
    squares -= squares.mean(axis=0)
    axes, sizes, _ = np.linalg.svd(squares - squares.mean(axis=1, keepdims=True), full_matrices=False)
    spots = axes[:, :2] * np.sqrt(sizes[:2])
    if 2 < count <= REFINED_NODES and len(both_ways.tree(0, steps).cost) == count:
        return _relaxed(spots, np.array([hops_from(node) for node in range(count)]))
    return spots


def _relaxed(spots: np.ndarray, hops: np.ndarray) -> np.ndarray:
    """Bring distances close to the hops, by majorizing Kamada and Kawai's energy."""
    weights = np.divide(1, hops**2, out=np.zeros(hops.shape), where=hops > 0)
    spread = np.linalg.inv(np.diag(weights.sum(axis=1)) - weights + 1)
    # Points are complex numbers. A fixed, irregular nudge parts those that coincide.
    points = spots @ [1, 1j] + 0.001 * np.ptp(spots) * np.exp(2.4j * np.arange(len(spots)))
    for _ in range(ROUNDS):
        apart = points[:, None] - points
        points = spread @ (weights * hops / np.maximum(np.abs(apart), 1e-12) * apart).sum(axis=1)
    return np.column_stack([points.real, points.imag])


def _draw_graph(ax: Any, graph: Graph, spots: Any, strokes: Sequence[tuple[int, Any, float]]) -> None:
    """Each link keeps to its right, so that opposite and parallel links stay apart."""
    from matplotlib.collections import LineCollection
    from matplotlib.patches import FancyArrowPatch

    if len(graph.nodes) <= LABELLED_NODES and len(strokes) <= 400:
        lanes, roads = dict[tuple[int, int], int](), set(zip(graph.tails, graph.heads, strict=True))
        for link, colour, width in strokes:
            ends = graph.tails[link], graph.heads[link]
            lane = lanes[ends] = lanes.get(ends, -1) + 1
            bend = 0.12 * (ends[::-1] in roads) + 0.3 * lane
            style: dict[str, Any] = {
                "arrowstyle": "-|>",
                "connectionstyle": f"arc3,rad={bend}",
                "mutation_scale": 9,
            }
            arrow = FancyArrowPatch(*spots[list(ends)], color=colour, lw=width, shrinkA=9, shrinkB=9, **style)
            ax.add_patch(arrow)
        box = {"boxstyle": "round", "facecolor": "white", "edgecolor": "grey"}
        for label, spot in zip(graph.nodes, spots, strict=True):
            name = printable(shorten(label, 14))
            ax.text(*spot, name, ha="center", va="center", fontsize=8, bbox=box, parse_math=False)
    else:
        links, colours, widths = zip(*strokes, strict=True)
        lines = spots[np.array([graph.tails, graph.heads]).T[list(links)]]
        along = lines[:, 1] - lines[:, 0]
        right = along[:, ::-1] * [1, -1] / np.maximum(np.hypot(*along.T), 1e-12)[:, None]
        ax.add_collection(LineCollection(lines + 0.002 * right[:, None], colors=colours, linewidths=widths))
    across, up = _extent(spots).T
    ax.set(xlim=across, ylim=up, aspect="equal")
    ax.set_axis_off()
