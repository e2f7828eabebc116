"""Looks through the ranges for the least margin, or for values at which the point fails."""

import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice, product, takewhile
from typing import Any

from flint import fmpq

from robustcheck.check.jobs import CountedEvaluation, CountedRanges
from robustcheck.check.parametric.conditions import Conditions
from robustcheck.check.parametric.region import Values, written
from robustcheck.check.parametric.signs import Domain
from robustcheck.check.parametric.terms import Term, tightest
from robustcheck.errors import DomainError, InputError, Undecided
from robustcheck.formulas.expression import ONE, ZERO, Expr, Node
from robustcheck.formulas.intervals import INF, NEG_INF, Interval, Ranges
from robustcheck.formulas.printing import exact_text
from robustcheck.formulas.rationals import nearest_fraction
from robustcheck.formulas.reals import bounds, by_value, rounded
from robustcheck.models.documents import Document
from robustcheck.models.parametric.family import Family
from robustcheck.search.parametric.lowest import lowest

REACHES = (10, 10**3, 10**9)  # how far to look along an unbounded range, and how close to an open end
PROBES = 12  # values that are tried before a proof is
MOST_SUSPECTED = 48  # conditions whose worst values are looked for
MOST_ALONE = 12  # parameters that are moved alone to those values
MOST_REGIMES = 16  # values past a kink or a pole, each of which needs conditions of its own


class Box:
    def __init__(self, family: Family, domain: Domain, reference: Values) -> None:
        self.count, self.domain, self.reference = family.count, domain, reference

    @cached_property
    def _probes(self) -> list[Ranges]:
        draw, found = random.Random(0), list[Ranges]()
        for window in [self.window(REACHES[0]), self.window(REACHES[1])] * (PROBES // 2):
            values = {s: draw.choice([*side, side.middle, self.reference[s]]) for s, side in window.items()}
            found.append(CountedRanges({symbol: Interval(x, x) for symbol, x in values.items()}))
        return found

    def may_hold(self, formula: Expr) -> bool:
        """False if it is seen to be negative, which is far quicker than failing to prove that it is not."""
        for probe in self._probes:
            with suppress(DomainError):
                if probe(formula).high < 0:
                    return False
        return True

    def holds(self, formula: Expr, strict: bool) -> bool:
        return self.may_hold(formula) and self.domain.holds(formula, strict)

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

    def counterexample(self, conditions: Conditions, beyond: Callable[[Values], Conditions]) -> Values | None:
        """Values at which the point fails: by preference feasible ones, and ones that the formulas cover.

        `beyond` gives the conditions at values that lie past a kink or a pole.
        """
        infeasible, uncovered = None, list[Values]()
        for values in self.suspects(conditions):
            failure = conditions.failure(values)
            if failure and failure[0] != "infeasible":
                return values
            infeasible = infeasible or (values if failure else None)
            if not failure and len(uncovered) < MOST_REGIMES and values not in uncovered:
                there = CountedEvaluation(values)
                uncovered += [values] * any(
                    c.cause == "domain" and not c.holds(there) for c in conditions.assumptions
                )
        for values in () if infeasible else uncovered:
            with suppress(InputError, Undecided):
                if beyond(values).failure(values):
                    return values
        return infeasible

    def suspects(self, conditions: Conditions) -> Iterator[Values]:
        """The reference, then each condition's worst point: by one parameter, by all, and part of the way."""
        yield self.reference
        needed = tightest(conditions.losses + conditions.assumptions)
        weak = (c.value for c in needed if conditions.drifts or not self.holds(c.value, c.strict))
        windows = list(map(self.window, REACHES))
        for value in islice(weak, MOST_SUSPECTED):
            for window in windows:
                worst = lowest(value, window, self.reference)
                for symbol in [symbol for symbol in window if symbol in worst][:MOST_ALONE]:
                    yield from self.whole({symbol: worst[symbol]})
                for share in (ONE, *(fmpq(k, 10) for k in range(1, 10)), fmpq(99, 100), fmpq(1, 100)):
                    yield from self.whole(
                        {s: x * share + self.reference[s] * (1 - share) for s, x in worst.items()}
                    )

    def least(self, shown: Sequence[Term], every: Sequence[Term]) -> Document:
        """The lowest point found of the terms `shown`, and the highest floor that is proved for `every` one."""
        trials, terms = [], [term.quotient for term in shown]
        windows = [self.window(REACHES[0], True), self.window(REACHES[-1], True), self.window(REACHES[-1])]
        for term in shown:
            for k, window in enumerate(windows):
                if k == 0 or window != windows[k - 1]:
                    found = lowest(term.value / term.length, window, self.reference)
                    trials += [(term.quotient, at) for at in self.whole(found)]
        ranked = sorted(
            ((v, at) for term, at in trials if (v := _value([term], at)) is not None), key=_by_first
        )
        usable = ((value, at) for _, at in ranked if (value := _value(terms, at)) is not None)
        ceiling, at = next(usable, (ZERO, self.reference))
        return {"floor": exact_text(self._floor(ceiling, every)), "at": written(at)}

    def _floor(self, ceiling: Expr, terms: Sequence[Term]) -> Expr:
        """A proof that fails costs most. So after a likely exact value, the floors are tried from below."""

        def proved(floor: Expr) -> bool:
            return all(term.is_at_least(floor, self.domain) for term in terms)

        low = bounds(ceiling).low
        plain = nearest_fraction(low, 1000)
        likely = [plain] if 0 < (low - plain) * 10**12 < low else []
        likely += [ceiling] if isinstance(ceiling, fmpq) else []
        near = [rounded(low * (1 - fmpq(1, 10**k)), False, k + 2) for k in (1, 3, 6, 9)]
        rising = [rounded(low / 4, False, 2), *near, ceiling]
        return next(filter(proved, likely), None) or [ZERO, *takewhile(proved, rising)][-1]


def _value(terms: Iterable[Expr], at: Values) -> Expr | None:
    try:
        return min(map(CountedEvaluation(at), terms), key=by_value)
    except DomainError:
        return None


def _by_first(pair: tuple[Expr, Values]) -> Any:
    return by_value(pair[0])
