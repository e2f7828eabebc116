"""Plots of simulated runs, each onto a matplotlib Axes that the caller supplies."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from robustcheck.errors import InputError, unknown
from robustcheck.models.files import write_file
from robustcheck.reporting.figures.labels import label
from robustcheck.simulation.runs import Runs

MOST_VARIABLES, MOST_PATHS = 6, 20
FORMATS = ("png", "pdf", "svg")
LARGEST = 1e200  # Larger values overflow matplotlib's own arithmetic, and are left out.


def _drawable(values: np.ndarray) -> np.ndarray:
    return np.where(np.abs(values) < LARGEST, values, np.nan)


def _finish(runs: Runs, axes: Any, lines: Sequence[Any], labels: Sequence[str]) -> None:
    failed = int((~runs.finite).sum())
    axes.set_xlabel(
        "step" + (f" ({failed:,} of {len(runs.final):,} runs failed, and end early)" if failed else "")
    )
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(lines, labels, frameon=False, fontsize="small")


def plot_trajectories(runs: Runs, axes: Any, variables: Sequence[str] | None = None) -> None:
    """The kept paths, in a colour per variable, with the target dashed. By default, the first few variables."""
    if not len(runs.times):
        raise InputError("no trajectories were kept; simulate with trajectories=10, for instance")
    names = list(runs.names)
    chosen = names[:MOST_VARIABLES] if variables is None else list(variables)
    if strange := [name for name in chosen if name not in names]:
        raise unknown("variable", strange[0], names)
    paths = _drawable(runs.trajectories[:MOST_PATHS][..., [names.index(name) for name in chosen]])
    lines = []
    for j, name in enumerate(chosen):
        style = {"color": f"C{j}", "linewidth": 0.8}
        axes.plot(runs.times, paths[..., j].T, alpha=max(0.35, 1 / len(paths)), **style)
        lines += axes.plot([], [], color=f"C{j}")
        if runs.target is not None:
            axes.axhline(runs.target[names.index(name)], linestyle="--", **style)
    sizes = np.nan_to_num(np.abs(paths))
    if sizes.max() > 1e4 * (unit := max(sizes[:, : sizes.shape[1] // 100 + 2].max(), 1.0)):
        decades = np.log10(sizes.max() / unit)
        axes.set_yscale("symlog", linthresh=10 ** np.ceil(np.log10(unit)), linscale=decades / 4)
        axes.yaxis.get_major_locator().set_params(numticks=7)
    axes.set_ylabel("iterate")
    _finish(runs, axes, lines, list(map(label, chosen)))


def plot_distance(runs: Runs, axes: Any) -> None:
    """The median distance from the target, with the middle 80% of the runs that have not failed by then."""
    alive = ~np.isnan(runs.distance).all(axis=0)
    times, distances = runs.checkpoints[alive], runs.distance[:, alive]
    levels = (
        np.nanquantile(distances, [0.1, 0.5, 0.9], axis=0, method="nearest")
        if alive.any()
        else np.zeros((3, 0))
    )
    low, median, high = _drawable(levels)
    band = axes.fill_between(times, low, high, color="C0", alpha=0.25, linewidth=0)
    (line,) = axes.plot(times, median, color="C0")
    positive = median[median > 0]
    if len(positive) and positive.max() > 20 * positive.min():
        if len(positive) == len(median[1:]) + bool(median[0]):
            axes.set_yscale("log", nonpositive="clip" if median[0] else "mask")
        else:  # The runs arrive exactly, and a logarithm cannot show 0.
            axes.set_yscale("symlog", linthresh=max(positive.min(), 1e-16 * positive.max()))
            axes.set_ylim(bottom=0)
    axes.set_ylabel("largest entry, in absolute value" if runs.target is None else "distance (maximum norm)")
    _finish(runs, axes, [line, band], ["median", "10% to 90% of runs"])


def plot_format(path: str | os.PathLike[str]) -> str:
    if (suffix := Path(path).suffix.lower().lstrip(".")) not in FORMATS:
        raise InputError(f"{path}: the name of a plot ends in .png, .pdf or .svg")
    return suffix


def save_panels(
    panels: Sequence[Callable[[Any], object]], size: tuple[float, float], path: str | os.PathLike[str]
) -> None:
    """Draw panels side by side, each of `size` inches, to a file in the format that its name gives."""
    from robustcheck.reporting.figures.canvas import drawn

    write_file(path, drawn(panels, size, plot_format(path)))


def save_plots(runs: Runs, path: str | os.PathLike[str]) -> None:
    """The distances, beside the trajectories if any were kept."""
    plots: list[Any] = [plot_trajectories, plot_distance] if len(runs.times) else [plot_distance]
    save_panels([partial(plot, runs) for plot in plots], (5.5, 3.8), path)
