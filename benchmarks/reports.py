"""A whole report, against the steps that it replaces: certify, simulate with a plot, and run TeX."""

import shutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import robustcheck
from benchmarks.harness import Cost, Peer, Row, both, budget, call, command, process, written
from benchmarks.models import at_capacity


def by_hand(model: Any, folder: Path) -> Peer:
    """After a report has been written into `folder`."""
    steps = [command("certify", model), command("simulate", model, "--plot", folder / "runs.pdf")]
    if shutil.which("pdflatex"):
        steps.append(process("sh", "-c", 'cd "$0" && pdflatex -interaction=batchmode report.tex', folder))
    return Peer("`certify`, `simulate --plot` and one pdflatex", Cost(sum(step.seconds for step in steps)))


def large_report(kind: str, folder: Path) -> Callable[[], Any]:
    import numpy as np

    draw, stay = np.random.default_rng(0), np.eye(1000)
    if kind == "game":
        return partial(robustcheck.report, [draw.random((1000, 1000)) + 2 * stay] * 2, folder, [3, 3])
    move = (np.roll(stay, 1, axis=1) + stay[draw.permutation(1000)]) / 2
    return partial(
        robustcheck.report, robustcheck.mdp(np.array([stay, move]), draw.integers(0, 9, (1000, 2))), folder
    )


def measure(folder: Path) -> Iterator[Row]:
    output, models = folder / "report", {study: study for study in ("cournot", "skewed", "grid-city")}
    for name, model in (models | {"1,000 firms": written(folder / "firms.toml", at_capacity(1000))}).items():
        yield Row(name, *both("report", model, output=output, repeat=2), by_hand(model, output))
    for name, kind in (("a 1000×1000 array game", "game"), ("a 1,000-state MDP", "mdp")):
        yield Row(name, None, call(large_report, kind, output, repeat=2), budget(10), "1")
