"""What a kind of certificate contributes to a report."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from robustcheck.reporting.latex.text import Tex


class Figure(NamedTuple):
    """`draw` paints onto a matplotlib Axes. `per_row` figures of its size fit across the page."""

    name: str
    caption: Tex
    draw: Callable[[Any], None]
    per_row: int = 1
    tall: bool = False


class Sheet(NamedTuple):
    """A full table, written beside the report as NAME.csv."""

    name: str
    header: Sequence[str]
    rows: Iterable[Sequence[object]]


@dataclass(frozen=True)
class Content:
    """`values` fill the kind's template. `facts` are (label, mathematics) pairs for a notebook."""

    values: dict[str, Any]
    facts: Sequence[tuple[str, str]]
    figures: Sequence[Figure] = field(default_factory=list)
    sheets: Sequence[Sheet] = field(default_factory=list)


def stated(label: str, word: str) -> tuple[str, str]:
    """A fact that is one of the certificate's own words, such as a verdict."""
    return label, f"\\text{{{word.replace('-', ' ')}}}"
