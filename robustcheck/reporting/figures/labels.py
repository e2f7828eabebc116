"""Names as labels of a plot."""

import re

from robustcheck.errors import printable, shorten
from robustcheck.reporting.latex.text import GREEK

_LETTERS = {name.removeprefix("var"): letter for letter, name in reversed(GREEK.items())}
_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def plain(text: str, limit: int = 40) -> str:
    """Text that matplotlib prints as it is: no mathematics, and not hidden from a legend by a leading _."""
    text = printable(shorten(text, limit)).replace("$", "\\$")
    return f"\u200b{text}" if text.startswith("_") else text


def label(name: str, limit: int = 40) -> str:
    """A variable's name: `lambda` is λ, and `q[3]` is q₃."""
    base, bracket, indices = name.partition("[")
    if bracket and not re.fullmatch(r"[0-9\[\]]+", indices):
        return plain(name, limit)
    return plain(
        _LETTERS.get(base, base) + ",".join(re.findall("[0-9]+", indices)).translate(_LOWERED), limit
    )
