"""Solving and proving road networks, beside AequilibraE's `bfw`, which reaches a gap of 1e-6 unproved.

Set ROBUSTCHECK_TNTP to a folder that holds the TNTP files of Sioux Falls, Anaheim, Winnipeg and Chicago
Sketch, at any depth. Otherwise generated grid cities stand in for them.
"""

import os
import random
from collections.abc import Callable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import robustcheck
from benchmarks.harness import Cost, Peer, Row, both, budget, peer

PEER = "AequilibraE `bfw` to 1e-6"
PUBLISHED = ("SiouxFalls", "Anaheim", "Winnipeg", "ChicagoSketch")
GRIDS = ((6, 12), (15, 40), (25, 80), (32, 150))  # side, zones


def grid_city(folder: Path, side: int, zones: int) -> Path:
    """Two-way streets on a square grid, loaded to about their capacity. Zones hang off random junctions."""
    draw, first = random.Random(side), zones + 1
    streets = [(k, k + 1) for k in range(side * side) if (k + 1) % side]
    streets += [(k, k + side) for k in range(side * side - side)]
    roads = [(first + a, first + b, draw.randint(600, 1800), draw.uniform(1, 3)) for a, b in streets]
    roads += [(zone, first + k, 10**6, 1) for zone, k in enumerate(draw.sample(range(side * side), zones), 1)]
    links = [f"{a} {b} {c} 1 {t:.3f} 0.15 4 0 0 1 ;" for *ends, c, t in roads for a, b in (ends, ends[::-1])]
    path = folder / f"Grid{side}_net.tntp"
    path.write_text("\n".join([f"<FIRST THRU NODE> {first}", "<END OF METADATA>", *links]))
    trips, mean = ["<END OF METADATA>"], 3000 * side / zones**2
    for origin in range(1, first):
        trips += [f"Origin {origin}", *(f"{k} : {draw.expovariate(1 / mean):.2f};" for k in range(1, first))]
    path.with_name(f"Grid{side}_trips.tntp").write_text("\n".join(trips))
    return path


def aequilibrae(section: dict[str, Any]) -> Callable[[], Any]:
    """The call is the assignment alone. The script also builds the graph, but reads no file."""
    os.environ["AEQ_SHOW_PROGRESS"] = "FALSE"
    import numpy as np
    import pandas as pd
    from aequilibrae.matrix import AequilibraeMatrix
    from aequilibrae.paths import Graph, TrafficAssignment, TrafficClass

    links = pd.DataFrame(section["links"]).rename(columns={"from": "a_node", "to": "b_node"})
    numbers = links[["free_flow_time", "capacity", "b", "power"]].astype(float)
    numbers = numbers.fillna({"capacity": 1, "b": 0, "power": 1})
    graph, count = Graph(), max([*section["zones"], *(max(row[:2]) for row in section["demand"])])
    graph.network = links[["a_node", "b_node"]].join(numbers).assign(link_id=links.index + 1, direction=1)
    graph.prepare_graph(np.arange(1, count + 1))
    graph.set_graph("free_flow_time")
    graph.set_blocked_centroid_flows(bool(section["zones"]))
    demand = AequilibraeMatrix()
    demand.create_empty(zones=count, matrix_names=["trips"], memory_only=True)
    demand.index[:], demand.matrices[:] = np.arange(1, count + 1), 0
    for origin, destination, amount in section["demand"]:
        demand.matrices[origin - 1, destination - 1, 0] = float(amount)
    demand.computational_view(["trips"])
    assignment = TrafficAssignment()
    assignment.set_classes([TrafficClass("car", graph, demand)])
    assignment.set_vdf("BPR")
    assignment.set_vdf_parameters({"alpha": "b", "beta": "power"})
    assignment.set_capacity_field("capacity")
    assignment.set_time_field("free_flow_time")
    assignment.set_algorithm("bfw")
    assignment.max_iter, assignment.rgap_target = 2000, 1e-6
    return assignment.execute


def summed(costs: list[Cost | None]) -> Cost | None:
    return Cost(sum(cost.seconds for cost in costs if cost)) if all(costs) else None


def measure(folder: Path) -> Iterator[Row]:
    if published := os.environ.get("ROBUSTCHECK_TNTP"):
        *paths, largest = (next(Path(published).rglob(f"{name}_net.tntp")) for name in PUBLISHED)
    else:
        *paths, largest = (grid_city(folder, *size) for size in GRIDS)
    rows = []
    for path in paths:
        if Fraction((result := robustcheck.certify(path)).relative_gap) > 1e-12:
            raise RuntimeError(f"{path.name} was not solved to a relative gap of 1e-12")
        theirs = peer(PEER, aequilibrae, result.model.document()["network"], repeat=1, needs="aequilibrae")
        rows.append(Row(path.stem.removesuffix("_net"), *both("certify", path), theirs))
        yield rows[-1]
    cli, api, script, call = map(
        summed, zip(*((row.cli, row.api, *row.peer[1:3]) for row in rows), strict=True)
    )
    yield Row("those three, summed", cli, api, Peer(PEER, script, call), "2")
    name, saved = largest.stem.removesuffix("_net"), folder / "certificate.json"
    solving = both("certify", largest, flags=["-o", saved], repeat=1)
    yield Row(name, *solving, budget(300), "1, 4 GB")
    yield Row(
        f"verify {name}", *both("verify", saved, repeat=1), Peer("solving and proving it", *solving), "1"
    )
