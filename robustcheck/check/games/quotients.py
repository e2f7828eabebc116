"""The exact sign of a quotient of polynomials in one variable, such as a contest's payoff less its peak."""

from flint import fmpq, fmpq_poly

from robustcheck.errors import Undecided
from robustcheck.formulas.expression import Expr, Node, fold
from robustcheck.formulas.intervals import Interval
from robustcheck.formulas.polynomial import never_positive

MAX_DEGREE, MAX_BITS = 40, 4096  # of a numerator or denominator
Quotient = tuple[fmpq_poly, fmpq_poly]


def quotient_never_positive(function: Expr, side: Interval) -> bool:
    """Whether a function of one variable is proved to be at most zero wherever it is defined on an interval.

    There it equals P/Q with Q ≠ 0, which has the sign of PQ. Raises Undecided unless it is such a quotient.
    """
    if not isinstance(function, Node):
        return function <= 0
    memo: dict[Node, Quotient] = {}
    top, bottom = fold(function, lambda node: _quotient(node, memo), memo)
    return not top or never_positive(top * bottom, *side)


def _quotient(node: Node, memo: dict[Node, Quotient]) -> Quotient:
    parts, top, bottom = [memo[child] for child in node.children], fmpq_poly([1]), fmpq_poly([1])
    if node.op == "var":
        return fmpq_poly([0, 1]), bottom
    if node.op == "add":
        top *= node.data[0]
        for weight, (p, q) in zip(node.data[1], parts, strict=True):
            top, bottom = _reduced(top * q + weight * p * bottom, bottom * q)
        return top, bottom
    if node.op == "pow" and node.data.q == 1 and abs(node.data) <= MAX_DEGREE:
        parts = [parts[0] if node.data > 0 else (parts[0][1], parts[0][0])] * abs(int(node.data))
    elif node.op != "mul":
        raise Undecided("the payoff is not a quotient of polynomials")
    for p, q in parts:
        top, bottom = _reduced(top * p, bottom * q)
    return top, bottom


def _reduced(top: fmpq_poly, bottom: fmpq_poly) -> Quotient:
    common = top.gcd(bottom)
    top, bottom = top // common, bottom // common
    numbers: list[fmpq] = [*top.coeffs(), *bottom.coeffs()]
    if max(top.degree(), bottom.degree()) > MAX_DEGREE or any(x.height_bits() > MAX_BITS for x in numbers):
        raise Undecided("the quotient is too large")
    return top, bottom
