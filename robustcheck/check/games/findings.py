"""What the margin rule concludes about one player, and how it is written in a certificate."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from flint import fmpq

from robustcheck.errors import Undecided
from robustcheck.formulas.expression import Expr
from robustcheck.formulas.intervals import INF, Interval
from robustcheck.formulas.printing import to_text
from robustcheck.formulas.reals import bounds, by_value
from robustcheck.models.documents import Document
from robustcheck.models.games.norms import length
from robustcheck.models.games.polyhedra import Vector, inner
from robustcheck.models.games.tangents import View

MAX_CLOSED_FORM = 2_000  # characters
UNQUALIFIED = (
    "no move enters all the active curved constraints, so their gradients may not describe the feasible "
    "moves; state the set with linear constraints where it is flat"
)


class Finding(NamedTuple):
    """`lower` and `upper` bound the margin: exact numbers or INF, and one object when the margin is known.

    `direction` is the feasible move that loses least, is flat, or gains.
    """

    verdict: str
    lower: Any = None
    upper: Any = None
    direction: Vector | None = None
    reason: str = ""


def rate(view: View, move: Vector, norm: str) -> Expr:
    """The change of payoff per unit length of a move."""
    return inner(move, view.gradient) / length(move.values(), norm)


def weakest(values: Sequence[Any]) -> int:
    """The place of the least of some exact numbers or INF; the first, if several are."""
    finite = [k for k, value in enumerate(values) if value is not INF] or [0]
    return min(finite, key=lambda k: by_value(values[k]))


def _bounds(value: Any) -> Interval:
    return Interval(INF, INF) if value is INF else bounds(value)


def margin_claim(findings: Sequence[Finding], norm: str) -> Document:
    """The least of some players' margins, as rational bounds and, where it is known, a closed form."""
    if len(findings) == 1 and isinstance(only := findings[0].lower, fmpq) and only is findings[0].upper:
        return {"norm": norm, **dict.fromkeys(("lower", "upper", "exact"), str(only))}
    lowers = [_bounds(finding.lower) for finding in findings]
    uppers = [
        side if f.upper is f.lower else _bounds(f.upper) for f, side in zip(findings, lowers, strict=True)
    ]
    lower, upper = min(side.low for side in lowers), min(side.high for side in uppers)
    try:
        least = findings[weakest([finding.lower for finding in findings])]
    except Undecided:
        return {"norm": norm, "lower": str(lower), "upper": str(upper), "exact": None}
    known = least.lower is least.upper
    exact = str(lower) if lower == upper else to_text(least.lower, MAX_CLOSED_FORM) if known else None
    return {"norm": norm, "lower": str(lower), "upper": str(upper), "exact": exact}
