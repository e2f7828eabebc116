"""The range of a parameter: `[1, 2]`, "1..2", or an interval with open or infinite ends, "(0, inf)"."""

import re
from typing import Any, NamedTuple

from robustcheck.errors import InputError, located, shorten
from robustcheck.formulas.intervals import INF, NEG_INF, Interval
from robustcheck.models.documents import rational

_INFINITE = re.compile(r"([-+−]?)(?:inf|infinity|oo|∞)")
_INTERVAL = re.compile(r"([\[(])([^,]+),([^,]+)([\])])")


class Range(NamedTuple):
    """An infinite end is open."""

    low: Any
    high: Any
    open_low: bool = False
    open_high: bool = False

    @property
    def closure(self) -> Interval:
        return Interval(self.low, self.high)

    def includes(self, value: Any) -> bool:
        above = value > self.low if self.open_low else value >= self.low
        return above and (value < self.high if self.open_high else value <= self.high)

    def __str__(self) -> str:
        return f"{'[('[self.open_low]}{self.low}, {self.high}{'])'[self.open_high]}"


def read_end(source: Any, place: str) -> Any:
    """A rational number, or plus or minus infinity."""
    if found := _INFINITE.fullmatch(str(source).strip().lower()):
        return INF if found[1] in ("", "+") else NEG_INF
    return rational(source.strip() if isinstance(source, str) else source, place)


def read_range(source: Any, place: str) -> Range:
    with located(place):
        left, right, ends = "[", "]", source
        if isinstance(source, str) and (found := _INTERVAL.fullmatch(source.strip())):
            left, *ends, right = found.groups()
        elif isinstance(source, str):
            ends = source.split("..")
        if not isinstance(ends, list) or len(ends) != 2:
            raise InputError(f'expected a range such as [1, 2], "1..2" or "(0, inf)", not {shorten(source)}')
        low, high = read_end(ends[0], "the lower end"), read_end(ends[1], "the upper end")
        span = Range(low, high, left == "(" or low is NEG_INF, right == ")" or high is INF)
        if not (low < high or (low is not INF and span.includes(low))):
            raise InputError(f"the range {shorten(span)} is empty")
        return span
