"""Formulas and inequalities as a paper would print them: factored, ordered, and solved for one parameter."""

from collections.abc import Mapping
from typing import Any

from flint import fmpq

from robustcheck.check.parametric.algebra import Quotient, quotient, simplified
from robustcheck.check.parametric.assumptions import Condition
from robustcheck.check.parametric.signs import Domain
from robustcheck.check.parametric.terms import Term
from robustcheck.formulas.expression import (
    ONE,
    Expr,
    Node,
    linear,
    power,
    product,
    substitute,
    variable,
    variables,
    walk,
)
from robustcheck.formulas.printing import exact_text, to_text
from robustcheck.formulas.reals import Evaluation

MAX_GROUPED = 60  # terms; a longer sum is left expanded
MAX_PLAIN = 100  # characters of a formula that is never weighed against its form in the model


class Wording:
    """Symbols are written in the order of the domain, and factors turned positive at the reference values."""

    def __init__(self, domain: Domain, reference: Mapping[Node, Expr]) -> None:
        self.domain, self.reference = domain, Evaluation(reference)
        self.order = {symbol: k for k, symbol in enumerate(domain.ranges)}

    def term(self, term: Term) -> str:
        return _plainest(self.formula(simplified(term.quotient)), term.value / term.length, "")

    def condition(self, core: Expr, condition: Condition) -> str:
        relation = " > 0" if condition.strict else " >= 0"
        return _plainest(self._inequality(core, condition.strict), condition.value, relation)

    def formula(self, value: Expr) -> str:
        found = quotient(value)
        top, bottom = self._product(found, found.numerator), self._product(found, found.denominator)
        scale, above, below = top[0] / bottom[0], top[1], bottom[1]
        if len(above) == 1 and not below:
            return _text(scale * above[0])
        if scale < 0 and (k := next((k for k, f in enumerate(above) if _is_sum(f)), None)) is not None:
            scale, above[k] = -scale, self._ordered(-above[k])
        text = "-" * (scale < 0) + _joined(abs(fmpq(scale.p)), above)
        if scale.q == 1 and not below:
            return text
        divisor = _joined(fmpq(scale.q), below)
        return f"{text}/({divisor})" if len(below) + (scale.q != 1) > 1 else f"{text}/{divisor}"

    def _inequality(self, core: Expr, strict: bool) -> str:
        """core > 0, solved for the first symbol whose coefficient is a number, or else keeps its sign."""
        above, below = (">", "<") if strict else (">=", "<=")
        found = quotient(core)
        nested = set(variables(*(atom for atom in found.atoms if atom.op != "var")))
        options = []
        for k, atom in enumerate(found.atoms):
            if atom.op == "var" and atom not in nested and found.numerator.degrees()[k] == 1:
                slope = found.expression(found.numerator.derivative(k))
                options.append((isinstance(slope, Node), self.order[atom], atom, slope))
        for _, _, atom, slope in sorted(options, key=lambda option: option[:2]):
            if side := self.domain.sign(slope):
                limit = self.formula(simplified(atom * slope - core) / slope)
                return f"{atom.data} {above if side > 0 else below} {limit}"
        if len(found.numerator.factor()[1]) > 1:
            return f"{self.formula(core)} {above} 0"
        ring, terms = found.numerator.context(), list(found.numerator.terms())
        gains = found.expression(ring.from_dict({key: weight for key, weight in terms if weight > 0}))
        costs = simplified(gains - core)
        if isinstance(gains, fmpq):
            return f"{self.formula(costs)} {below} {gains}"
        return f"{self.formula(gains)} {above} {self.formula(costs)}"

    def _rank(self, value: Expr) -> int:
        return min((self.order[symbol] for symbol in variables(value)), default=-1)

    def _product(self, found: Quotient, polynomial: Any) -> tuple[fmpq, list[Expr]]:
        scale, parts = polynomial.factor()
        factors = []
        for part, count in parts:
            factor = self._sum(found, part)
            if len(part) > 1 and Condition(-factor).holds(self.reference):
                factor, scale = self._ordered(-factor), scale * (-1) ** int(count)
            base, exponent = factor, fmpq(int(count))
            if isinstance(factor, Node) and factor.op == "pow":
                base, exponent = factor.args[0], exponent * factor.data
            factors.append(power(base, exponent))
        return fmpq(scale), sorted(factors, key=self._rank)

    def _sum(self, found: Quotient, polynomial: Any) -> Expr:
        """Terms that share an atom are factored together, the commonest atom first."""
        if len(polynomial) == 1 or len(polynomial) > MAX_GROUPED:
            return self._ordered(found.expression(polynomial))
        ring, terms, groups = polynomial.context(), dict(polynomial.terms()), []
        while terms:
            shared = ({key: w for key, w in terms.items() if key[k]} for k in range(len(found.atoms)))
            group = max(dict([next(iter(terms.items()))]), *shared, {}, key=len)
            terms = {key: weight for key, weight in terms.items() if key not in group}
            scale, factors = self._product(found, ring.from_dict(group))
            groups.append((scale, product(factors)))
        return self._ordered(linear(groups))

    def _ordered(self, value: Expr) -> Expr:
        """A sum with its positive terms first, and simple terms before products."""
        if not isinstance(value, Node) or value.op != "add":
            return value
        terms = zip(value.data[1], value.args, strict=True)
        ranked = sorted(terms, key=lambda term: (term[0] < 0, term[1].op != "var", self._rank(term[1])))
        return linear(ranked, value.data[0])


def _plainest(worded: str, written: Expr, relation: str) -> str:
    """The formula as the model gives it, where expanding it has made it far longer."""
    if len(worded) > MAX_PLAIN and to_text(written, len(worded) // 2):
        return min(worded, _text(written) + relation, key=len)
    return worded


def _text(value: Expr) -> str:
    """The formula, with exp(p*log(x)) written as x^p, which the parser reads as the same thing."""
    nodes, powers = walk([value]), {}
    raised = {node.args[0] for node in nodes if node.op == "pow"}
    for node in (node for node in nodes if node.op == "exp"):
        logs = [part for part in walk(node.args) if part.op == "log"]
        if len(logs) == 1 and logs[0] not in walk([exponent := simplified(node.args[0] / logs[0])]):
            text = "^".join(map(_operand, (logs[0].args[0], exponent)))
            powers[node] = variable(f"({text})" if node in raised else text)
    return exact_text(substitute([value], powers)[0] if powers else value)


def _operand(value: Expr) -> str:
    text = _text(value)
    return text if text.isdigit() or (isinstance(value, Node) and value.op == "var") else f"({text})"


def _is_sum(value: Expr) -> bool:
    return isinstance(value, Node) and value.op == "add"


def _joined(scale: fmpq, factors: list[Expr]) -> str:
    texts = [f"({_text(factor)})" if _is_sum(factor) else _text(factor) for factor in factors]
    return "*".join(texts if scale == ONE and texts else [str(scale), *texts])
