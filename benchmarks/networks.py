"""Solving and proving road networks, beside AequilibraE's `bfw`, which reaches a gap of 1e-6 unproved.

Set ROBUSTCHECK_TNTP to a folder that holds the TNTP files of Sioux Falls, Anaheim, Winnipeg and Chicago
Sketch, at any depth. Otherwise generated grid cities stand in for them.
"""

import os
import random
import tempfile
import time
from collections.abc import Iterator
from fractions import Fraction
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np

import robustcheck
from benchmarks.harness import Row, timed, timed_command

PEER = "AequilibraE bfw to 1e-6 (at most 2,000 iterations)"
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


def aequilibrae_seconds(path: Path) -> float | None:
    """The assignment alone: reading the files and building the graph are not counted."""
    if find_spec("aequilibrae") is None:
        return None
    os.environ["AEQ_SHOW_PROGRESS"] = "FALSE"
    import pandas as pd
    from aequilibrae.matrix import AequilibraeMatrix
    from aequilibrae.paths import Graph, TrafficAssignment, TrafficClass

    section = robustcheck.load(path).document()["network"]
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
    start = time.perf_counter()
    assignment.execute()
    return time.perf_counter() - start


def prove(path: Path) -> None:
    if Fraction(robustcheck.certify(path).relative_gap) > 1e-12:
        raise RuntimeError(f"{path.name} was not solved to a relative gap of 1e-12")


def measure() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        if folder := os.environ.get("ROBUSTCHECK_TNTP"):
            *paths, largest = (next(Path(folder).rglob(f"{name}_net.tntp")) for name in PUBLISHED)
        else:
            *paths, largest = (grid_city(Path(scratch), *size) for size in GRIDS)
        rows = []
        for path in paths:
            job, theirs = f"Solve and prove {path.stem.removesuffix('_net')}", aequilibrae_seconds(path)
            seconds, megabytes = timed_command("certify", path, "--json", repeat=2)
            rows.append(Row(job, "CLI", seconds, PEER, theirs, megabytes=megabytes))
            yield rows[-1]
            yield Row(job, "API", timed(partial(prove, path), 2), PEER, theirs)
        theirs = sum(row.their_seconds or 0 for row in rows) or None
        yield Row("Those three, summed", "CLI", sum(row.seconds for row in rows), PEER, theirs, 2)
        name, saved = largest.stem.removesuffix("_net"), Path(scratch, "certificate.json")
        seconds, megabytes = timed_command("certify", largest, "-o", saved, repeat=1)
        yield Row(f"Solve and prove {name}", "CLI", seconds, "a budget of five minutes", 300, 1, megabytes)
        checking, megabytes = timed_command("verify", saved, repeat=1)
        yield Row(f"Verify {name}", "CLI", checking, "solving and proving it", seconds, 1, megabytes)
