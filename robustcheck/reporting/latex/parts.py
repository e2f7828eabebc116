"""What a kind of certificate contributes to a report, and how a table is laid out."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from robustcheck.errors import shorten
from robustcheck.reporting.latex.maths import width
from robustcheck.reporting.latex.text import Tex, escape

MOST_ROWS = 12
LINE = 84  # characters of a table that fit across the page
LONGEST_TEXT = 400  # characters of a text cell


class Figure(NamedTuple):
    """`draw` paints onto a matplotlib Axes."""

    name: str
    caption: Tex
    draw: Callable[[Any], None]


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


def table(
    header: Sequence[object],
    rows: Sequence[Sequence[object]],
    total: int | None = None,
    most: int = MOST_ROWS,
) -> Tex:
    """The first rows, out of `total`, in wrapping columns that share the line's width. It needs no package.

    Each row is a tabular of its own, so a page may break between any two.
    """
    cells = [
        [escape(c if isinstance(c, Tex) else shorten(c, LONGEST_TEXT)) for c in row]
        for row in (header, *rows[:most])
    ]
    wants = [max(map(width, column)) + 3 for column in zip(*cells, strict=True)]
    cap = next(cap for cap in range(LINE, 0, -1) if sum(min(want, cap) + 2 for want in wants) <= LINE)
    shares = [(min(want, cap) + 2) / LINE for want in wants]
    layout = "".join(f"p{{\\dimexpr{share:.3f}\\linewidth-2\\tabcolsep\\relax}}" for share in shares)
    lines = [" & ".join(f"\\raggedright {cell}" for cell in row) + "\\tabularnewline" for row in cells]
    lines[0] = f"\\hline {lines[0]}\\hline"
    lines[-1] += "\\hline"
    body = [f"\\begin{{tabular}}{{{layout}}}{line}\\end{{tabular}}\\par\\nointerlineskip" for line in lines]
    for tied in {0, max(0, len(body) - 2)}:
        body[tied] += "\\nopagebreak"
    if hidden := (len(rows) if total is None else total) - len(cells) + 1:
        body.append(f"\\nopagebreak\\smallskip\\dots\\ and {hidden:,} more.\\par")
    return Tex(
        "\n".join(
            [
                "\\begin{center}\\small\\renewcommand{\\arraystretch}{1.25}\\parskip=0pt",
                *body,
                "\\end{center}",
            ]
        )
    )
