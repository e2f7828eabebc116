"""The axes of a sweep, as exact values."""

import re
from typing import Any

from flint import fmpq

from robustcheck.errors import InputError, located, shorten
from robustcheck.formulas.compiler import scalar
from robustcheck.formulas.printing import exact_text
from robustcheck.formulas.reals import Evaluation, to_float
from robustcheck.formulas.scope import Scope
from robustcheck.models.documents import plain
from robustcheck.models.parametric.ranges import read_range

MAX_CELLS = 5_000_000
_SPACED = re.compile(r"(.+?)(?::\s*([0-9]{1,9})\s*(:\s*log)?)?\s*", re.IGNORECASE | re.DOTALL)
_OTHER_NOTATION = re.compile(r"(?!.*\.\.)[^\[(]*[:,].*|.*:\s*[0-9]*\.[0-9]+")  # 0:1:11, 0,1,2 or 0..1:0.1


def spaced(source: Any, points: int, whole: bool = False, geometric: bool = False) -> list[str]:
    """Evenly spaced values of a range, without its open ends; or, if `whole`, all its whole numbers."""
    span = read_range(source, "the range")
    if not span.closure.bounded:
        raise InputError(f"the range {shorten(span)} is unbounded; give its ends, as in --grid a=10..30:21")
    low, high = to_float(span.low), to_float(span.high)  # The table holds floats, so this refuses early.
    if (span.high - span.low if whole else points) > MAX_CELLS or points < 1:
        raise InputError(f"an axis has from 1 to {MAX_CELLS:,} values")
    if whole:
        return [
            str(k) for k in range(int(span.low.ceil()), int(span.high.floor()) + 1) if span.includes(fmpq(k))
        ]
    if span.low == span.high:
        return [str(span.low)]
    gaps = max(points - 1 + span.open_low + span.open_high, 1)
    shares = [fmpq(k + span.open_low, gaps) for k in range(points)]
    if not geometric:
        return [str(span.low + (span.high - span.low) * share) for share in shares]
    if low <= 0:
        raise InputError("a logarithmic axis needs positive ends")
    return [f"{low ** float(1 - share) * high ** float(share):.6g}" for share in shares]


def read_axis(source: Any, points: int, whole: bool) -> list[str]:
    """A list of numbers, a formula for one, or "low..high", "low..high:count" or "low..high:count:log"."""
    source = plain(source)
    found = _SPACED.fullmatch(source) if isinstance(source, str) else None
    if found and (".." in found[1] or found[2]):
        values = spaced(found[1], int(found[2] or points), whole and not found[2], bool(found[3]))
    else:
        listed, exact = Scope().compile(source)({}), Evaluation({})
        numbers = [exact(scalar(value)) for value in (listed if isinstance(listed, list) else [listed])]
        for value in numbers:
            to_float(value)
        values = list(map(exact_text, numbers))
    if not values:
        raise InputError("there are no values")
    if len(set(values)) < len(values):
        raise InputError("a value is given twice")
    return values


def read_grid(grid: dict[str, Any], points: int, counts: set[str], from_ranges: bool) -> dict[str, list[str]]:
    """Each axis's values. `counts` are the parameters that take whole numbers only."""
    axes, cells = {}, 1
    for name, source in grid.items():
        with located(f"{'ranges' if from_ranges else 'grid'}.{shorten(name)}"):
            try:
                axes[name] = (spaced if from_ranges else read_axis)(source, points, name in counts)
            except InputError:
                if not from_ranges and isinstance(source, str) and _OTHER_NOTATION.fullmatch(source):
                    raise InputError(
                        f"expected low..high:count, as in 0..1:11, or a list, as in [0,0.5,1], not '{shorten(source)}'"
                    ) from None
                raise
        if (cells := cells * len(axes[name])) > MAX_CELLS:
            raise InputError(f"the grid has more than {MAX_CELLS:,} cells")
    return axes
