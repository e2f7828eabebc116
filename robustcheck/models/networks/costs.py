"""Link costs: formulas in the link's own flow x."""

from typing import Any

from flint import fmpq, fmpq_poly

from robustcheck.errors import DomainError, InputError, Undecided
from robustcheck.formulas.derivative import derivative
from robustcheck.formulas.expression import ZERO, Expr, Node, linear, product, variable
from robustcheck.formulas.intervals import Interval, Ranges, holds_on
from robustcheck.formulas.polynomial import expand
from robustcheck.formulas.printing import describe
from robustcheck.formulas.reals import Evaluation, approximate, sign

FLOW = variable("x")
PRECISION = 128
MAX_DEGREE = 12  # of a cost that is treated as a polynomial
CELLS = 4000  # of the bisection that proves one cost monotone


def cost_at(cost: Expr, flow: fmpq) -> Interval:
    """Bounds on an admissible cost. They coincide when the cost is piecewise affine over the rationals."""
    if not isinstance(cost, Node):
        return Interval(cost, cost)
    precision = max(PRECISION, flow.height_bits())
    low, high = Ranges({FLOW: Interval(flow, flow)}, precision)(cost)
    return Interval(max(low, ZERO), high)


def _plainly_admissible(cost: Expr) -> bool:
    """Whether a cost is made of x by sums with nonnegative coefficients and positive powers."""
    pending = [cost]
    for _ in range(100):
        part = pending.pop()
        if not isinstance(part, Node):
            if part < 0:
                return False
        elif part.op == "add":
            pending += [part.data[0], *part.data[1], *part.args]
        elif part.op == "pow" and part.data > 0:
            pending += part.args
        elif part is not FLOW:
            return False
        if not pending:
            return True
    return False


def _same_sign(slope: Expr) -> Expr:
    """A rational polynomial as the product of its odd factors: intervals cannot see past a touching zero."""
    terms: Any = expand(slope, MAX_DEGREE)
    if not terms or not all(isinstance(value, fmpq) for value in terms.values()):
        return slope
    content, factors = fmpq_poly([terms.get((FLOW,) * k, ZERO) for k in range(MAX_DEGREE + 1)]).factor()
    odd = (
        linear((c, FLOW**k) for k, c in enumerate(factor.coeffs())) for factor, count in factors if count % 2
    )
    return product([content, *odd])


def require_admissible(cost: Expr, most: fmpq) -> None:
    """Prove that a cost is continuous, nonnegative and nondecreasing for flows from 0 to `most`.

    A formula is continuous wherever it is defined, so it is enough that it is defined throughout, starts
    at or above zero, and has no negative slope in the interior.
    """
    if _plainly_admissible(cost):
        return
    box, named = {FLOW: Interval(ZERO, most)}, f"the cost {describe(cost)}"
    span = f"for flows x from 0 to the total demand, {approximate(most)}"
    if not holds_on(box, lambda cell: Ranges(cell)(cost).bounded, CELLS):
        raise DomainError(f"{named} is not provably defined and finite {span}")
    try:
        if sign(Evaluation({FLOW: ZERO})(cost)) < 0:
            raise InputError(f"{named} is negative at x = 0; costs must be nonnegative")
    except Undecided:
        raise InputError(f"{named} is not provably nonnegative at x = 0") from None
    slope = _same_sign(derivative(cost, FLOW))
    if not holds_on(box, lambda cell: Ranges(cell, edges=True)(slope).low >= 0, CELLS):
        raise InputError(f"{named} is not provably nondecreasing {span}")
