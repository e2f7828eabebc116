"""The action set with its cones and v(x*), in a plane through the point (after Figure 1 of the paper)."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from flint import fmpq

from robustcheck.formulas import floats
from robustcheck.formulas.expression import ZERO
from robustcheck.formulas.reals import bounds, to_float
from robustcheck.models.games.game import Profile
from robustcheck.models.games.polyhedra import Vector, sparse
from robustcheck.models.games.tangents import View
from robustcheck.reporting.figures.labels import label

SET, TANGENT, NORMAL, ARROW = "#c9d7e8", "#2f6db3", "#e08a1e", "#b02020"
Direction = dict[tuple[int, int], float]  # (player, variable) to entry


def centre_views(game: Any, centre: Profile, radius: str) -> list[View]:
    """The views from the centre of an enclosure, where a slope that is within its error is shown as 0."""
    noise, formulas = fmpq(radius) * 10**9, game if game.kind == "game" else game.as_formulas()
    return [
        view._replace(gradient=[x if bounds(x).magnitude > noise else ZERO for x in view.gradient])
        for view in formulas.views(centre)
    ]


def _candidates(views: Sequence[tuple[View, int]], move: Vector) -> Iterator[Direction]:
    for place, (view, i) in enumerate(views):
        axes = [sparse(apex.axis) for apex in view.cone.apexes]
        for z in ([move] if not place else []) + [*axes, *(view.cone.rays or ()), *view.cone.lines]:
            yield {(i, k): to_float(value) for k, value in z.items()}


def _plane(views: Sequence[tuple[View, int]], move: Vector) -> list[Direction]:
    """One or two orthonormal directions; a player's own two variables are kept as the axes."""
    first, i = views[0]
    if len(first.variables) == 2 and len(first.cone.lines) + len(first.cone.rays or ()) == 2:
        return [{(i, 0): 1.0}, {(i, 1): 1.0}]
    basis: list[Direction] = []
    for z in _candidates(views, move):
        size = np.hypot.reduce([0, *z.values()])
        for unit in basis:
            along = sum(value * z.get(key, 0) for key, value in unit.items())
            z = {key: z.get(key, 0) - along * unit.get(key, 0) for key in (z | unit if along else z)}
        if (length := np.hypot.reduce([0, *z.values()])) > 1e-6 * size:
            basis.append({key: abs(x) / length if len(z) == 1 else x / length for key, x in z.items()})
        if len(basis) == 2:
            break
    return basis


def _inside(
    game: Any, profile: Profile, basis: Sequence[Direction], steps: Sequence[Any], slack: float
) -> Any:
    """Which of the points x* + Σ step · direction are feasible."""
    feasible = np.ones(np.shape(steps[0]), dtype=bool)
    for i in {i for unit in basis for i, _ in unit}:
        touched = {k for unit in basis for player, k in unit if player == i}
        moved = [
            to_float(x)
            + sum(step * unit[i, k] for step, unit in zip(steps, basis, strict=False) if (i, k) in unit)
            for k, x in enumerate(profile[i])
            if k in touched or game.kind != "finite"  # A probability that stays put stays feasible.
        ]
        if game.kind == "finite":
            excesses = [-x for x in moved]
        else:
            actions = game.players[i].actions
            excesses = floats.evaluate(actions.excesses, dict(zip(actions.variables, moved, strict=True)))
        for excess in excesses:
            feasible &= excess <= slack
    return feasible


def _axis_label(direction: dict[str, float]) -> str:
    """The variable, or the move along which the axis measures distance from the point."""
    if len(direction) == 1:
        return label(next(iter(direction)), 30)
    terms = sorted((name, x) for name, x in direction.items() if abs(x) > 1e-9)
    unit = min(abs(x) for _, x in terms)
    names, sizes = zip(*((label(name, 9), f"{x / unit:.2g}") for name, x in terms[:3]), strict=True)
    rest = ", …" * (len(terms) > 3)
    return f"({', '.join(names)}{rest})\nalong ({', '.join(sizes)}{rest})"


def draw_cones(game: Any, profile: Profile, views: Sequence[tuple[View, int]], move: Vector, ax: Any) -> None:
    """`views` pairs each player's view with their place, the binding player first; `move` is that player's."""
    basis, by_place = _plane(views, move), {i: view for view, i in views}
    flat = len(basis) == 1
    keys = [key for unit in basis for key in unit]
    sides = (
        []
        if game.kind == "finite"
        else [game.players[i].actions.box[game.players[i].variables[k]] for i, k in keys]
    )
    reach = float(np.hypot.reduce([0, *(to_float(side.high - side.low) for side in sides)])) or 2.0
    angles = np.array([0, np.pi]) if flat else np.linspace(0, 2 * np.pi, 721)
    rays = np.array([np.cos(angles), np.sin(angles)]).round(15)

    near, far = np.zeros(len(angles)), np.full(len(angles), 1.01 * reach)
    for _ in range(30):  # The set is convex, so each ray from the point leaves it once.
        within = _inside(game, profile, basis, (near + far) / 2 * rays, 1e-11 * reach)
        near, far = np.where(within, (near + far) / 2, near), np.where(within, far, (near + far) / 2)
    tangent, radius = near > 1e-5 * reach, 0.3 * (near.max() or reach)
    normal = (rays.T @ rays[:, tangent]).max(axis=1, initial=0) <= 0.01

    origin = np.zeros(2)
    for axis, (unit, name) in enumerate(zip(basis, (ax.set_xlabel, ax.set_ylabel), strict=False)):
        if len(unit) == 1:
            origin[axis] = to_float(profile[next(iter(unit))[0]][next(iter(unit))[1]])
        name(_axis_label({by_place[i].variables[k]: x for (i, k), x in unit.items()}))

    layers = (
        (near, SET, "action set", 1),
        (radius * tangent, TANGENT, "tangent cone", 0.45),
        (radius * normal, NORMAL, "normal cone" if normal.any() else "normal cone: {0}", 0.45),
    )
    for lengths, colour, text, alpha in layers:
        outline = origin[:, None] + lengths * rays
        if flat:
            ax.plot(
                *outline,
                color=colour,
                alpha=alpha,
                linewidth=9 if colour == SET else 5,
                solid_capstyle="butt",
                label=text,
            )
        else:
            ax.fill(
                *outline,
                facecolor=colour,
                edgecolor="#55677d" if colour == SET else colour,
                alpha=alpha,
                label=text,
            )
    slope = np.zeros(2)
    slope[: len(basis)] = [
        sum(x * to_float(by_place[i].gradient[k]) for (i, k), x in unit.items()) for unit in basis
    ]
    scale = max(abs(to_float(by_place[i].gradient[k])) for i, k in keys)
    if np.hypot(*slope) > 1e-12 * scale:
        tip = origin + 1.25 * radius * slope / np.hypot(*slope)
        ax.annotate(
            "",
            tip,
            origin,
            arrowprops={"arrowstyle": "-|>", "color": ARROW, "linewidth": 1.4, "shrinkA": 0, "shrinkB": 0},
        )
        ax.plot(*np.array([origin, tip]).T, color=ARROW, linewidth=0.5, label="v(x*), direction")
    ax.plot(
        *origin, "ko", markersize=4, label="x*" if np.hypot(*slope) > 1e-12 * scale else "x*, with no slope"
    )
    if flat:
        ax.set(yticks=[], ylim=(-1, 1), box_aspect=0.3)
        ax.spines[["left", "top", "right"]].set_visible(False)
    else:
        ax.set_aspect("equal", adjustable="datalim")
    ax.margins(0.08)
    ax.legend(loc="center left", bbox_to_anchor=(1.01, 0.5), frameon=False)
