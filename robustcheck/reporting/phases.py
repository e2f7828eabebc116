"""Robust regions and phase diagrams, drawn onto a matplotlib Axes. Pictures prove nothing."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from robustcheck.check.certificate import Certificate
from robustcheck.check.parametric.region import domain_of
from robustcheck.check.parametric.rule import family_of
from robustcheck.errors import InputError, unknown
from robustcheck.formulas.floats import evaluate
from robustcheck.formulas.intervals import INF, NEG_INF
from robustcheck.formulas.reals import to_float
from robustcheck.models.documents import real
from robustcheck.reporting.figures.labels import label as pretty

COLOURS = {
    "robust": "#2a78b5",
    "bounded": "#2a78b5",
    "not-robust": "#f0b95b",
    "hypothesis-fails": "#f0b95b",
    "not-equilibrium": "#c8553d",
    "undecided": "#b8b8b8",
    "not covered": "#eeeeee",
    "error": "#333333",
}
RESOLUTION = 400


def _legend(axes: Any, colours: Mapping[str, Any]) -> None:
    from matplotlib.patches import Patch

    patches = [Patch(facecolor=colour, edgecolor="grey", label=name) for name, colour in colours.items()]
    axes.legend(handles=patches, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False)


def draw_verdicts(axes: Any, grid: Mapping[str, Any], verdicts: Any) -> None:
    """A phase diagram. `grid` has one or two axes, and `verdicts` is indexed by them in that order."""
    from matplotlib.colors import ListedColormap

    names, codes = np.unique(np.asarray(verdicts), return_inverse=True)
    colours = {name: COLOURS.get(name, f"C{k}") for k, name in enumerate(names)}
    palette = ListedColormap(list(colours.values()))
    _mesh(axes, grid, codes.reshape(np.shape(verdicts)), cmap=palette, vmin=-0.5, vmax=len(names) - 0.5)
    _legend(axes, colours)


def draw_values(axes: Any, grid: Mapping[str, Any], values: Any, label: str, share: bool = False) -> None:
    """A number over a grid of one or two axes. Cells without a finite value stay blank.

    A `share` is drawn on the whole scale from 0 to 1.
    """
    values = np.ma.masked_invalid(np.asarray(values, dtype=float))
    if len(grid) == 2:
        scale = {"vmin": 0, "vmax": 1} if share else {}
        axes.figure.colorbar(_mesh(axes, grid, values, cmap="viridis", **scale), ax=axes, label=label)
    else:
        ((name, ticks),) = grid.items()
        order = np.argsort(ticks)
        axes.plot(np.asarray(ticks)[order], values[order], marker="." if len(ticks) < 60 else None)
        axes.set(xlabel=pretty(name), ylabel=label, xscale=_scale(np.sort(ticks)))
        axes.set_xlim(_edges(np.sort(ticks))[[0, -1]])  # as in the diagram of verdicts beside it
        if share:
            axes.set_ylim(-0.05, 1.05)


def _scale(ticks: Any) -> str:
    """Logarithmic for sorted values in about geometric progression."""
    if len(ticks) < 3 or ticks[0] <= 0 or ticks[-1] < 10 * ticks[0]:
        return "linear"
    steps = np.diff(np.log(ticks))
    return "log" if steps.max() < 1.5 * steps.min() else "linear"


def _edges(ticks: Any) -> Any:
    if _scale(ticks) == "log":
        return np.exp(_between(np.log(ticks)))
    return _between(ticks)


def _between(ticks: Any) -> Any:
    if len(ticks) == 1:
        return ticks[0] + np.array([-0.5, 0.5])
    middles = (ticks[1:] + ticks[:-1]) / 2
    return np.concatenate([[2 * ticks[0] - middles[0]], middles, [2 * ticks[-1] - middles[-1]]])


def _mesh(axes: Any, grid: Mapping[str, Any], cells: Any, **style: Any) -> Any:
    (across, xs), (up, ys) = [*grid.items(), ("", [0.0])][:2]
    columns, rows = np.argsort(xs), np.argsort(ys)
    cells = cells.reshape(len(xs), len(ys))[columns][:, rows]
    axes.set(xlabel=pretty(across), ylabel=pretty(up), xscale=_scale(np.sort(xs)), yscale=_scale(np.sort(ys)))
    if not up:
        axes.set_yticks([])
    edges = _edges(np.asarray(xs)[columns]), _edges(np.asarray(ys)[rows])
    return axes.pcolormesh(*edges, cells.T, rasterized=True, **style)


def draw_region(certificate: Certificate, axes: Any, names: Sequence[str] = ()) -> None:
    """The region over two parameters, by default the first two, with the others at the model's values.

    Contours give the margin, and a dot marks the model's values. An unbounded range is cut off.
    """
    question, claims = certificate.question, certificate.claims
    if question["ask"] != "region":
        raise InputError("only a region can be drawn")
    family = family_of(certificate.model, tuple(question["parameters"]))
    ranges = domain_of(family, question["ranges"]).ranges
    known = {symbol.data: symbol for symbol in family.symbols}
    if strange := [name for name in names if name not in known]:
        raise unknown("symbolic parameter", strange[0], known)
    reference = certificate.witness["reference"]
    values: dict[Any, Any] = {symbol: real(reference[name], name) for name, symbol in known.items()}
    grid, here = {}, []
    for name in list(names or known)[:2]:
        span, value = ranges[known[name]], values[known[name]]
        reach = 1.5 * (abs(value) or 1)
        low = value - reach if span.low is NEG_INF else to_float(span.low)
        grid[name] = np.linspace(low, value + reach if span.high is INF else to_float(span.high), RESOLUTION)
        here.append(value)
    mesh = np.meshgrid(*grid.values(), indexing="ij")
    values |= {known[name]: ticks for name, ticks in zip(grid, mesh, strict=True)}

    def where(inequalities: list[str] | None) -> Any:
        inside = np.full(mesh[0].shape, inequalities is not None)
        for left, op, right in (family.scope.comparisons(text)({})[0] for text in inequalities or ()):
            inside &= evaluate([left - right if ">" in op else right - left], values)[0] >= 0
        return inside

    covered, robust = where(claims["assumptions"]), where(claims["region"])
    finite = claims["formula"] not in (None, "inf")
    margin = evaluate([family.formula(claims["formula"])], values)[0] if finite else np.nan
    stationary = where(claims.get("stationary")) if claims["free"] else margin >= 0
    others = np.where(stationary, "not-robust", "not-equilibrium")
    draw_verdicts(axes, grid, np.where(covered, np.where(robust, "robust", others), "not covered"))
    if len(grid) == 2 and finite and (covered & robust).any():
        margin = np.where(covered & robust, margin, np.nan)
        if np.nanmax(margin) > np.nanmin(margin):
            lines = axes.contour(*mesh, np.ma.masked_invalid(margin), 5, colors="white", linewidths=0.7)
            axes.clabel(lines, fontsize=8)
    axes.plot(here[0], here[1] if here[1:] else 0, "o", color="black", markeredgecolor="white")
