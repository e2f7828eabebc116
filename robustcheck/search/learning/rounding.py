"""Between the checker's exact numbers and the floats of the search."""

from collections.abc import Iterable
from fractions import Fraction
from typing import Any

import numpy as np
from flint import fmpq

from robustcheck.formulas.rationals import to_rational

HUGE = 1e300
_LOW, _HIGH = -(fmpq(10) ** 300), fmpq(10) ** 300


def floats(values: Iterable[Any]) -> np.ndarray:
    """Rationals and infinities, clipped to ±HUGE."""
    return np.array([HUGE if x > _HIGH else -HUGE if x < _LOW else float(x) for x in values])


def decimal(value: float, digits: int = 9) -> fmpq:
    return to_rational(Fraction(f"{value:.{digits}g}"))
