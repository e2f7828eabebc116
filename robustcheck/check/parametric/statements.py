"""Accepts the inequalities and margin terms of a witness only if they say what the conditions say.

The witness proposes each formula in the form in which it is shown, so no claim rests on how it was worded.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

from robustcheck.check.certificate import require
from robustcheck.check.parametric.algebra import factored, simplified
from robustcheck.check.parametric.assumptions import Condition, vanishes
from robustcheck.check.parametric.signs import Domain
from robustcheck.check.parametric.terms import Term, least_terms, tightest
from robustcheck.errors import shorten
from robustcheck.formulas.expression import HALF, Expr, Node, as_power, walk
from robustcheck.formulas.printing import describe
from robustcheck.models.documents import texts
from robustcheck.models.parametric.family import Family

MAX_COMPARED = 12  # Among more formulas than this, none is left out for following from another.
Core = tuple[Expr, bool]  # a condition's `Domain.core`, and whether it is strict


def core_of(condition: Condition, domain: Domain) -> Core:
    return domain.core(condition.value), condition.strict


def follows(needed: Core, given: Core, domain: Domain) -> bool:
    """Whether one core's condition follows from another's, because the core is at least as large."""
    if any(isinstance(core, Node) and core.partial for core in (needed[0], given[0])):
        return False  # The other may hold where this one is undefined.
    return domain.holds(needed[0] - given[0], needed[1] and not given[1])


def never(conditions: Iterable[Condition], domain: Domain) -> bool:
    """Whether one of the conditions is proved to fail throughout."""
    return any(domain.holds(-condition.value, not condition.strict) for condition in conditions)


class Statements:
    """Reads the witness's formulas, which must be defined wherever the `assumptions` hold."""

    def __init__(
        self, family: Family, domain: Domain, assumptions: Sequence[Condition], terms: Sequence[Term]
    ) -> None:
        self.family, self.domain, self.assumptions, self.terms = family, domain, assumptions, terms

    @cached_property
    def _assumed(self) -> set[Core]:
        """The assumptions, and that each ray's length and the square under it are positive."""
        sizes = dict.fromkeys(term.length for term in self.terms)
        powers = (as_power(size) for size in sizes if isinstance(size, Node))
        squares = [base for base, exponent in powers if exponent == HALF]
        return {core_of(c, self.domain) for c in (*self.assumptions, *map(Condition, [*sizes, *squares]))}

    @cached_property
    def _nonzero(self) -> set[Expr]:
        return {factor for core, strict in self._assumed if strict for factor, _ in factored(core)[1]}

    def _defined(self, value: Expr, source: str) -> Expr:
        for node in walk([value]):
            require(node.op != "var" or node in self.domain.ranges, f"{shorten(source)} holds a variable")
            power = node.op == "pow"
            if node.op == "log" or (power and node.data.q != 1):
                core = self.domain.core(node.args[0])
                known = (core, True) in self._assumed or (core, False) in self._assumed
                require(known or self.domain.holds(core, False), f"{shorten(source)} may be undefined")
            if node.op == "log" or (power and node.data < 0):
                require(self._is_nonzero(node.args[0]), f"{shorten(source)} may be undefined")
        return value

    def _is_nonzero(self, value: Expr) -> bool:
        scale, factors = factored(self.domain.core(value))
        return bool(scale) and all(
            factor in self._nonzero
            or self.domain.sign(factor)
            or (isinstance(factor, Node) and factor.op == "pow" and self._is_nonzero(factor.args[0]))
            for factor, _ in factors
        )

    def _inequality(self, source: str) -> Core:
        ((left, op, right),) = self.family.scope.comparisons(source)({})
        require(op in ("<", "<=", ">", ">="), f"{shorten(source)} is not an inequality")
        excess = self._defined(left, source) - self._defined(right, source)
        return self.domain.core(excess if ">" in op else -excess), "=" not in op

    def same_set(self, sources: Any, needed: Sequence[Condition], what: str) -> list[str] | None:
        """Accept inequalities that hold exactly where `needed` do, or None if those hold nowhere.

        Each one listed must be needed, and each one needed must follow from those listed or from the ranges.
        The ranges give a condition only where it is defined, so one does not answer for another with its core:
        on [0, 1] they give 1/K > 0, which rests on K > 0.
        """
        if sources is None:
            require(never(needed, self.domain), f"{what} is not proved to be empty")
            return None
        sources = texts(sources, what)
        wanted = [(core_of(condition, self.domain), condition) for condition in tightest(needed)]
        listed = {self._inequality(source): source for source in sources}
        if not listed.keys() <= (allowed := {key for key, _ in wanted}):
            allowed = {core_of(condition, self.domain) for condition in needed}
        for key, source in listed.items():
            require(key in allowed, f"{shorten(source)} is not a condition of {what}")
        few = listed if len(listed) <= MAX_COMPARED else ()
        for key, condition in wanted:
            require(
                key in listed
                or self.domain.holds(condition.value, condition.strict)
                or any(follows(key, other, self.domain) for other in few),
                f"{what} leaves out that {describe(key[0])} is positive",
            )
        return sources

    def least_of(self, sources: Any) -> str:
        """Accept formulas whose minimum is that of the margin's terms, and give that minimum as text."""
        sources = texts(sources, "the margin")
        listed = dict.fromkeys(simplified(self._defined(self.family.formula(s), s)) for s in sources)
        wanted = _quotients(least_terms(self.terms))
        allowed = wanted if listed.keys() <= wanted.keys() else _quotients(self.terms)
        for term in listed:
            known = term in allowed or any(vanishes(term - other) for other in allowed)
            require(known, f"{describe(term)} is not a term of the margin")
        few = listed if len(listed) <= MAX_COMPARED else ()
        for term in wanted:
            covered = term in listed or any(self.domain.holds(term - other, False) for other in few)
            require(covered, f"the margin leaves out {describe(term)}")
        return f"min({', '.join(sources)})" if len(sources) > 1 else sources[0] if sources else "inf"


def _quotients(terms: Iterable[Term]) -> dict[Expr, None]:
    return dict.fromkeys(simplified(term.quotient) for term in terms)
