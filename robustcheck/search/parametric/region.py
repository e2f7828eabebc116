"""Words the robust region, and looks for the least margin on a box or for a value where the point fails."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import product
from typing import Any, TypeVar

from flint import fmpq

from robustcheck.check.certificate import Certificate, issue
from robustcheck.check.parametric.algebra import simplified
from robustcheck.check.parametric.assumptions import Condition, vanishes
from robustcheck.check.parametric.conditions import Conditions
from robustcheck.check.parametric.region import (
    MAX_COMPARED,
    domain_of,
    follows,
    margin_terms,
    never,
    reduced,
    robust_throughout,
)
from robustcheck.check.parametric.rule import family_of
from robustcheck.check.parametric.signs import Domain, inside
from robustcheck.errors import DomainError, InvalidCertificate, Undecided
from robustcheck.formulas.expression import ONE, ZERO, Expr, Node
from robustcheck.formulas.intervals import INF, NEG_INF, Interval
from robustcheck.formulas.printing import exact_text
from robustcheck.formulas.reals import Evaluation, bounds, by_value, rounded
from robustcheck.models.documents import Document
from robustcheck.models.parametric.family import Family
from robustcheck.search.parametric.lowest import lowest
from robustcheck.search.parametric.question import given_point, written_point
from robustcheck.search.parametric.wording import Wording

T = TypeVar("T")
Values = dict[Node, fmpq]
REACHES = (10, 10**3, 10**9)  # how far to look along an unbounded range, and how close to an open end


def certify_region(model: Any, ranges: Mapping[str, str], at: Any, norm: str) -> Certificate:
    family = family_of(model, tuple(ranges))
    domain = domain_of(family, list(ranges.values()))
    own = {symbol: _within(bounds(family.values[symbol]).middle, symbol, domain) for symbol in family.symbols}
    if family.count is not None:
        own[family.count] = fmpq(own[family.count].floor())
    point = written_point(given_point(family, at), Wording(domain, own))
    reference, conditions = _regime(family, family.read_point(point), _Box(family, domain, own))
    wording = Wording(domain, reference)

    def inequalities(needed: Sequence[Condition]) -> list[str] | None:
        if never(needed, domain):
            return None
        cores = [
            key
            for key, condition in reduced(needed, domain).items()
            if not domain.holds(condition.value, condition.strict)
        ]
        return [wording.inequality(*key) for key in _essential(cores, lambda a, b: follows(a, b, domain))]

    witness: Document = {
        "reference": _written(reference),
        "assumptions": inequalities(conditions.assumptions),
    }
    terms: list[Expr] = []
    if conditions.drifts:
        witness |= {"region": None, "terms": []}
        if all(vanishes(slope) for _, slope in conditions.drifts):
            witness["stationary"] = inequalities([loss._replace(strict=False) for loss in conditions.losses])
    else:
        terms = list(dict.fromkeys(map(simplified, margin_terms(conditions, norm, domain))))
        terms = _essential(terms, lambda term, other: domain.holds(term - other, False))
        witness |= {"region": inequalities(conditions.losses), "terms": list(map(wording.formula, terms))}
    box = _Box(family, domain, reference)
    if robust_throughout(conditions, domain):
        witness["least"] = box.least(terms)
    elif found := box.counterexample(conditions):
        witness["counterexample"] = _written(found)
    question = {"ask": "region", "parameters": list(ranges), "ranges": list(ranges.values())}
    try:
        return issue("parametric", model, question | {"point": point, "norm": norm}, witness)
    except InvalidCertificate as obligation:
        raise Undecided(f"the simplified formulas could not be confirmed: {obligation}") from None


def _regime(family: Family, point: dict[Node, Expr], box: "_Box") -> tuple[Values, Conditions]:
    """The reference values: those of the box, unless they sit on a kink or pole and some others do not."""
    for reference in box.neighbours():
        with suppress(Undecided):
            conditions, there = Conditions(family, point, reference), Evaluation(reference)
            if all(c.holds(there) for c in conditions.assumptions if c.cause == "domain"):
                return reference, conditions
    return box.reference, Conditions(family, point, box.reference)


def _within(value: fmpq, symbol: Node, domain: Domain) -> fmpq:
    span = domain.ranges[symbol]
    return value if span.includes(value) else inside(span.closure)


def _written(values: Values) -> Document:
    return {symbol.data: str(value) for symbol, value in values.items()}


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


class _Box:
    def __init__(self, family: Family, domain: Domain, reference: Values) -> None:
        self.count, self.domain, self.reference = family.count, domain, reference

    def window(self, reach: int, closure: bool = False) -> dict[Node, Interval]:
        """A closed and bounded part of the box around the reference values."""
        found = {}
        for symbol, span in self.domain.ranges.items():
            here, ends = self.reference[symbol], []
            for end, is_open, way in ((span.low, span.open_low, -1), (span.high, span.open_high, 1)):
                if end is INF or end is NEG_INF:
                    ends.append(here + way * (reach - 1) * max(abs(here), ONE))
                else:
                    ends.append(end + (here - end) / reach if is_open and not closure else end)
            found[symbol] = Interval(*ends)
        return found

    def whole(self, values: Values) -> Iterator[Values]:
        """The values, completed, with a count of players rounded each way."""
        values = self.reference | values
        if self.count is None:
            yield values
        else:
            count = values[self.count]
            yield from (values | {self.count: fmpq(end)} for end in sorted({count.floor(), count.ceil()}))

    def neighbours(self) -> Iterator[Values]:
        """The reference, then points part of the way from it to the ends of the ranges, unevenly."""
        yield self.reference
        window = self.window(REACHES[0])
        for share, end in product((fmpq(1, 100), fmpq(3, 4)), (1, 0)):
            steps = ((s, (window[s][end] - x) * share) for s, x in self.reference.items())
            yield from self.whole(
                {s: self.reference[s] + step / (1 + k % 7) for k, (s, step) in enumerate(steps)}
            )

    def counterexample(self, conditions: Conditions) -> Values | None:
        """Values at which the point fails: by preference, ones at which it is at least feasible."""
        infeasible = None
        for values in self.suspects(conditions):
            failure = conditions.failure(Evaluation(values))
            if failure and failure[0] != "infeasible":
                return values
            infeasible = infeasible or (values if failure else None)
        return infeasible

    def suspects(self, conditions: Conditions) -> Iterator[Values]:
        """The reference, then each condition's worst point: by one parameter, by all, and part of the way."""
        yield self.reference
        needed = conditions.losses + conditions.assumptions
        weak = (c.value for c in needed if conditions.drifts or not self.domain.holds(c.value, c.strict))
        windows = list(map(self.window, REACHES))
        for value, _ in zip(weak, range(4 * MAX_COMPARED), strict=False):
            for window in windows:
                worst = lowest(value, window, self.reference)
                for symbol in [symbol for symbol in window if symbol in worst][:MAX_COMPARED]:
                    yield from self.whole({symbol: worst[symbol]})
                for share in (ONE, *(fmpq(k, 10) for k in range(1, 10)), fmpq(99, 100), fmpq(1, 100)):
                    yield from self.whole(
                        {s: x * share + self.reference[s] * (1 - share) for s, x in worst.items()}
                    )

    def least(self, terms: Iterable[Expr]) -> Document:
        """The lowest point found, and the highest floor under it that can be proved."""
        trials = []
        windows = [self.window(REACHES[0], True), self.window(REACHES[-1], True), self.window(REACHES[-1])]
        for term in terms:
            for k, window in enumerate(windows):
                if k == 0 or window != windows[k - 1]:
                    trials += [(term, at) for at in self.whole(lowest(term, window, self.reference))]
        ranked = sorted(
            ((v, at) for term, at in trials if (v := _value([term], at)) is not None), key=_by_first
        )
        usable = ((value, at) for _, at in ranked if (value := _value(terms, at)) is not None)
        ceiling, at = next(usable, (ZERO, self.reference))
        low = bounds(ceiling).low
        floors = [ceiling, *(rounded(low * (1 - fmpq(1, 10**k)), False, k + 2) for k in (9, 6, 3, 1))]
        proved = (floor for floor in floors if all(self.domain.holds(term - floor, False) for term in terms))
        return {"floor": exact_text(next(proved, ZERO)), "at": _written(at)}


def _value(terms: Iterable[Expr], at: Values) -> Expr | None:
    try:
        return min(map(Evaluation(at), terms), key=by_value)
    except DomainError:
        return None


def _by_first(pair: tuple[Expr, Values]) -> Any:
    return by_value(pair[0])
