"""The flow of a vector field, in the plane of two components with the others at zero."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from robustcheck.formulas import floats
from robustcheck.formulas.expression import Expr, Node, variables
from robustcheck.reporting.figures.labels import label

FLOW, LEVELS = "#2f6db3", "#e08a1e"


def _values(formulas: Sequence[Expr], symbols: Sequence[Node], grid: Sequence[Any]) -> list[Any]:
    at = defaultdict(float, zip(symbols, grid, strict=True))
    found = floats.evaluate(formulas, {symbol: np.float64(0) + at[symbol] for symbol in variables(*formulas)})
    return [np.ma.masked_invalid(value + 0 * grid[0]) for value in found]


def draw_flow(symbols: Sequence[Node], h: Sequence[Expr], lyapunov: Expr | None, name: str, ax: Any) -> None:
    """Streamlines with the level sets of `lyapunov`; for one component, the graph of h with its flow."""
    symbols, h, reach = symbols[:2], h[:2], np.linspace(-3, 3, 121)
    ax.set_xlabel(label(symbols[0].data))
    if len(symbols) == 1:
        (speed,) = _values(h, symbols, [reach])
        ax.axhline(0, color="grey", linewidth=0.6)
        ax.plot(reach, np.ma.masked_outside(speed, -1e200, 1e200), color=FLOW)
        for x, way in zip(reach[5::10], np.sign(speed.filled(0))[5::10], strict=True):
            ax.plot(x, 0, marker={1: ">", -1: "<", 0: "o"}[way], color=FLOW, markersize=4)
        ax.set_ylabel(name)
        return
    grid = np.meshgrid(reach, reach)
    across, up = _values(h, symbols, grid)
    if (speed := np.ma.hypot(across, up)).filled(0).any():
        style = {"color": FLOW, "linewidth": 0.6, "arrowsize": 0.7, "density": 0.7}
        ax.streamplot(reach, reach, across / speed, up / speed, **style)
    if lyapunov is not None and np.ptp((levels := _values([lyapunov], symbols, grid)[0]).filled(0)) > 0:
        ax.contour(
            *grid,
            levels,
            np.unique(np.quantile(levels.compressed(), [0.05, 0.2, 0.45])),
            colors=LEVELS,
            linewidths=1,
        )
    ax.plot(0, 0, "ko", markersize=3)
    ax.set(ylabel=label(symbols[1].data), xlim=(-3, 3), ylim=(-3, 3), aspect="equal")
