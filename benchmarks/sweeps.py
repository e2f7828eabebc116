"""Sweeps of each kind of model, against a loop over `certify`."""

from collections.abc import Callable, Iterator
from itertools import islice, product
from pathlib import Path
from typing import Any

import robustcheck
from benchmarks.harness import Row, both, peer, written

SAMPLE = 200  # cells of the loop, whose time is scaled up


def loop(model: Any, cells: list[dict[str, str]]) -> Callable[[], Any]:
    document = robustcheck.load(model).document()
    return lambda: tuple(robustcheck.certify(document, parameters=cell) for cell in cells)


def measure(folder: Path) -> Iterator[Row]:
    pointless = {
        key: value for key, value in robustcheck.load("cournot").document().items() if key != "point"
    }
    for name, model, axes, side in (
        ("a game with a point", "cournot", "a=0..30:{0},K=1..10:{0}", 100),
        ("a game with a point", "cournot", "a=0..30:{0},K=1..10:{0}", 316),
        ("a game without one", written(folder / "model.toml", pointless), "a=0..30:{0},K=1..10:{0}", 100),
        ("a recursion", "skewed", "p=0.6..1:{0},share=0.1..0.9:{0}", 70),
        ("a decision process", "queue-admission", "fee=1..20:{0},arrival=0.1..0.9:{0}", 70),
        ("a network", "braess", "d=0.1..3:{0},toll=0..1:{0}", 70),
    ):
        coarse = robustcheck.sweep(model, axes.format(15)).grid
        cells = [dict(zip(coarse, at, strict=True)) for at in islice(product(*coarse.values()), SAMPLE)]
        theirs = peer("a loop over `certify`", loop, model, cells).scaled(side**2 / SAMPLE)
        ours = both("sweep", model, grid=axes.format(side), output=folder / "out.csv", repeat=1)
        yield Row(f"{side**2:,} cells of {name}", *ours, theirs, "seconds")
