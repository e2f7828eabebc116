"""A whole report, against the steps that it replaces: certify, simulate with a plot, and run TeX."""

import shutil
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import robustcheck
from benchmarks.harness import Row, timed, timed_command, timed_process

BY_HAND = "certify, simulate --plot and pdflatex"


def _commands(job: str, model: list[str], folder: Path) -> Row:
    output, has_tex = folder / "report", shutil.which("pdflatex")
    seconds, megabytes = timed_command("report", *model, "-o", output, repeat=2)
    steps = [timed_command("certify", *model, repeat=2)]
    steps.append(timed_command("simulate", *model, "--plot", folder / "runs.pdf", repeat=2))
    if has_tex:
        steps.append(
            timed_process("sh", "-c", 'cd "$0" && pdflatex -interaction=batchmode report.tex', output)
        )
    return Row(job, "CLI", seconds, BY_HAND, sum(step for step, _ in steps), megabytes=megabytes)


def _large_models() -> Iterator[tuple[str, Any, Any]]:
    draw, stay = np.random.default_rng(0), np.eye(1000)
    yield "1000 × 1000 array game", robustcheck.game([draw.random((1000, 1000)) + 2 * stay] * 2), [3, 3]
    move = (np.roll(stay, 1, axis=1) + stay[draw.permutation(1000)]) / 2
    yield "1,000-state MDP", robustcheck.mdp(np.array([stay, move]), draw.integers(0, 9, (1000, 2))), None


def _certify_and_save(model: Any, at: Any, path: Path) -> None:
    robustcheck.certify(model, at).save(path)


def measure() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for study in ("cournot", "skewed", "grid-city"):
            yield _commands(f"Report on {study}", [study], folder)
        yield _commands(
            "Report on 1,000 firms", ["cournot-boundary", "--set", "n=1000", "--set", "a=5000"], folder
        )
        for job, model, at in _large_models():
            ours = timed(partial(robustcheck.report, model, folder / "report", at), repeat=1)
            bare = timed(partial(_certify_and_save, model, at, folder / "bare.json"), repeat=1)
            yield Row(f"Report on a {job}", "API", ours, "certify and save alone", bare)
