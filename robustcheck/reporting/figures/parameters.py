"""Where parameters keep a point robust."""

from typing import Any

import numpy as np

from robustcheck.check.certificate import Certificate
from robustcheck.models.documents import Document, real
from robustcheck.reporting import phases
from robustcheck.reporting.figures.labels import label

REACH = 2  # times a parameter's size


def draw_region(certificate: Certificate, ax: Any) -> None:
    """`phases.draw_region`, with its mesh of cells traced into one outline per verdict."""
    before = len(ax.collections)
    phases.draw_region(certificate, ax)
    mesh, limits = ax.collections[before], {"xlim": ax.get_xlim(), "ylim": ax.get_ylim()}
    corners = np.asarray(mesh.get_coordinates())
    codes = np.pad(np.reshape(mesh.get_array(), np.subtract(corners.shape[:2], 1)), 1, mode="edge")
    xs, ys = (np.r_[e[0], (e[1:] + e[:-1]) / 2, e[-1]] for e in (corners[0, :, 0], corners[:, 0, 1]))
    for code in np.unique(codes):
        ax.contourf(xs, ys, (codes == code) * 1.0, [0.5, 1.5], colors=[mesh.to_rgba(code)], zorder=0)
    mesh.remove()
    ax.lines[-1].set_clip_on(False)  # the dot, which may lie on an edge
    shown = [text.replace("\\$", "$") for text in (ax.get_xlabel(), ax.get_ylabel())]
    ax.set(xlabel=label(shown[0]), ylabel=label(shown[1]), **limits)


def draw_limits(entries: dict[str, Document], ax: Any) -> None:
    """Each parameter's robust interval about its value, relative to that value, or to 1 if it is 0."""
    for row, entry in enumerate(entries.values()):
        value = real(entry["value"], "value")
        for side in ("down", "up"):
            until = entry[side]["until"]
            share = ((float(until) if "inf" in until else real(until, side)) - value) / (abs(value) or 1)
            end = 100 * np.clip(share, -REACH, REACH)
            ax.plot([0, end], [row, row], color=phases.COLOURS["robust"], linewidth=3, solid_capstyle="butt")
            beyond = abs(share) > REACH
            marker = ("<" if share < 0 else ">") if beyond else "|"
            ax.plot(
                end,
                row,
                marker,
                color=phases.COLOURS["robust" if beyond else "not-equilibrium"],
                markersize=7,
                markeredgewidth=1.5,
            )
    ax.axvline(0, color="grey", linewidth=0.6)
    ax.set_yticks(range(len(entries)), map(label, entries))
    ax.set(xlabel="change, in % of the value (of 1, where it is 0)", ylim=(len(entries) - 0.4, -0.6))
    ax.spines[["top", "right"]].set_visible(False)
