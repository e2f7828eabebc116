"""Checks on the plain arguments of the public functions."""

import math
from collections.abc import Iterable
from decimal import Decimal
from numbers import Real
from typing import Any

from robustcheck.errors import InputError, shorten

FOREVER = 10**9  # seconds


def is_positive(value: Any) -> bool:
    """Whether this is a number above 0, of any of Python's or NumPy's types. NaN is not."""
    is_number = isinstance(value, Real) or (isinstance(value, Decimal) and not value.is_nan())
    return is_number and bool(value > 0)


def read_seconds(value: Any, place: str) -> float:
    if not is_positive(value):
        raise InputError(f"{place}: expected a positive number of seconds, not {shorten(repr(value))}")
    return float(min(value, FOREVER))


def read_time_limit(value: Any) -> float | None:
    return None if value is None else read_seconds(value, "time_limit")


def read_count(value: Any, place: str) -> int:
    if not is_positive(value) or value == math.inf or value != int(value):
        raise InputError(f"{place}: expected a positive whole number, not {shorten(repr(value))}")
    return int(value)


def listed(items: Any, name: str) -> list[Any]:
    """Text is refused, since it would fall apart into its letters."""
    if isinstance(items, str | bytes) or not isinstance(items, Iterable):
        raise InputError(f"{name}: expected a list, not {shorten(repr(items))}")
    return list(items)


def read_dict(value: Any, place: str) -> dict[Any, Any]:
    """A dict, or anything with `items`, such as a pandas Series. None and an empty list stand for no entries."""
    if hasattr(value, "items"):
        return dict(value.items())
    if value is None or (isinstance(value, list | tuple) and not value):
        return {}
    raise InputError(
        f"{place}: expected a table of names and values, such as a dict, not {shorten(repr(value))}"
    )


def read_axes(axes: Any) -> Any:
    """A matplotlib Axes; for None, that of a new figure."""
    if axes is None:
        from matplotlib import pyplot

        return pyplot.subplots(layout="constrained")[1]
    if not hasattr(axes, "set_xlabel"):
        raise InputError(
            f"expected one matplotlib Axes, not {shorten(repr(axes))}; for a file, use plot().figure.savefig(name)"
        )
    return axes
