"""Exact numbers from a certificate as decimals, rounded in a stated direction."""

from collections.abc import Sequence
from decimal import MAX_EMAX, MIN_EMIN, ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal
from functools import cache

from robustcheck.formulas.reals import bounds
from robustcheck.models.documents import number

DIGITS = 12


@cache
def _context(digits: int, up: bool | None) -> Context:
    rounding = {True: ROUND_CEILING, False: ROUND_FLOOR, None: ROUND_HALF_EVEN}[up]
    return Context(prec=digits, rounding=rounding, Emax=MAX_EMAX, Emin=MIN_EMIN)


def decimal(exact: str, up: bool | None = None, digits: int = DIGITS) -> str:
    """`digits` significant digits, rounded up, down, or (for None) to nearest."""
    if exact.lstrip("-") == "inf":
        return exact
    ends = bounds(number(exact, "number"))
    value, context = ends.middle if up is None else ends[up], _context(digits, up)
    result = context.divide(Decimal(str(value.p)), Decimal(str(value.q))).normalize(context)
    return f"{result:f}" if -5 < result.adjusted() < digits + 3 else f"{result:e}"


def outwards(ends: Sequence[str], digits: int = DIGITS) -> list[str]:
    return [decimal(ends[0], False, digits), decimal(ends[1], True, digits)]
