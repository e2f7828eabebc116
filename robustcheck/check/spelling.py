"""Reading a question or a witness. Reports quote both as they are stored, so each has one spelling."""

from collections.abc import Collection, Sequence
from typing import Any

from robustcheck.check.certificate import require
from robustcheck.models.documents import Document, choice, table


def fields(value: Any, place: str, required: Sequence[str] = (), optional: Collection[str] = ()) -> Document:
    """A table with these keys, in lower case."""
    found = table(value, place, required, optional)
    require(found.keys() == value.keys(), f"{place}: the keys must be in lower case")
    return found


def word(value: Any, place: str, options: Collection[str]) -> str:
    """One of `options`, exactly."""
    found = choice(value, place, options)
    require(found == value, f'{place} must be written "{found}"')
    return found
