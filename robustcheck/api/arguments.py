"""Checks on the plain arguments of the public functions."""

from numbers import Integral, Real
from typing import Any

from robustcheck.errors import InputError, shorten

FOREVER = 10**9  # seconds


def read_seconds(value: Any, place: str) -> float:
    is_number = isinstance(value, Real)
    if not (is_number and value > 0):
        raise InputError(f"{place}: expected a positive number of seconds, not {shorten(repr(value))}")
    return float(min(value, FOREVER))


def read_time_limit(value: Any) -> float | None:
    return None if value is None else read_seconds(value, "time_limit")


def read_count(value: Any, place: str) -> int:
    if not isinstance(value, Integral) or value < 1:
        raise InputError(f"{place}: expected a positive whole number, not {shorten(repr(value))}")
    return int(value)
