"""Reads a finite game from payoff arrays, or from a document with a [finite] table."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from robustcheck.errors import InputError, located, shorten
from robustcheck.models.documents import Document, table, text, texts
from robustcheck.models.games.finite import FiniteGame, rationals

MAX_PLAYERS = 30


def _array(source: Any) -> np.ndarray:
    """A private, read-only array of integers, finite floats or rationals."""
    if np.ma.is_masked(source):
        raise InputError("some payoffs are masked")
    try:
        array = np.array(source, dtype=None if hasattr(source, "ndim") else object)
    except ValueError:
        raise InputError("the rows differ in length, or are nested too deeply") from None
    if array.ndim > MAX_PLAYERS or not array.ndim:
        raise InputError(f"expected an array with one axis per player, and at most {MAX_PLAYERS} players")
    if array.dtype.kind == "f":
        if not np.isfinite(array).all():
            raise InputError(
                f"the entry at {np.argwhere(~np.isfinite(array))[0].tolist()} is not a finite number"
            )
    elif array.dtype.kind == "b":
        array = array.astype(np.int8)
    elif array.dtype.kind in "OU":
        types = set(map(type, array.flat))
        if types & {list, tuple, np.ndarray}:
            raise InputError("the rows differ in length")
        small = types == {int} and max(array.max(), -array.min()) < 2**63
        array = array.astype(np.int64) if small else rationals(array)
    elif array.dtype.kind not in "iu":
        raise InputError(f"payoffs must be real numbers, not {array.dtype}")
    array.flags.writeable = False
    return array


def from_arrays(
    payoffs: Any,
    players: Sequence[str] | None = None,
    labels: Sequence[Sequence[str]] | None = None,
    title: str = "",
    point: Any = None,
) -> FiniteGame:
    """A game from one array per player, each indexed by every player's action in the players' order."""
    if not hasattr(payoffs, "__len__"):
        raise InputError(f"expected a list with one payoff array per player, not {shorten(repr(payoffs))}")
    if hasattr(payoffs, "ndim"):
        first, last = (payoffs.shape[axis:][:1] == (payoffs.ndim - 1,) for axis in (0, -1))
        if first == last:
            raise InputError(
                f"cannot tell the players' axis in the shape {payoffs.shape}; pass a list with one array per player"
            )
        payoffs = payoffs if first else np.moveaxis(payoffs, -1, 0)
    arrays = []
    for player, source in enumerate(payoffs):
        with located(f"payoffs[{player}]"):
            arrays.append(array := _array(source))
            if array.ndim != len(payoffs) or not array.size:
                raise InputError(
                    f"expected {len(payoffs)} nonempty axes, one per player, not the shape {array.shape}"
                )
            if array.shape != arrays[0].shape:
                raise InputError(
                    f"expected {arrays[0].size} payoffs in the shape {arrays[0].shape}, not the shape {array.shape}"
                )
    if not arrays:
        raise InputError("payoffs: the game has no players")
    names = list(players or [""] * len(arrays))
    if len(names) != len(arrays) or (labels and tuple(map(len, labels)) != arrays[0].shape):
        raise InputError(
            f"expected {len(arrays)} players with {list(arrays[0].shape)} strategies, as in the payoffs"
        )
    if not all(names) or len(set(names)) < len(names):
        names = [f"{name} {k}" if name else f"p{k}" for k, name in enumerate(names, 1)]
    return FiniteGame(arrays, names, labels, title, point)


def from_document(document: Document) -> FiniteGame:
    document = table(document, "the model", ["finite"], ["title"])
    finite = table(document["finite"], "finite", ["payoffs"], ["players", "strategies", "point"])
    if not all(isinstance(finite.get(key, []), list) for key in ("payoffs", "strategies")):
        raise InputError("finite: 'payoffs' and 'strategies' are lists with one entry per player")
    players = texts(finite.get("players", []), "finite.players")
    labels = [texts(names, "finite.strategies") for names in finite.get("strategies", [])]
    title = text(document.get("title", ""), "title")
    return from_arrays(finite["payoffs"], players, labels or None, title, finite.get("point"))
