"""Formulas as quotients of polynomials in atoms: variables, roots and the values of other functions.

Every result equals its argument wherever the argument is defined. It may be defined at more points.
"""

from typing import Any, NamedTuple

from flint import fmpq, fmpq_mpoly_ctx

from robustcheck.check.jobs import remembered, spend
from robustcheck.errors import DomainError, Undecided
from robustcheck.formulas.expression import (
    ONE,
    ZERO,
    Expr,
    Node,
    fold,
    linear,
    power,
    product,
    rebuild,
    substitute,
)
from robustcheck.formulas.printing import to_text
from robustcheck.formulas.work import weight

MAX_PRODUCT = 200_000  # pairs of terms in one multiplication
MAX_DEGREE = 200
MAX_TERMS = 3_000  # of a product of degree above four
KEPT_STEPS = 20  # for a term that is written out, and so stays in memory
TOO_LARGE = "a formula is too large to expand"


def _is_atom(node: Node) -> bool:
    return node.op not in ("add", "mul") and not (node.op == "pow" and node.data.q == 1)


def _is_root(node: Node) -> bool:
    return node.op == "pow" and node.data.p == 1


def _below(node: Node) -> tuple[Node, ...]:
    return () if _is_atom(node) else node.children


def _atoms(expression: Expr) -> list[Node]:
    seen: dict[Node, None] = {}
    if isinstance(expression, Node):
        fold(expression, lambda _: None, seen, _below)
    return list(filter(_is_atom, seen))


@remembered
def _spelling(atom: Node) -> Expr:
    """One way of writing an atom, so that equal atoms are recognised."""
    args = list(map(simplified, atom.args))
    if atom.op == "pow":
        return power(power(args[0], fmpq(1, atom.data.q)), fmpq(atom.data.p))
    return rebuild(atom, args)


@remembered
def _text(expression: Expr) -> str:
    """What atoms and factors are sorted by, so that equal formulas come out as one node."""
    text = to_text(expression) or ""
    spend(1 + len(text) // 4)
    return text


def _size(polynomial: Any) -> int:
    """Its terms, each weighed by the length of its coefficient."""
    return sum(map(weight, polynomial.coeffs()))


def _times(first: Any, second: Any) -> Any:
    if len(first) * len(second) > MAX_PRODUCT or first.total_degree() + second.total_degree() > MAX_DEGREE:
        raise Undecided(TOO_LARGE)
    spend(1 + (_size(first) * len(second) + _size(second) * len(first)) // 8)
    if len(found := first * second) > MAX_TERMS and found.total_degree() > 4:
        raise Undecided(TOO_LARGE)
    return found


class Quotient(NamedTuple):
    """numerator / denominator in lowest terms, as flint polynomials in `atoms`."""

    atoms: list[Node]
    numerator: Any
    denominator: Any

    def expression(self, polynomial: Any) -> Expr:
        spend(len(polynomial) * (KEPT_STEPS + len(self.atoms) // 8))
        return linear((scale, self._monomial(exponents)) for exponents, scale in polynomial.terms())

    def _monomial(self, exponents: tuple[int, ...]) -> Expr:
        factors = []
        for atom, exponent in zip(self.atoms, exponents, strict=False):
            if exponent:
                whole, rest = divmod(exponent, atom.data.q) if _is_root(atom) else (0, exponent)
                factors += [power(atom.args[0], fmpq(whole))] if whole else []
                factors += [power(atom, fmpq(rest))] if rest else []
        return product(factors)


@remembered
def quotient(expression: Expr) -> Quotient:
    found = _expand(expression)
    if any(map(_is_root, found.atoms)):  # Writing it out reduces the powers of roots.
        return _expand(found.expression(found.numerator) / found.expression(found.denominator))
    return found


def _expand(expression: Expr) -> Quotient:
    if compound := [atom for atom in _atoms(expression) if atom.op != "var"]:
        (expression,) = substitute([expression], dict(zip(compound, map(_spelling, compound), strict=True)))
    atoms = sorted(_atoms(expression), key=lambda atom: (atom.constant, _text(atom)))
    ring = fmpq_mpoly_ctx.get(("x", max(len(atoms), 1)), "lex")
    one = ring.constant(1)
    if not isinstance(expression, Node):
        return Quotient([], one * expression, one)
    memo = {atom: (ring.gen(k), one) for k, atom in enumerate(atoms)}

    def rule(node: Node) -> tuple[Any, Any]:
        parts = [memo[arg] for arg in node.args]
        if node.op == "pow":
            if abs(node.data) > MAX_DEGREE:
                raise Undecided(TOO_LARGE)
            parts = [parts[0] if node.data > 0 else parts[0][::-1]] * abs(int(node.data))
        top, bottom = one * node.data[0] if node.op == "add" else one, one
        for k, (above, below) in enumerate(parts):
            if below.is_zero():
                raise DomainError("division by zero")
            if node.op != "add":
                top, bottom = _times(top, above), _times(bottom, below)
            elif below == bottom:
                spend(1 + len(top) // 64)
                top = top + above * node.data[1][k]
            else:
                top, bottom = (
                    _times(top, below) + _times(above, bottom) * node.data[1][k],
                    _times(bottom, below),
                )
        if bottom.is_one():
            return top, bottom
        common = top.gcd(bottom)
        common *= (bottom / common).leading_coefficient()
        return top / common, bottom / common

    return Quotient(atoms, *fold(expression, rule, memo, _below))


def simplified(expression: Expr) -> Expr:
    """The expanded form, over one denominator. Zero when the expression vanishes identically."""
    spend(1)
    if not isinstance(expression, Node) or expression.op == "var":
        return expression
    found = quotient(expression)
    if found.numerator.is_zero():
        return ZERO
    return product((found.expression(found.numerator), ONE / found.expression(found.denominator)))


@remembered
def factored(expression: Expr) -> tuple[fmpq, list[tuple[Expr, int]]]:
    """A number, and irreducible factors with leading coefficient one, each with its whole exponent."""
    found = quotient(expression)
    scale, factors = ONE, []
    for polynomial, way in ((found.numerator, 1), (found.denominator, -1)):
        spend(_size(polynomial) * (1 + max(polynomial.total_degree(), 0)))
        content, parts = polynomial.factor()
        scale *= fmpq(content) ** way
        for part, count in parts:
            lead = part.leading_coefficient()
            scale *= lead ** (way * int(count))
            factors.append((found.expression(part / lead), way * int(count)))
    return scale, sorted(factors, key=lambda pair: _text(pair[0]))
