"""Rows of probabilities, which may sum to one only up to rounding."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from flint import fmpq

from robustcheck.errors import InputError, located, shorten
from robustcheck.formulas.expression import MAX_BITS, ONE, ZERO
from robustcheck.formulas.rationals import nearest_fraction
from robustcheck.formulas.reals import approximate
from robustcheck.formulas.scope import Scope
from robustcheck.formulas.syntax import literal
from robustcheck.models.documents import rational

Row = tuple[tuple[int, fmpq], ...]  # (index, probability > 0), by increasing index; the sum is exactly 1

TOLERANCE = fmpq(1, 10**6)  # on a row's sum; wide enough for single precision
DOUBLE_PRECISION = fmpq(1, 10**15)
SIMPLE_DENOMINATOR = 1000
MAX_ENTRIES = 40_000_000  # in the lists that formulas stand for; a long probability counts as several


class Numbers:
    """Reads the rationals and probability rows of one model, and counts the rows that it had to adjust."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.rounding = {"as_fractions": 0, "rescaled": 0}
        self._literal = cache(literal)
        self._entries = 0

    def _count(self, entries: int) -> None:
        self._entries += entries
        if self._entries > MAX_ENTRIES:
            raise InputError(
                f"the model expands to more than {MAX_ENTRIES:,} entries, counting long numbers as several; "
                "write rows as pairs [index, probability], or a matrix as formulas"
            )

    def rational(self, source: Any, place: str) -> fmpq:
        if type(source) is int:
            return fmpq(source)
        value = self._literal(source) if isinstance(source, str) else source
        return value if isinstance(value, fmpq) else rational(source, place, self.scope)

    def declares(self, name: str) -> bool:
        try:
            self.scope.compile(name)
        except InputError:
            return False
        return True

    def entries(self, source: Any, place: str, count: int | None = None, of: str = "") -> list[Any]:
        """A list that is not empty. A formula may stand for it, such as a parameter's name or a generator."""
        if isinstance(source, str):
            with located(place):
                source = self.scope.compile(source)({})
                self._count(_size(source, {}))
        if not isinstance(source, list) or not source:
            raise InputError(f"{place}: expected a list that is not empty, not {shorten(source)}")
        if count is not None and len(source) != count:
            raise InputError(f"{place}: expected {count} entries, one per {of}, not {len(source)}")
        return source

    def probabilities(self, sources: Sequence[Any], place: str) -> list[fmpq]:
        """Numbers that sum to exactly 1. No entry changes between zero and positive.

        A sum within TOLERANCE of 1 is mended: by the nearest simple fractions if they are that close and
        sum to 1, and otherwise by dividing the row by its sum.
        """
        values = [self.rational(source, place) for source in sources]
        if min(values) < 0:
            raise InputError(f"{place}: the probability {shorten(min(values))} is negative")
        total = ZERO
        with located(place):
            for value in filter(None, values):
                total += value
                if (bits := total.height_bits()) > 256:
                    self._count(bits // 32)
                if bits > MAX_BITS:
                    raise InputError("the sum is too large to hold exactly (the limit is 300,000 digits)")
        if total == ONE:
            return values
        error = abs(total - ONE)
        if error > TOLERANCE:
            raise InputError(f"{place}: the probabilities sum to {approximate(total, 9)}, not to 1")
        simple = []
        for value in values:
            simple.append(nearest_fraction(value, SIMPLE_DENOMINATOR))
            if abs(simple[-1] - value) > value * max(4 * error, DOUBLE_PRECISION):
                break
        else:
            if sum(simple, ZERO) == ONE:
                self.rounding["as_fractions"] += 1
                return simple
        self.rounding["rescaled"] += 1
        return [value / total for value in values]

    def outcomes(self, source: Any, place: str, size: int, of: str) -> list[tuple[int, fmpq]]:
        """A row in the order given: one probability per index, or pairs [index, probability]."""
        given = self.entries(source, place)
        if not isinstance(given[0], list):
            return list(enumerate(self.probabilities(self.entries(given, place, size, of), place)))
        if any(not isinstance(pair, list) or len(pair) != 2 for pair in given):
            raise InputError(f"{place}: a sparse row is a list of pairs [{of}, probability]")
        indices = [self.index(pair[0], place, size, of) for pair in given]
        return list(zip(indices, self.probabilities([pair[1] for pair in given], place), strict=True))

    def index(self, source: Any, place: str, size: int, of: str) -> int:
        if type(source) is int and 0 <= source < size:
            return source
        value = self.rational(source, place)
        if value.q != 1 or not 0 <= value < size:
            raise InputError(f"{place}: there is no {of} {shorten(value)}; they run from 0 to {size - 1}")
        return int(value)


def sparse(outcomes: Iterable[tuple[int, fmpq]]) -> Row:
    """Outcomes with repeated indices joined and impossible ones left out."""
    found: dict[int, fmpq] = {}
    for index, probability in outcomes:
        if probability:
            found[index] = found[index] + probability if index in found else probability
    return tuple(sorted(found.items()))


def _size(source: Any, known: dict[int, int]) -> int:
    """The numbers in nested lists. A formula can name one long list many times."""
    if not isinstance(source, list):
        return 1
    if id(source) not in known:
        known[id(source)] = sum(_size(item, known) for item in source)
    return known[id(source)]
