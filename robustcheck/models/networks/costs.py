"""Link costs: formulas in the link's own flow x."""

from collections.abc import Callable, Sequence
from functools import cache
from math import lcm

from flint import fmpq

from robustcheck.errors import DomainError, InputError, Undecided
from robustcheck.formulas.derivative import derivative
from robustcheck.formulas.expression import ZERO, Expr, Node, variable, walk
from robustcheck.formulas.intervals import Box, Interval, Ranges, holds_on
from robustcheck.formulas.polynomial import never_positive, univariate
from robustcheck.formulas.printing import describe
from robustcheck.formulas.reals import Evaluation, approximate, sign
from robustcheck.formulas.work import Work

FLOW = variable("x")
PRECISION = 128
MAX_DEGREE = 12  # of a cost that is treated as a polynomial
CELLS = 4000  # of the bisection that proves one cost monotone
TERM = 16  # steps of work to evaluate one operand of a formula


def cost_at(cost: Expr, flow: fmpq) -> Interval:
    """Bounds on an admissible cost. They coincide when the cost is piecewise affine over the rationals."""
    if not isinstance(cost, Node):
        return Interval(cost, cost)
    precision = max(PRECISION, flow.height_bits())
    low, high = Ranges({FLOW: Interval(flow, flow)}, precision)(cost)
    return Interval(max(low, ZERO), high)


def effort(cost: Expr) -> int:
    """The steps of work that one evaluation takes."""
    return TERM * sum(len(node.args) for node in walk([cost]))


def prices(costs: Sequence[Expr], unit: int, work: Work) -> Callable[[int, int], Interval]:
    """A link's cost at a load in multiples of 1/unit. Each is worked out, and paid for, once."""

    @cache
    def price(link: int, load: int) -> Interval:
        work.spend(effort(costs[link]) * (1 + max(load, unit).bit_length() // 512))
        return cost_at(costs[link], fmpq(load, unit))

    return price


def in_units(weights: Sequence[fmpq]) -> tuple[int, list[int]]:
    """The weights' common denominator, and each weight times that."""
    unit = lcm(*(int(weight.q) for weight in weights))
    return unit, [int(weight * unit) for weight in weights]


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


def _holds(formula: Expr, test: Callable[[Interval], bool], most: fmpq, work: Work, edges: bool) -> bool:
    """Whether the formula's range passes the test on each cell of some bisection of [0, most]."""
    steps = effort(formula)

    def passes(cell: Box) -> bool:
        work.spend(steps)
        return test(Ranges(cell, edges=edges)(formula))

    return holds_on({FLOW: Interval(ZERO, most)}, passes, CELLS)


def _never_negative(slope: Expr, most: fmpq, work: Work) -> bool:
    """A polynomial is decided by its roots, since intervals cannot see past a zero that it only touches."""
    if (polynomial := univariate(slope, MAX_DEGREE)) is not None:
        return not polynomial or never_positive(-polynomial, ZERO, most)
    return _holds(slope, lambda found: found.low >= 0, most, work, edges=True)


def require_admissible(cost: Expr, most: fmpq, work: Work) -> None:
    """Prove that a cost is continuous, nonnegative and nondecreasing for flows from 0 to `most`.

    A formula is continuous wherever it is defined, so it is enough that it is defined throughout, starts
    at or above zero, and has no negative slope in the interior.
    """
    if _plainly_admissible(cost):
        return
    named = f"the cost {describe(cost)}"
    span = f"for flows x from 0 to the total demand, {approximate(most)}"
    if not _holds(cost, lambda found: found.bounded, most, work, edges=False):
        raise DomainError(f"{named} is not provably defined and finite {span}")
    try:
        if sign(Evaluation({FLOW: ZERO})(cost)) < 0:
            raise InputError(f"{named} is negative at x = 0; costs must be nonnegative")
    except Undecided:
        raise InputError(f"{named} is not provably nonnegative at x = 0") from None
    if not _never_negative(derivative(cost, FLOW), most, work):
        raise InputError(f"{named} is not provably nondecreasing {span}")
