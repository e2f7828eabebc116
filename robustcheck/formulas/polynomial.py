"""Recognises affine and quadratic expressions. Coefficients are exact numbers, rational or not."""

from collections.abc import Sequence
from itertools import pairwise

from flint import fmpq, fmpq_poly

from robustcheck.formulas.expression import ONE, ZERO, Expr, Node, fold
from robustcheck.formulas.reals import Evaluation

MAX_PRODUCTS = 1_000_000  # of two monomials, in one multiplication
MAX_STURM = 10**9  # a polynomial's degree cubed, times the bits of its coefficients
Monomial = tuple[Node, ...]  # variables, sorted by name; () is the constant term
Polynomial = dict[Monomial, Expr]


def expand(
    expression: Expr, degree: int, memo: dict[Node, Polynomial | None] | None = None
) -> Polynomial | None:
    """The monomials of `expression`, or None unless it is written as a polynomial of at most `degree`.

    A result proves that the expression is defined everywhere. Pass one `memo` for several expressions
    of one degree to share the work; results must not be changed.
    """
    if not isinstance(expression, Node):
        return {(): expression} if expression else {}
    known = {} if memo is None else memo

    def rule(node: Node) -> Polynomial | None:
        if node.constant:
            return {(): Evaluation({})(node)}
        if node.op == "var":
            return {(node,): ONE}
        args = [part for arg in node.children if (part := known[arg]) is not None]
        if len(args) < len(node.args):
            return None
        if node.op == "add":
            found: Polynomial = {(): node.data[0]}
            for weight, arg in zip(node.data[1], args, strict=True):
                for monomial, value in arg.items():
                    found[monomial] = found.get(monomial, ZERO) + weight * value
            return {monomial: value for monomial, value in found.items() if value}
        if node.op == "pow" and node.data.q == 1 and 0 < node.data <= degree:
            return _multiply(args * int(node.data), degree)
        return _multiply(args, degree) if node.op == "mul" else None

    return fold(expression, rule, known)


def _multiply(factors: list[Polynomial], degree: int) -> Polynomial | None:
    if sum(max(map(len, factor), default=0) for factor in factors) > degree:
        return None
    result = factors[0]
    for factor in factors[1:]:
        if len(result) * len(factor) > MAX_PRODUCTS:
            return None
        found: Polynomial = {}
        for left, a in result.items():
            for right, b in factor.items():
                monomial = tuple(sorted(left + right, key=lambda symbol: symbol.data))
                found[monomial] = found.get(monomial, ZERO) + a * b
        result = {monomial: value for monomial, value in found.items() if value}
    return result


def affine(expression: Expr) -> tuple[dict[Node, Expr], Expr] | None:
    """The coefficient of each variable and the constant term, or None if the expression is not affine."""
    if (
        isinstance(expression, Node)
        and expression.op == "add"
        and all(a.op == "var" for a in expression.args)
    ):
        return dict(zip(expression.args, expression.data[1], strict=True)), expression.data[0]
    terms = expand(expression, 1)
    if terms is None:
        return None
    return {monomial[0]: value for monomial, value in terms.items() if monomial}, terms.get((), ZERO)


def quadratic_form(expression: Expr, symbols: Sequence[Node]) -> list[list[fmpq]] | None:
    """The symmetric H with expression = (x, 1)ᵀ H (x, 1), if it is quadratic with rational coefficients."""
    terms = expand(expression, 2)
    if terms is None:
        return None
    place, last = {symbol: k for k, symbol in enumerate(symbols)}, len(symbols)
    form = [[ZERO] * (last + 1) for _ in range(last + 1)]
    for monomial, value in terms.items():
        if not isinstance(value, fmpq):
            return None
        i, j = [*(place[symbol] for symbol in monomial), last, last][:2]
        form[i][j] += value / 2
        form[j][i] += value / 2
    return form


def univariate(expression: Expr, degree: int = 40) -> fmpq_poly | None:
    """An expression in one variable as a polynomial with rational coefficients, if it is written as one."""
    terms = expand(expression, degree)
    if terms is None:
        return None
    coefficients = {len(monomial): value for monomial, value in terms.items() if isinstance(value, fmpq)}
    whole = len(coefficients) == len(terms)
    return fmpq_poly([coefficients.get(k, ZERO) for k in range(degree + 1)]) if whole else None


def never_positive(polynomial: fmpq_poly, low: fmpq, high: fmpq) -> bool:
    """Whether a polynomial is proved to be at most zero on [low, high], for low < high."""
    scale, factors = polynomial.factor_squarefree()
    crossing = fmpq_poly([scale])  # has the polynomial's sign inside the interval, except at double roots
    for factor, count in factors:
        crossing *= factor if count % 2 else 1
    for end, factor in ((low, fmpq_poly([-low, 1])), (high, fmpq_poly([high, -1]))):
        crossing = crossing if crossing(end) else crossing // factor
    bits = max(crossing.numer().height_bits(), crossing.denom().bit_length())
    bits += max(low.height_bits(), high.height_bits())
    return (
        crossing(low) <= 0
        and crossing.degree() ** 3 * bits <= MAX_STURM
        and not _has_root(crossing, low, high)
    )


def _has_root(polynomial: fmpq_poly, low: fmpq, high: fmpq) -> bool:
    """Sturm's test, for a polynomial that is not zero at either end. Unlike isolation, close roots cost it nothing."""
    chain = [polynomial, polynomial.derivative()]
    while chain[-1].degree() > 0 and (rest := chain[-2] % chain[-1]):
        chain.append(rest / -abs(rest.leading_coefficient()))

    def changes(at: fmpq) -> int:
        signs = [value > 0 for part in chain if (value := part(at))]
        return sum(a != b for a, b in pairwise(signs))

    return changes(low) != changes(high)
