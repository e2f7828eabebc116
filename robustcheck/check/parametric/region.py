"""The robust region, the margin's formula, and the verdict on a whole box of parameters."""

from collections.abc import Sequence
from typing import Any

from flint import fmpq

from robustcheck.check.certificate import require
from robustcheck.check.jobs import CountedEvaluation, remembered
from robustcheck.check.parametric.assumptions import vanishes
from robustcheck.check.parametric.conditions import Conditions, conditions_at
from robustcheck.check.parametric.signs import Domain
from robustcheck.check.parametric.statements import Statements
from robustcheck.check.parametric.terms import Term, least_terms, margin_terms, tightest
from robustcheck.check.spelling import fields
from robustcheck.errors import InputError, shorten
from robustcheck.formulas.expression import Expr, Node
from robustcheck.formulas.printing import to_text
from robustcheck.formulas.reals import bounds, by_value, compare
from robustcheck.models.documents import Document, mapping, number, rational, texts
from robustcheck.models.parametric.family import Family
from robustcheck.models.parametric.ranges import Range, read_range

Values = dict[Node, fmpq]  # one for each symbol
_domain = remembered(Domain)


def domain_of(family: Family, sources: Sequence[Any]) -> Domain:
    """Each symbol's range, from one range for each of the family's names."""
    ranges = {
        symbol: read_range(sources[family.scope.places[symbol][0]], f"the range of {symbol.data}")
        for symbol in family.symbols
    }
    if family.count is not None:
        span = ranges[family.count]
        ends = [span.low] if span.open_high else [span.low, span.high]
        bounded_open = span.open_low or (span.open_high and span.closure.bounded)
        if bounded_open or span.low < 1 or any(end.q != 1 for end in ends):
            raise InputError(f"{family.count.data} counts players: give it a range such as 2..50 or 1..inf")
    return _domain(ranges)


def _read_values(source: Any, family: Family, domain: Domain, closure: bool = False) -> Values:
    """One rational value for each symbol, within its range."""
    given = mapping(source, "parameter values")
    values = {symbol: rational(given[symbol.data], symbol.data) for symbol in family.symbols}
    for symbol, value in values.items():
        span = Range(*domain.ranges[symbol].closure) if closure else domain.ranges[symbol]
        whole = symbol is not family.count or value.q == 1
        require(span.includes(value) and whole, f"{symbol.data} = {shorten(value)} is out of range")
    return values


def written(values: Values) -> Document:
    return {symbol.data: str(value) for symbol, value in values.items()}


def robust_throughout(conditions: Conditions, domain: Domain) -> bool:
    """A constraint may come to bind: that only narrows the cone, so the margin cannot fall."""
    needed = [c._replace(strict=c.strict and c.cause != "constraint") for c in conditions.assumptions]
    needed = tightest(needed + conditions.losses)
    return not conditions.drifts and all(domain.holds(c.value, c.strict) for c in needed)


def derive_region(
    family: Family, point: dict[Node, Expr], domain: Domain, norm: str, witness: Any
) -> Document:
    """Where the listed assumptions hold, the point is robust exactly on the listed region, with that margin.

    A `counterexample` refutes robustness on all of the ranges, and `least` proves it.
    """
    optional = ("stationary", "least", "counterexample")
    required = ["reference", "assumptions", "region", "terms"]
    fields(witness, "the witness", required, optional)
    require(texts(witness["terms"], "the margin") == witness["terms"], "the margin's terms are a list")
    conditions = conditions_at(family, point, _read_values(witness["reference"], family, domain))
    terms = margin_terms(conditions, norm, domain)
    stated = Statements(family, domain, conditions.assumptions, terms)
    claims: Document = {
        "verdict": "undecided",
        "ranges": {symbol.data: str(span) for symbol, span in domain.ranges.items()},
        "assumptions": stated.same_set(witness["assumptions"], conditions.assumptions, "the assumptions"),
        "free": list(dict.fromkeys(name for name, _ in conditions.drifts)),
    }
    if not conditions.drifts:
        claims["region"] = stated.same_set(witness["region"], conditions.losses, "the region")
        claims["formula"] = stated.least_of(witness["terms"])
    else:
        require(not witness["terms"], "a player who is free to move has no margin")
        claims |= {"region": None, "formula": None}
        if "stationary" in witness:
            require(all(vanishes(slope) for _, slope in conditions.drifts), "a free player gains by moving")
            weak = [loss._replace(strict=False) for loss in conditions.losses]
            claims["stationary"] = stated.same_set(witness["stationary"], weak, "the stationary set")
            claims["formula"] = "0"
    if "counterexample" in witness:
        values = _read_values(witness["counterexample"], family, domain)
        # Past a kink or a pole, the conditions of that side decide.
        failure = conditions.failure(values) or conditions_at(family, point, values).failure(values)
        require(failure, "the point is not shown to fail at the counterexample")
        found = dict(zip(("verdict", "player"), failure or (), strict=True))
        claims |= {"verdict": "not-robust", "counterexample": {"at": written(values), **found}}
    elif "least" in witness:
        require(robust_throughout(conditions, domain), "the point is not proved robust on the whole box")
        least = _least(witness["least"], family, conditions, domain, least_terms(terms), norm)
        claims |= {"verdict": "robust", **least}
    return claims


def _is_approached(values: Values, count: Node | None, conditions: Conditions, domain: Domain) -> bool:
    """Whether the values are a limit of ones at which no further constraint binds, so the formula is exact."""
    inner = {x: Range(*span.closure, *[span.low != span.high] * 2) for x, span in domain.ranges.items()}
    near = Domain(inner | ({} if count is None else {count: Range(values[count], values[count])}))
    there = CountedEvaluation(values)
    slacks = (c for c in conditions.assumptions if c.cause == "constraint")
    return all(slack.holds(there) or near.holds(slack.value, True) for slack in slacks)


def _least(
    witness: Any, family: Family, conditions: Conditions, domain: Domain, terms: list[Term], norm: str
) -> Document:
    """The margin is at least its formula, which is continuous, so that a limit of it bounds the infimum."""
    witness = fields(witness, "least", ["floor", "at"])
    values = _read_values(witness["at"], family, domain, closure=True)
    if not terms:
        return {"margin": {"norm": norm, "lower": "inf", "upper": "inf", "exact": "inf"}}
    floor = number(witness["floor"], "the least margin")
    proved = not floor or all(term.is_at_least(floor, domain) for term in terms)
    require(proved, "the least margin is not proved")
    margin = {"norm": norm, "lower": str(bounds(floor).low), "upper": "inf", "exact": None}
    if not _is_approached(values, family.count, conditions, domain):
        return {"margin": margin}
    there = CountedEvaluation(values)
    ceiling = min((there(term.quotient) for term in terms), key=by_value)
    margin |= {
        "upper": str(bounds(ceiling).high),
        "exact": None if compare(floor, ceiling) else to_text(floor),
    }
    return {"margin": margin, "least_at": written(values)}
