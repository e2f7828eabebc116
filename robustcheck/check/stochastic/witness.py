"""The numbers that a witness holds, and the enclosures that the claims state."""

from typing import Any

from flint import fmpq, fmpz

from robustcheck.check.certificate import require
from robustcheck.formulas.intervals import Interval
from robustcheck.formulas.reals import rounded
from robustcheck.models.documents import rational

MAX_DENOMINATOR = 40_000  # bits, of the common denominator of a list or matrix
_NUMERALS = frozenset("0123456789+-−./_eE")


def exact(source: Any) -> fmpq:
    """A rational that is written out: with powers or sums, a short list could take any time to read."""
    written = isinstance(source, str) and _NUMERALS.issuperset(source)
    require(written, "a number in the witness is not a rational in quotes")
    return rational(source, "the witness")


def vector(source: Any, size: int) -> list[fmpq]:
    require(isinstance(source, list) and len(source) == size, f"the witness needs a list of {size} numbers")
    values, common = list(map(exact, source)), fmpz(1)
    for value in values:
        common = common.lcm(value.q)
        require(common.bit_length() <= MAX_DENOMINATOR, "the numbers in the witness are too long")
    return values


def stated(side: Interval) -> Interval:
    """A short exact number as it is, and anything else rounded outwards."""
    if side.low == side.high and side.low.height_bits() <= 128:
        return side
    return Interval(rounded(side.low, up=False), rounded(side.high, up=True))
