"""The robust region, the margin's formula, and the verdict on a whole box of parameters.

The witness proposes every formula in the form in which it is shown. It is accepted only if it says the
same as the conditions derived here.
"""

from collections.abc import Sequence
from typing import Any

from robustcheck.check.certificate import require
from robustcheck.check.parametric.algebra import factored, simplified
from robustcheck.check.parametric.assumptions import Condition, vanishes
from robustcheck.check.parametric.conditions import Conditions
from robustcheck.check.parametric.signs import Domain
from robustcheck.errors import InputError, shorten
from robustcheck.formulas.expression import HALF, Expr, Node, apply, extremum, power, total, walk
from robustcheck.formulas.printing import describe, to_text
from robustcheck.formulas.reals import Evaluation, bounds, by_value, compare
from robustcheck.models.documents import Document, mapping, number, rational, table, texts
from robustcheck.models.games.polyhedra import Vector
from robustcheck.models.parametric.family import Family
from robustcheck.models.parametric.ranges import Range, read_range

MAX_COMPARED = 12  # Among more formulas than this, none is left out for following from another.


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
    return Domain(ranges)


def length(ray: Vector, norm: str, domain: Domain) -> Expr:
    sizes = [entry * side if (side := domain.sign(entry)) else apply("abs", entry) for entry in ray.values()]
    if norm == "inf" or len(sizes) == 1:
        return extremum("max", sizes)
    return total(sizes) if norm == "1" else power(simplified(total(x * x for x in ray.values())), HALF)


def margin_terms(conditions: Conditions, norm: str, domain: Domain) -> list[Expr]:
    """The losses along the unit rays, each once. The margin is the least of them."""
    pairs = zip(conditions.losses, conditions.rays, strict=True)
    return list(dict.fromkeys(simplified(loss.value) / length(ray, norm, domain) for loss, ray in pairs))


def reduced(conditions: Sequence[Condition], domain: Domain) -> dict[tuple[Expr, bool], Condition]:
    """The conditions by their cores."""
    return {(domain.core(condition.value), condition.strict): condition for condition in conditions}


def follows(needed: tuple[Expr, bool], given: tuple[Expr, bool], domain: Domain) -> bool:
    """Whether one core's condition follows from another's, because the core is at least as large."""
    if any(isinstance(core, Node) and core.partial for core in (needed[0], given[0])):
        return False  # The other may hold where this one is undefined.
    return domain.holds(needed[0] - given[0], strict=needed[1] and not given[1])


def never(conditions: Sequence[Condition], domain: Domain) -> bool:
    return any(domain.holds(-condition.value, not condition.strict) for condition in conditions)


class _Reader:
    """Reads the witness's formulas, which must be defined wherever the assumptions hold."""

    def __init__(self, family: Family, conditions: Conditions, domain: Domain, norm: str) -> None:
        self.family, self.domain = family, domain
        sizes = dict.fromkeys(length(ray, norm, domain) for ray in conditions.rays)
        squares = [
            size.args[0]
            for size in sizes
            if isinstance(size, Node) and size.op == "pow" and size.data == HALF
        ]
        given = [*conditions.assumptions, *map(Condition, [*sizes, *squares])]
        self.assumed = reduced(given, domain)
        self.nonzero = {factor for core, strict in self.assumed if strict for factor, _ in factored(core)[1]}

    def defined(self, value: Expr, source: str) -> Expr:
        for node in walk([value]):
            require(node.op != "var" or node in self.domain.ranges, f"{shorten(source)} holds a variable")
            power_ = node.op == "pow"
            if node.op == "log" or (power_ and node.data.q != 1):
                core = self.domain.core(node.args[0])
                known = (core, True) in self.assumed or (core, False) in self.assumed
                require(known or self.domain.holds(core, False), f"{shorten(source)} may be undefined")
            if node.op == "log" or (power_ and node.data < 0):
                require(self._is_nonzero(node.args[0]), f"{shorten(source)} may be undefined")
        return value

    def _is_nonzero(self, value: Expr) -> bool:
        scale, factors = factored(self.domain.core(value))
        return bool(scale) and all(
            factor in self.nonzero
            or self.domain.sign(factor)
            or (isinstance(factor, Node) and factor.op == "pow" and self._is_nonzero(factor.args[0]))
            for factor, _ in factors
        )

    def same_set(self, sources: Any, needed: Sequence[Condition], what: str) -> list[str] | None:
        """Accept inequalities that hold exactly where `needed` do, or None if those hold nowhere."""
        if sources is None:
            require(never(needed, self.domain), f"{what} is not proved to be empty")
            return None
        wanted, listed = reduced(needed, self.domain), set()
        for source in (sources := texts(sources, what)):
            ((left, op, right),) = self.family.scope.comparisons(source)({})
            require(op in ("<", "<=", ">", ">="), f"{shorten(source)} is not an inequality")
            excess = self.defined(left, source) - self.defined(right, source)
            listed.add(key := (self.domain.core(excess if ">" in op else -excess), "=" not in op))
            require(key in wanted, f"{shorten(source)} is not a condition of {what}")
        for key, condition in wanted.items():
            require(
                key in listed
                or (len(listed) <= MAX_COMPARED and any(follows(key, other, self.domain) for other in listed))
                or self.domain.holds(condition.value, condition.strict),
                f"{what} leaves out that {describe(key[0])} is positive",
            )
        return sources

    def least_of(self, sources: Any, terms: list[Expr]) -> str:
        """Accept formulas whose minimum is that of `terms`."""
        sources = texts(sources, "the margin")
        listed = dict.fromkeys(simplified(self.defined(self.family.formula(s), s)) for s in sources)
        wanted = dict.fromkeys(map(simplified, terms))
        for term in listed:
            known = term in wanted or any(vanishes(term - other) for other in wanted)
            require(known, f"{describe(term)} is not a term of the margin")
        for term in wanted:
            few = listed if len(listed) <= MAX_COMPARED else ()
            covered = term in listed or any(self.domain.holds(term - other, False) for other in few)
            require(covered, f"the margin leaves out {describe(term)}")
        return f"min({', '.join(sources)})" if len(sources) > 1 else sources[0] if sources else "inf"


def read_values(source: Any, family: Family, domain: Domain, closure: bool = False) -> dict[Node, Any]:
    """One rational value for each symbol, within its range."""
    given = mapping(source, "parameter values")
    values = {symbol: rational(given[symbol.data], symbol.data) for symbol in family.symbols}
    for symbol, value in values.items():
        span = Range(*domain.ranges[symbol].closure) if closure else domain.ranges[symbol]
        whole = symbol is not family.count or value.q == 1
        require(span.includes(value) and whole, f"{symbol.data} = {shorten(value)} is out of range")
    return values


def robust_throughout(conditions: Conditions, domain: Domain) -> bool:
    """A constraint may come to bind: that only narrows the cone, so the margin cannot fall."""
    needed = [c._replace(strict=c.strict and c.cause != "constraint") for c in conditions.assumptions]
    return not conditions.drifts and all(domain.holds(c.value, c.strict) for c in needed + conditions.losses)


def derive_region(
    family: Family, point: dict[Node, Expr], domain: Domain, norm: str, witness: Any
) -> Document:
    optional = ("stationary", "least", "counterexample")
    required = ["reference", "assumptions", "region", "terms"]
    require(
        table(witness, "the witness", required, optional) == witness, "the witness's keys are in lower case"
    )
    require(texts(witness["terms"], "the margin") == witness["terms"], "the margin's terms are a list")
    reference = read_values(witness["reference"], family, domain)
    conditions = Conditions(family, point, reference)
    reader, terms = _Reader(family, conditions, domain, norm), margin_terms(conditions, norm, domain)
    claims: Document = {
        "verdict": "undecided",
        "ranges": {symbol.data: str(span) for symbol, span in domain.ranges.items()},
        "assumptions": reader.same_set(witness["assumptions"], conditions.assumptions, "the assumptions"),
        "free": list(dict.fromkeys(name for name, _ in conditions.drifts)),
    }
    if not conditions.drifts:
        claims["region"] = reader.same_set(witness["region"], conditions.losses, "the region")
        claims["formula"] = reader.least_of(witness["terms"], terms)
    else:
        require(not witness["terms"], "a player who is free to move has no margin")
        claims |= {"region": None, "formula": None}
        if "stationary" in witness:
            require(all(vanishes(slope) for _, slope in conditions.drifts), "a free player gains by moving")
            weak = [loss._replace(strict=False) for loss in conditions.losses]
            claims["stationary"] = reader.same_set(witness["stationary"], weak, "the stationary set")
            claims["formula"] = "0"
    if "counterexample" in witness:
        values = read_values(witness["counterexample"], family, domain)
        failure = conditions.failure(Evaluation(values))
        require(failure, "the point is not shown to fail at the counterexample")
        found = dict(zip(("verdict", "player"), failure or (), strict=True))
        claims |= {"verdict": "not-robust", "counterexample": {"at": _written(values), **found}}
    elif "least" in witness:
        require(robust_throughout(conditions, domain), "the point is not proved robust on the whole box")
        claims |= {"verdict": "robust", **_least(witness["least"], family, conditions, domain, terms, norm)}
    return claims


def _is_approached(
    values: dict[Node, Any], count: Node | None, conditions: Conditions, domain: Domain
) -> bool:
    """Whether the values are a limit of ones at which no further constraint binds, so the formula is exact."""
    inner = {x: Range(*span.closure, *[span.low != span.high] * 2) for x, span in domain.ranges.items()}
    near = Domain(inner | ({} if count is None else {count: Range(values[count], values[count])}))
    there = Evaluation(values)
    return all(
        c.holds(there) or near.holds(c.value) for c in conditions.assumptions if c.cause == "constraint"
    )


def _least(
    witness: Any, family: Family, conditions: Conditions, domain: Domain, terms: list[Expr], norm: str
) -> Document:
    """The margin is at least its formula, which is continuous, so that a limit of it bounds the infimum."""
    witness = table(witness, "least", ["floor", "at"])
    values = read_values(witness["at"], family, domain, closure=True)
    if not terms:
        return {"margin": {"norm": norm, "lower": "inf", "upper": "inf", "exact": "inf"}}
    floor = number(witness["floor"], "the least margin")
    proved = not floor or all(domain.holds(term - floor, False) for term in terms)
    require(proved, "the least margin is not proved")
    if not _is_approached(values, family.count, conditions, domain):
        return {"margin": {"norm": norm, "lower": str(bounds(floor).low), "upper": "inf", "exact": None}}
    ceiling = min(map(Evaluation(values), terms), key=by_value)
    exact = None if compare(floor, ceiling) else to_text(floor)
    margin = {
        "norm": norm,
        "lower": str(bounds(floor).low),
        "upper": str(bounds(ceiling).high),
        "exact": exact,
    }
    return {"margin": margin, "least_at": _written(values)}


def _written(values: dict[Node, Expr]) -> Document:
    return {symbol.data: str(value) for symbol, value in values.items()}
