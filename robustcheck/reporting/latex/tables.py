"""Tables that need no package, break between rows under a repeated header, and fit the narrowest common line."""

import re
from collections.abc import Sequence
from itertools import pairwise

from robustcheck.errors import shorten
from robustcheck.reporting.latex.maths import printed
from robustcheck.reporting.latex.text import Tex, escape

MOST_ROWS = 12
LONGEST_TEXT = 400  # characters of a text cell
# Widths are in digits, which are half an em wide.
NARROW, WIDE, PADDING = 73, 95, 2  # the line of the standard article, that of the report, and between columns
_WIDTHS = dict.fromkeys("WM%+=<>", 2.3) | dict.fromkeys("mw#&-\\", 1.8) | dict.fromkeys(" .,()[]il", 0.75)
_START = (
    r"\par\nopagebreak\vskip5pt{\centering\upshape\small\parskip=0pt\tabcolsep=4pt\def\arraystretch{1.25}"
)
# Further rows, after a new page and the header if they do not fit. The penalty brings \pagetotal up to date.
_NEXT = (
    r"\def\more#1{\setbox0\hbox{\rows{#1}}\penalty9999\relax\ifinner\else"
    r"\ifdim\dimexpr\pagetotal+\ht0+\dp0+2\baselineskip\relax>\pagegoal"
    r"\newpage\rows{\head}\par\nobreak\nointerlineskip\fi\fi\rows{#1}\par\nointerlineskip}"
)
_BREAK = re.compile(r"\\allowbreak|\\penalty\d+|(?<=[\w.,;:)$]) (?=[\w($])")


def _span(cell: str) -> float:
    """An upper estimate of the width on one line."""
    return sum(_WIDTHS.get(c, 1.7 if c.isupper() else 1.08) for c in printed(cell)) * (
        1.18 if "textbf{" in cell else 1
    )


def _unbroken(cell: str) -> float:
    """The width of the longest stretch at which TeX cannot break. Within braces it never does."""
    cell = re.sub(r"\$[^$]*\$", lambda found: _glued(found[0]), cell)
    return max(map(_span, _BREAK.split(cell)))


def _glued(maths: str) -> str:
    """Mathematics in which only the outermost breaks and operators remain as places to break."""
    depth, kept = 0, list[str]()
    for token in re.findall(r"\\penalty\d+|\\[A-Za-z]+|\\.|.", maths):
        depth += (token == "{") - (token == "}")
        if token == " " or (depth and _BREAK.match(token)):
            continue
        operator = not depth and token in ("+", "=", "\\le", "\\ge", "\\cdot", "\\approx")
        binary = not depth and token == "-" and len(kept) > 1 and kept[-1] not in "(,["
        kept.append(token + "\\allowbreak{}" * (operator or binary) + "{}" * (len(token) > 2))
    return "".join(kept)


def _widths(wants: Sequence[float], needs: Sequence[float]) -> list[str]:
    """Each column gets what it needs and a part of what the line has left, up to what it wants."""
    spare = WIDE - sum(needs)
    extras = [want - need for want, need in zip(wants, needs, strict=True)]
    cap = next(cap for cap in range(WIDE, -1, -1) if sum(min(extra, cap) for extra in extras) <= spare)
    extras = [min(extra, cap) for extra in extras]
    if sum(needs) + sum(extras) <= NARROW:
        return [f"{(need + extra) / 2:.1f}em" for need, extra in zip(needs, extras, strict=True)]
    shares = [int(1000 * extra / max(spare, 1)) / 1000 for extra in extras]
    return [
        f"{(need - share * sum(needs)) / 2 - 0.005:.2f}em+{share}\\linewidth"
        for need, share in zip(needs, shares, strict=True)
    ]


def _grid(cells: Sequence[Sequence[str]], widths: Sequence[str]) -> list[str]:
    """A short table stays whole. A page may end within a longer one, but not in its first or last two rows."""
    layout = "".join(f"p{{\\dimexpr{width}-2\\tabcolsep\\relax}}" for width in widths)
    header, *rows = [
        " & ".join(f"\\raggedright {cell}" for cell in row) + "\\tabularnewline" for row in cells
    ]
    short = len(rows) <= 5 and sum(_span(cell) for row in cells for cell in row) <= 12 * WIDE
    cuts = [0, *([] if short else range(2, len(rows) - 1)), len(rows)]
    first, *rest = ["\n".join(rows[a:b]) + "\\hline" * (b == len(rows)) for a, b in pairwise(cuts)]
    return [
        f"\\def\\rows#1{{\\begin{{tabular}}{{{layout}}}#1\\end{{tabular}}}}\\def\\head{{\\hline {header}\\hline}}",
        *[_NEXT] * bool(rest),
        f"\\rows{{\\head {first}}}\\par\\nointerlineskip",
        *(f"\\more{{{part}}}" for part in rest),
    ]


def _paragraphs(cells: Sequence[Sequence[str]]) -> list[str]:
    """One paragraph per row, for cells too wide to stand side by side."""
    rows = (
        [f"\\emph{{{head}}}: " * bool(head) + c for head, c in zip(cells[0], row, strict=True) if c]
        for row in cells[1:]
    )
    return ["\\raggedright", *(f"\\hangindent=2em\\relax {'; '.join(row)}.\\par\\smallskip" for row in rows)]


def table(
    header: Sequence[object],
    rows: Sequence[Sequence[object]],
    total: int | None = None,
    most: int = MOST_ROWS,
) -> Tex:
    """The first rows, out of `total`, in wrapping columns."""
    cells = [
        [escape(c if isinstance(c, Tex) else shorten(c, LONGEST_TEXT)) for c in row]
        for row in (header, *rows[:most])
    ]
    wants, needs = (
        [max(map(measure, column)) + PADDING for column in zip(*cells, strict=True)]
        for measure in (_span, _unbroken)
    )
    wants = list(map(max, wants, needs))
    body = _grid(cells, _widths(wants, needs)) if sum(needs) <= WIDE else _paragraphs(cells)
    if NARROW < sum(needs) <= WIDE:
        body = [f"\\ifdim\\linewidth<{sum(needs) / 2:.1f}em", *_paragraphs(cells), "\\else", *body, "\\fi"]
    if hidden := (len(rows) if total is None else total) - len(cells) + 1:
        body.append(f"\\nopagebreak\\smallskip\\dots\\ and {hidden:,} more.\\par")
    return Tex("\n".join([_START, *body, "}\\smallskip"]))
