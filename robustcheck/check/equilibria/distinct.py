"""Telling listed equilibria apart, though one number has many spellings and `point` rounds irrational ones."""

from collections.abc import Hashable, Sequence
from typing import Any

from flint import fmpq

from robustcheck.check.equilibria.entry import read_profile
from robustcheck.formulas.intervals import NEG_INF, Interval
from robustcheck.formulas.reals import bounds
from robustcheck.models.documents import Document


def places(game: Any, entries: Sequence[tuple[Document, Document]]) -> list[Hashable]:
    """A key for each witness with its claims. Entries with different keys are different equilibria."""
    if len(entries) < 2 or all(_is_as_stated(*entry) for entry in entries):
        return [tuple(claims["point"].values()) for _, claims in entries]
    boxes = [_box(game, *entry) for entry in entries]
    return list(zip(*map(_runs, zip(*boxes, strict=True)), strict=True))


def _is_as_stated(witness: Document, claims: Document) -> bool:
    if "point" in witness:
        return [x for action in witness["point"] for x in action] == list(claims["point"].values())
    return "radius" not in claims


def _box(game: Any, witness: Document, claims: Document) -> list[Interval]:
    if "point" in witness:
        return [bounds(x) for action in read_profile(game, witness["point"]) for x in action]
    radius = fmpq(claims.get("radius", 0))
    return [Interval(x - radius, x + radius) for x in map(fmpq, claims["point"].values())]


def _runs(sides: Sequence[Interval]) -> list[int]:
    """For each interval, the number of the connected part of their union in which it lies."""
    numbers, count, end = [0] * len(sides), 0, NEG_INF
    for k in sorted(range(len(sides)), key=lambda k: sides[k].low):
        count += end < sides[k].low
        numbers[k], end = count, max(end, sides[k].high)
    return numbers
