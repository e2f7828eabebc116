"""Offers candidate witnesses to the checker, and turns floats into the numbers that a witness holds."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from flint import fmpq

from robustcheck.errors import InputError, InvalidCertificate, Undecided
from robustcheck.formulas.rationals import nearest_fraction
from robustcheck.formulas.reals import rounded
from robustcheck.models.documents import Document

# A candidate that does not hold, or numbers that floats cannot carry.
FAILURES = (InvalidCertificate, Undecided, InputError, ArithmeticError, ValueError)


def first_accepted(candidates: Iterable[Document], check: Callable[[Document], object]) -> Document | None:
    """The first candidate on which `check` raises nothing. A search that breaks down has found none."""
    with suppress(*FAILURES):
        for candidate in candidates:
            with suppress(*FAILURES):
                check(candidate)
                return candidate
    return None


def decimals(values: Any, digits: int = 17) -> Any:
    """An array as nested lists of decimal texts."""
    return (
        [decimals(item, digits) for item in values] if getattr(values, "ndim", 0) else f"{values:.{digits}g}"
    )


def fractions(values: Iterable[float], denominator: int = 10_000) -> list[str]:
    """The nearest simple fractions."""
    return [str(nearest_fraction(float(value), denominator)) for value in values]


def short(bound: fmpq, up: bool) -> str:
    """A proved constant as it is, or weakened to three digits."""
    return str(bound if bound.height_bits() < 12 else rounded(bound, up, 3))
