"""Gathers the witness of a robust region: its formulas, and what decides the ranges as a whole."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from flint import fmpq

from robustcheck.check.certificate import Certificate, issue
from robustcheck.check.jobs import CountedEvaluation, job
from robustcheck.check.parametric.algebra import simplified
from robustcheck.check.parametric.assumptions import Condition, vanishes
from robustcheck.check.parametric.conditions import Conditions, conditions_at
from robustcheck.check.parametric.region import Values, domain_of, robust_throughout, written
from robustcheck.check.parametric.rule import family_of
from robustcheck.check.parametric.signs import Domain, inside
from robustcheck.check.parametric.statements import MAX_COMPARED, core_of, follows, never
from robustcheck.check.parametric.terms import least_terms, margin_terms, tightest
from robustcheck.errors import InvalidCertificate, Undecided
from robustcheck.formulas.expression import Expr, Node
from robustcheck.formulas.reals import bounds
from robustcheck.models.documents import Document
from robustcheck.models.parametric.family import Family
from robustcheck.search.parametric.box import Box
from robustcheck.search.parametric.question import given_point, written_point
from robustcheck.search.parametric.wording import Wording

T = TypeVar("T")


@job()
def certify_region(model: Any, ranges: Mapping[str, str], at: Any, norm: str) -> Certificate:
    family = family_of(model, tuple(ranges))
    domain = domain_of(family, list(ranges.values()))
    own = {symbol: _within(bounds(family.values[symbol]).middle, symbol, domain) for symbol in family.symbols}
    if family.count is not None:
        own[family.count] = fmpq(own[family.count].floor())
    stated = written_point(given_point(family, at), Wording(domain, own))
    point = family.read_point(stated)
    reference, conditions = _regime(family, point, Box(family, domain, own))
    wording, box = Wording(domain, reference), Box(family, domain, reference)

    def inequalities(needed: Sequence[Condition]) -> list[str] | None:
        found = {core_of(c, domain): c for c in tightest(needed) if not box.holds(c.value, c.strict)}
        here = CountedEvaluation(reference)
        if never((c for c in found.values() if not c.holds(here)), domain):
            return None
        cores = _essential(list(found), lambda a, b: box.may_hold(a[0] - b[0]) and follows(a, b, domain))
        return [wording.condition(key[0], found[key]) for key in cores]

    witness: Document = {"reference": written(reference), "assumptions": inequalities(conditions.assumptions)}
    every, terms = least_terms(margin_terms(conditions, norm, domain)), {}
    if conditions.drifts:
        witness |= {"region": None, "terms": []}
        if all(vanishes(slope) for _, slope in conditions.drifts):
            witness["stationary"] = inequalities([loss._replace(strict=False) for loss in conditions.losses])
    else:
        terms = {simplified(t.quotient): t for t in every}
        terms = {key: terms[key] for key in _essential(list(terms), lambda a, b: box.holds(a - b, False))}
        witness |= {
            "region": inequalities(conditions.losses),
            "terms": list(map(wording.term, terms.values())),
        }
    if witness["region"] == [] and robust_throughout(conditions, domain):
        witness["least"] = box.least(list(terms.values()), every)
    elif found := box.counterexample(conditions, lambda values: conditions_at(family, point, values)):
        witness["counterexample"] = written(found)
    question = {"ask": "region", "parameters": list(ranges), "ranges": list(ranges.values())}
    try:
        return issue("parametric", model, question | {"point": stated, "norm": norm}, witness)
    except InvalidCertificate as obligation:
        raise Undecided(f"the simplified formulas could not be confirmed: {obligation}") from None


def _regime(family: Family, point: dict[Node, Expr], box: Box) -> tuple[Values, Conditions]:
    """The reference values: those of the box, unless they sit on a kink or pole and some others do not."""
    for reference in box.neighbours():
        with suppress(Undecided):
            conditions, there = conditions_at(family, point, reference), CountedEvaluation(reference)
            if all(c.holds(there) for c in conditions.assumptions if c.cause == "domain"):
                return reference, conditions
    return box.reference, conditions_at(family, point, box.reference)


def _within(value: fmpq, symbol: Node, domain: Domain) -> fmpq:
    span = domain.ranges[symbol]
    return value if span.includes(value) else inside(span.closure)


def _essential(items: list[T], implied: Callable[[T, T], bool]) -> list[T]:
    """The items that no other implies; all of them, if too many remain for the checker to compare."""
    kept: list[T] = []
    for item in items:
        if not any(implied(item, other) for other in kept):
            kept = [*(other for other in kept if not implied(other, item)), item]
        if len(kept) > MAX_COMPARED:
            return items
    direct = all(item in kept or any(implied(item, other) for other in kept) for item in items)
    return kept if direct else items
