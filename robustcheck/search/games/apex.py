"""Witnesses for a robust point at the tip of one second-order cone, without a solver.

The cone is zᵀJz >= 0 and c·z >= 0, for J = ccᵀ − Q. When J is invertible its polar is the image of the cone
itself under −J, so each bound of `check.games.conic` has a closed form or one unknown.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from robustcheck.check.games.conic import MAX_SIGN_DIMENSION, contains, dual_corners
from robustcheck.formulas.expression import ZERO
from robustcheck.formulas.reals import to_float
from robustcheck.models.documents import Document
from robustcheck.models.games.tangents import View
from robustcheck.search.games.rounding import simple_moves

WORST_CONDITION = 1e6  # of J; a flatter or sharper cone is left to the general route
SLACK = 1e-12  # relative; it lets the rounded numbers pass the exact tests
SECTIONS, ROUNDS = 16, 13  # of the search for the S-lemma's multiplier


def apex_witness(view: View, norm: str) -> Document | None:
    """A proposal for `conic_margin`; None if other constraints are active, or the margin seems not positive."""
    cone, size = view.cone, len(view.variables)
    if len(cone.apexes) != 1 or cone.rows or cone.bends or size < 2:
        return None
    if norm == "1" and size > MAX_SIGN_DIMENSION:
        return None
    v, c = _floats([view.gradient[k] for k in range(size)]), _floats(cone.apexes[0].axis)
    with np.errstate(all="ignore"):
        form = np.outer(c, c) - np.array(list(map(_floats, cone.apexes[0].form)))
        if not 1e-100 < np.abs(v).max() < 1e100 or not 1e-100 < np.abs(form).max() < 1e100:
            return None
        values, vectors = np.linalg.eigh(form)
        if min(values[-1], -values[-2]) * WORST_CONDITION < np.abs(values).max():
            return None
        inverse = (vectors / values) @ vectors.T
        if not (v @ inverse @ v > 0 > c @ inverse @ v):
            return None
        witness: Document = {}
        witness["inf"], move = _linear_bound(v, c, inverse, "inf")
        if norm == "1":
            witness["1"], move = _linear_bound(v, c, inverse, "1")
        elif norm == "2":
            witness["2"], move = _quadratic_bound(v, form, v @ v / values[-1])
        move = move * np.sign(c @ move) / np.abs(move).max()
        inward = vectors[:, -1] * np.sign(c @ vectors[:, -1])
    if not np.isfinite(move).all():
        return None
    simple = next((z for z in simple_moves(move, 1e-9) if contains(cone, z)), None)
    return witness | {"direction": list(map(str, simple)) if simple else _texts(move + SLACK * inward)}


def _floats(numbers: Sequence[Any]) -> Any:
    return np.array(list(map(to_float, numbers)))


def _texts(numbers: Any) -> list[str]:
    return [f"{x:.16g}" for x in numbers]


def _linear_bound(v: Any, c: Any, inverse: Any, norm: str) -> tuple[list[Document], Any]:
    """For each corner s, the largest level with v + level·s in the polar; and the move that loses least.

    That vector is Qw − (c·w)c for w = −J⁻¹(v + level·s), and it leaves the polar when wᵀJw falls to zero.
    """
    corners = np.array(
        [[to_float(s.get(k, ZERO)) for k in range(len(v))] for s in dual_corners(len(v), norm)]
    )
    a, b, room = (corners @ inverse * corners).sum(axis=1), corners @ inverse @ v, v @ inverse @ v
    rates = np.sqrt(np.maximum(b * b - a * room, 0)) - b  # the first root of aℓ² + 2bℓ + room is room / rate
    levels = room / np.maximum(rates, rates.max() / 2)  # Only the least level matters.
    ws = -(v + levels[:, None] * corners) @ inverse
    move, centre = ws[rates.argmax()], -inverse @ v
    if np.abs(move).max() < 1e-6 * np.abs(centre).max():  # The corner is opposite v, and every move ties.
        move = centre
    ws = ws + SLACK * centre
    entries = [
        {"level": f"{level:.16g}", "polar": {"rows": ["0"], "apexes": [_texts([*w, c @ w * (1 + SLACK)])]}}
        for level, w in zip(levels, ws, strict=True)
    ]
    return entries, move


def _quadratic_bound(v: Any, form: Any, most: float) -> tuple[Document, Any]:
    """The τ in [0, most] at which the least eigenvalue of vvᵀ − τJ peaks, and the move that attains it.

    That eigenvalue is concave in τ, and it rises for as long as its eigenvector lies outside the cone.
    """
    low, high, square = 0.0, most, np.outer(v, v)
    for _ in range(ROUNDS):
        taus = np.linspace(low, high, SECTIONS + 1)
        values, vectors = np.linalg.eigh(square - taus[:, None, None] * form)
        z = vectors[..., 0]
        k = int(np.clip(((z @ form * z).sum(axis=1) < 0).sum(), 1, SECTIONS))
        low, high = taus[k - 1], taus[k]
    # Where two eigenvalues cross, the move is the mixture of their vectors that lies on the cone's boundary.
    outer, inner = z[k - 1], z[k] * (1 if z[k] @ z[k - 1] >= 0 else -1)
    p, q, r = outer @ form @ outer, outer @ form @ inner, inner @ form @ inner
    move = inner if outer @ inner > 1 - SLACK else r * outer + (np.sqrt(abs(q * q - p * r)) - q) * inner
    level = max(0.0, values[k, 0] - SLACK * np.abs(values[k]).max())
    no_row = {"rows": ["0"], "apexes": [["0"] * (len(v) + 1)]}
    return {"level": f"{level:.16g}", "apexes": _texts([high]), "rows": [no_row]}, move
