"""Floats and fractions as the rationals of python-flint."""

from fractions import Fraction

from flint import fmpq


def to_rational(value: float | Fraction) -> fmpq:
    """The same number exactly: a float gives its binary value, not the decimal that it prints as."""
    return fmpq(*value.as_integer_ratio())


def nearest_fraction(value: float | fmpq, denominator: int) -> fmpq:
    """The nearest rational with a denominator up to this one."""
    exact = Fraction(int(value.p), int(value.q)) if isinstance(value, fmpq) else Fraction(value)
    return to_rational(exact.limit_denominator(denominator))
