"""Stability of any homogeneous field in the plane, from how it turns and stretches on the unit square.

The direction of a solution moves on its own. Either it settles on a ray, where the field must point
inwards, or it circles for ever, and one turn multiplies the length by exp ∫ (z·h)/|z×h| dθ.
"""

from collections.abc import Iterator

from flint import fmpq

from robustcheck.check.certificate import require
from robustcheck.check.jobs import spend
from robustcheck.check.recursions.fields import Field
from robustcheck.check.stochastic.costs import extent
from robustcheck.errors import InvalidCertificate
from robustcheck.formulas import expression as ex
from robustcheck.formulas.expression import MINUS_ONE, ONE, ZERO
from robustcheck.formulas.intervals import Box, Interval, Ranges
from robustcheck.formulas.reals import rounded
from robustcheck.models.documents import Document

MAX_CELLS = 4096  # on each side of the square


def _cells(field: Field, count: int) -> Iterator[Box]:
    for fixed, moving in (field.variables, field.variables[::-1]):
        for side in (ONE, MINUS_ONE):
            for k in range(count):
                span = Interval(fmpq(2 * k, count) - 1, fmpq(2 * k + 2, count) - 1)
                yield {fixed: Interval(side, side), moving: span}


def polar(field: Field, witness: Document) -> bool:
    """Whether the origin is stable. Each cell must turn one way throughout, or else point inwards."""
    count = witness["cells"]
    require(
        len(field) == 2 and type(count) is int and 0 < count <= MAX_CELLS, "expected a plane, and a count"
    )
    (x, y), (f, g) = field.variables, field.h
    outwards, turning = x * f + y * g, x * g - y * f
    density = outwards / ex.apply("abs", turning) / (x**2 + y**2)  # On the square, dθ = ds/‖z‖².
    spend(4 * count * 6 * extent(density))
    senses, total = set(), Interval(ZERO, ZERO)
    for cell in _cells(field, count):
        ranges = Ranges(cell)
        turn = ranges(turning)
        senses.add(sense := int(turn.low > 0) - int(turn.high < 0))
        if sense:
            low, high = ranges(density)
            total = total.plus(Interval(rounded(low, up=False), rounded(high, up=True)))
        else:
            require(ranges(outwards).high < 0, "the field may point outwards along a ray")
    if senses >= {1, -1}:
        return True
    if 0 not in senses and (total.high < 0 or total.low >= 0):
        return total.high < 0
    raise InvalidCertificate("the cells do not settle whether a turn shrinks the state")
