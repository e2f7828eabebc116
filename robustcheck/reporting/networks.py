"""A network certificate as tables and as a picture. Table bounds are decimals, rounded outwards."""

from collections.abc import Mapping, Sequence
from math import inf, isfinite
from typing import Any

from flint import fmpq

from robustcheck.check.certificate import Certificate
from robustcheck.errors import InputError, printable, shorten
from robustcheck.models.networks.graph import Graph, Route
from robustcheck.reporting.decimals import DIGITS, decimal, outwards

Table = tuple[list[str], list[list[str]]]  # a header and rows
Positions = Mapping[Any, Sequence[float]]

LABELLED_NODES = 60
TIED_COLOUR, ONLY_COLOUR, IDLE_COLOUR = "#d62728", "#8c7b6b", "#c8c8c8"


def _float(exact: str) -> float:
    return float(decimal(exact))


def link_table(certificate: Certificate, digits: int = DIGITS) -> Table:
    """Each link in file order, with its flow and the proved bounds at the true equilibrium."""
    header = ["link", "from", "to", "flow", "flow_lower", "flow_upper", "cost_lower", "cost_upper"]
    rows = []
    for place, link in enumerate(certificate.claims["links"]):
        bounds = [*outwards(link["flow_bounds"], digits), *outwards(link["cost"], digits)]
        flow = decimal(link["flow"], digits=digits)
        rows.append([str(place), str(link["from"]), str(link["to"]), flow, *bounds])
    return header, rows


def pair_table(certificate: Certificate, places: Sequence[int] | None = None, digits: int = DIGITS) -> Table:
    """The pairs at `places` (all, by default), with bounds on the gap and on the least route cost."""
    header = [
        "origin",
        "destination",
        "demand",
        "verdict",
        "gap_lower",
        "gap_upper",
        "cost_lower",
        "cost_upper",
    ]
    pairs, rows = certificate.claims["pairs"], []
    for place in range(len(pairs)) if places is None else places:
        pair, demand = pairs[place], decimal(str(certificate.model.pairs[place].demand), digits=digits)
        bounds = [*outwards([pair["gap"], pair["gap_upper"]], digits), *outwards(pair["cost"], digits)]
        rows.append([str(pair["origin"]), str(pair["destination"]), demand, pair["verdict"], *bounds])
    return header, rows


def most_fragile(certificate: Certificate, robust: bool | None = None) -> list[int]:
    """Places of pairs by rising gap, then falling demand: all, the robust ones, or the others."""
    pairs, demands = certificate.claims["pairs"], certificate.model.pairs
    kept = (k for k, pair in enumerate(pairs) if robust in (None, pair["verdict"] == "robust"))
    return sorted(kept, key=lambda k: (_float(pairs[k]["gap"]), -demands[k].demand))


def best_routes(certificate: Certificate, places: Sequence[int]) -> list[Route]:
    """A cheapest route of each of these pairs at the lower costs. For a robust pair it is the best route."""
    network, trees = certificate.model, {}
    lower = [fmpq(link["cost"][0]) for link in certificate.claims["links"]]
    for origin in {network.pairs[place].origin for place in places}:
        trees[origin] = network.graph.tree(origin, lower)
    return [network.graph.route(trees[network.pairs[k].origin], network.pairs[k].destination) for k in places]


def link_fragility(certificate: Certificate) -> list[float | None]:
    """Per link, how much dearer a route is that avoids it, at the least over the origins that use it.

    It is the cheapest way for such an origin to enter the link's head differently: 0 where routes merge
    within the proved error, infinite where there is no other way in, None for an unused link.
    """
    network, links = certificate.model, certificate.claims["links"]
    graph, found = network.graph, list[float | None]([None] * len(links))
    lower, upper = ([_float(link["cost"][end]) for link in links] for end in (0, 1))
    for origin, steps in zip(network.origins, certificate.witness["flows"], strict=True):
        low, high = graph.tree(origin, lower), graph.tree(origin, upper).cost
        for link in (step[0] if isinstance(step, list) else step for step in steps):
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
    flows = [_float(link["flow"]) for link in certificate.claims["links"]]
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


def _layout(graph: Graph, positions: Positions | None) -> Any:
    """Coordinates per node, scaled to a unit square."""
    import numpy as np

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
    import networkx as nx
    import numpy as np

    count, plain = len(graph.nodes), nx.Graph(zip(graph.tails, graph.heads, strict=True))
    hops = np.zeros((count, min(count, 50)))
    for column in range(hops.shape[1]):
        pivot = int(hops[:, :column].min(axis=1).argmax()) if column else 0
        reach = nx.single_source_shortest_path_length(plain, pivot)
        apart = max(reach.values()) + 2
        hops[:, column] = [reach.get(node, apart) for node in range(count)]
    squares = hops**2 - (hops**2).mean(axis=0)
    axes, sizes, _ = np.linalg.svd(squares - squares.mean(axis=1, keepdims=True), full_matrices=False)
    spots = axes[:, :2] * np.sqrt(sizes[:2])
    if 2 < count <= 300 and nx.is_connected(plain):
        spots += np.random.default_rng(0).normal(0, 0.01 * np.ptp(spots), spots.shape)
        refined = nx.kamada_kawai_layout(plain, pos=dict(enumerate(spots)))
        spots = np.array([refined[node] for node in range(count)])
    return spots


def _draw_graph(ax: Any, graph: Graph, spots: Any, strokes: Sequence[tuple[int, Any, float]]) -> None:
    """Each link keeps to its right, so that opposite and parallel links stay apart."""
    import numpy as np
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
    width, height = spots.max(axis=0)
    room = 0.06 + 0.2 * (1 - np.array([width, height]))
    ax.set(xlim=(-room[0], width + room[0]), ylim=(-room[1], height + room[1]), aspect="equal")
    ax.set_axis_off()
