"""Simulated runs against what is proved of them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from robustcheck.models.documents import Document, real
from robustcheck.reporting.figures.labels import label, plain
from robustcheck.reporting.runs import plot_distance, plot_trajectories
from robustcheck.simulation.games.rates import summed_steps
from robustcheck.simulation.intervals import clopper_pearson
from robustcheck.simulation.runs import Runs

PROVED = "#b02020"
MOST_VARIABLES, MOST_TIMES = 4, 400
RESOLVED = 1e-12  # of the largest distance


def _horizon(times: np.ndarray, distances: np.ndarray, share: float) -> int:
    """A little past the last time at which the distance exceeds this share of its largest value."""
    moving = np.flatnonzero(~(distances <= share * np.nan_to_num(distances).max()))
    return int(
        min(times[-1], max(10, 1.3 * times[min(moving[-1] + 1, len(times) - 1)]) if len(moving) else np.inf)
    )


def _legend(ax: Any, handles: Any, labels: list[str]) -> None:
    """Above the axes, where it hides nothing."""
    columns = 4 if max(map(len, labels)) <= 4 else 2
    style = {
        "frameon": False,
        "handlelength": 1.4,
        "columnspacing": 0.8,
        "handletextpad": 0.4,
        "borderpad": 0,
    }
    ax.legend(handles, labels, loc="lower right", bbox_to_anchor=(1, 1), ncols=columns, **style)


def _liveliest(spans: np.ndarray, target: np.ndarray | None) -> np.ndarray:
    """The variables that move most, leaving out those whose level would dwarf the movement."""
    order = np.argsort(-spans, kind="stable")
    if target is not None:
        order = order[np.abs(target[order] - target[order[0]]) <= 4 * spans[order[0]]]
    return np.sort(order[:MOST_VARIABLES])


def _route(name: str) -> str:
    first, *_, last = [*name.split(" → ")] * 2
    return plain(name if len(name) <= 24 else f"{first} → … → {last}", 24)


def draw_paths(runs: Runs, names: Mapping[str, str], logarithmic: bool, ax: Any) -> None:
    """The variables that move most, until they settle. `names` replaces some variables' own in the legend."""
    paths = np.clip(np.nan_to_num(runs.trajectories), -1e300, 1e300)
    places = _liveliest(np.ptp(paths, axis=1).max(axis=0), runs.target)
    kept = len(runs.times)
    if runs.target is not None and not logarithmic:
        distances = np.abs(paths - runs.target)[..., places].max(axis=(0, 2))
        kept = max(1, int(np.searchsorted(runs.times, _horizon(runs.times, distances, 0.01), "right")))
    steps = (
        np.unique((np.geomspace if logarithmic else np.linspace)(1, kept, MOST_TIMES).round().astype(int)) - 1
    )
    chosen = [runs.names[k] for k in places]
    plot_trajectories(
        replace(runs, times=runs.times[steps], trajectories=runs.trajectories[:, steps]), ax, chosen
    )
    if logarithmic:
        ax.set_xscale("log")
    else:
        ax.locator_params(axis="x", integer=True)
    labels = [_route(names[name]) if name in names else label(name, 16) for name in chosen]
    _legend(ax, ax.get_legend().legend_handles, labels)


def draw_distance(runs: Runs, ax: Any) -> None:
    plot_distance(runs, ax)
    ax.set_xscale("log")
    _legend(ax, ax.get_legend().legend_handles, [text.get_text() for text in ax.get_legend().get_texts()])


def _finish(ax: Any, ylabel: str) -> None:
    ax.set(xlabel="step", ylabel=ylabel)
    ax.spines[["top", "right"]].set_visible(False)
    _legend(ax, *ax.get_legend_handles_labels())


def draw_rate(runs: Runs, claims: Document, exponent: float, ax: Any) -> None:
    """The distances while floats resolve them, with the proved law. Steps fall like 1/t^exponent."""
    rate, envelope, times = claims["rate"], claims["envelope"], runs.checkpoints
    low, median, high = np.quantile(runs.distance, [0.1, 0.5, 0.9], axis=0)
    last = _horizon(times, median, RESOLVED)
    promised = int(envelope["steps"] or 0) if envelope["probability"] != "0" else 0
    sloped = rate["law"] != "finite-time" and median.max() > 0
    shown = median > RESOLVED * median.max() if sloped else times <= max(last, 1.3 * promised)
    ax.fill_between(times[shown], low[shown], high[shown], alpha=0.25, linewidth=0, label="10% to 90%")
    ax.plot(times[shown], median[shown], marker="." if shown.sum() < 12 else None, label="median")
    if sloped and median[shown].max() > 10 * median[shown].min():
        ax.set(yscale="log", xscale="log" if rate["law"] == "power" else "linear")
    if sloped and rate["law"] in ("geometric", "power") and times[shown][-1] > 2:
        t = np.geomspace(2, times[shown][-1], 200)
        clock = summed_steps(t, exponent)
        constant = real(rate["constant"][0]) if rate.get("constant") else None
        logs = -real(rate["exponent"]) * np.log(clock) if "exponent" in rate else -(constant or 0) * clock
        height = np.log(constant) if "exponent" in rate and constant else np.log(median[shown][-1]) - logs[-1]
        seen = logs + height < np.log(10 * high.max())
        ax.plot(t[seen], np.exp((logs + height)[seen]), "--", color=PROVED, label="proved rate")
    if 0 < promised <= 1.3 * times[shown][-1]:
        ax.plot(promised, real(envelope["tolerance"]), "v", color=PROVED, label="proved by then")
    _finish(ax, "distance (maximum norm)")


def _draw_share(ax: Any, times: np.ndarray, counts: np.ndarray, total: int) -> None:
    shown = np.unique(np.searchsorted(times, np.geomspace(1, times[-1], 16).round()))
    times, counts = times[shown], counts[shown]
    low, high = np.transpose([clopper_pearson(int(count), total) for count in counts])
    ax.vlines(times, low, high, alpha=0.3, linewidth=2, label="95% interval")
    ax.plot(times, counts / total, ".", markersize=4, label="observed", clip_on=False)
    ax.set_xscale("log")


def draw_exits(runs: Runs, claims: Document, ax: Any) -> None:
    exits, times = np.asarray(runs.exit_step)[:, 0], runs.checkpoints
    _draw_share(ax, times, np.searchsorted(np.sort(exits[exits > 0]), times, "right"), len(exits))
    ax.axhline(1 - real(claims["probability"]), linestyle="--", color=PROVED, label="proved bound")
    ax.set_ylim(0, 1.05 * ax.get_ylim()[1])
    _finish(ax, "share of runs that have left")


def draw_stragglers(runs: Runs, envelope: Document, ax: Any) -> None:
    """For a guarantee with no region to leave: who is still to stray past the tolerance."""
    firsts = runs.stretches
    later = np.maximum.accumulate(runs.worst[:, ::-1], axis=1)[:, ::-1]
    _draw_share(ax, firsts, (later > real(envelope["tolerance"]) + RESOLVED).sum(axis=0), len(later))
    if envelope["steps"]:
        first, bound = float(envelope["steps"]), 1 - real(envelope["probability"])
        ax.plot(
            [first, first, max(2 * first, firsts[-1])],
            [1, bound, bound],
            "--",
            color=PROVED,
            label="proved bound",
        )
    ax.set_yscale("symlog", linthresh=1e-3)
    ax.set_ylim(0, 1.5)
    _finish(ax, "share of runs yet to settle")
