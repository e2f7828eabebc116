"""Finds, along each parameter's axis, the nearest value either side at which a condition fails."""

from collections.abc import Iterator, Sequence
from typing import Any

from flint import fmpq, fmpq_poly

from robustcheck.check.certificate import Certificate, issue
from robustcheck.check.jobs import CountedEvaluation, job
from robustcheck.check.parametric.algebra import quotient
from robustcheck.check.parametric.assumptions import Condition
from robustcheck.check.parametric.breaking import holds_between, sections_of, zero_of
from robustcheck.check.parametric.rule import family_of
from robustcheck.check.parametric.signs import Domain
from robustcheck.formulas.expression import ONE, Expr, Node, is_constant
from robustcheck.formulas.intervals import INF, NEG_INF, Infinity, Interval, ends, working_precision
from robustcheck.formulas.polynomial import affine
from robustcheck.formulas.reals import bounds, rounded
from robustcheck.models.parametric.ranges import Range
from robustcheck.search.parametric.lowest import FLOAT_REACH, simple
from robustcheck.search.parametric.question import given_point, written_point
from robustcheck.search.parametric.wording import Wording

DIGITS = (12, 9, 6, 3)  # of a bracket around a breaking point that is not rational


@job()
def certify_breaking(model: Any, names: Sequence[str], at: Any) -> Certificate:
    family = family_of(model, tuple(names))
    everywhere = Domain(dict.fromkeys(family.symbols, Range(NEG_INF, INF, True, True)))
    point = written_point(given_point(family, at), Wording(everywhere, family.values))
    sections, witness = sections_of(family, family.read_point(point)), {}
    for symbol in () if sections.failure else family.symbols:
        conditions = [condition for condition in sections.along(symbol) if not is_constant(condition.value)]
        value = bounds(family.values[symbol])
        witness[symbol.data] = {
            "down": _limit(conditions, symbol, value, -1),
            "up": _limit(conditions, symbol, value, 1),
        }
    return issue(
        "parametric", model, {"ask": "breaking-points", "parameters": list(names), "point": point}, witness
    )


def _limit(conditions: list[Condition], symbol: Node, value: Interval, way: int) -> list[str | None]:
    """How far the conditions are proved to hold, and a value at or just past it where one fails."""
    behind, start = value[::way]
    straight = [zero[0] for c in conditions if (zero := zero_of(c.value)) and zero[1] == (way < 0)]
    curved = [condition for condition in conditions if not zero_of(condition.value)]
    nearest = min((way * zero for zero in straight), default=INF) * way
    guesses = [zero for condition in curved for zero in _zeros(condition.value, symbol, start, way)]
    nearest = min([way * nearest, *(way * zero for zero in guesses if way * zero >= way * start)]) * way

    def proved(until: Any) -> bool:
        if way * until < way * start:
            return False
        return until == behind or all(holds_between(c, symbol, *sorted((behind, until))) for c in curved)

    def fails(value: fmpq) -> bool:
        there = CountedEvaluation({symbol: value})
        return not all(condition.holds(there) for condition in conditions)

    if isinstance(nearest, Infinity):
        reaches = [nearest, *(start + way * max(abs(start), ONE) * 10**k for k in (9, 6, 3, 1, 0)), start]
        return [str(next(filter(proved, reaches), start)), None]
    size = max(abs(nearest), abs(nearest - start) / 10**6)
    steps = [way * size / 10**digits for digits in DIGITS]
    exact = [nearest] if nearest in straight or nearest.height_bits() <= 36 else []
    inner = [*exact, *(rounded(nearest - step, way < 0, 14) for step in steps), (start + nearest) / 2, start]
    outer = [*exact, *(rounded(nearest + step, way > 0, 14) for step in steps)]
    until, broken = next(filter(proved, inner), start), next(filter(fails, outer), None)
    return [str(until), None if broken is None else str(broken)]


def _zeros(value: Expr, symbol: Node, start: fmpq, way: int) -> Iterator[fmpq]:
    """The real zeros of a rational function, or else the first failure that a scan outwards meets."""
    if (line := affine(value)) and line[0]:
        yield bounds(-line[1] / line[0][symbol]).middle
        return
    found = quotient(value)
    if found.atoms == [symbol]:
        terms = found.numerator.to_dict()
        polynomial = fmpq_poly([terms.get((k,), 0) for k in range(found.numerator.total_degree() + 1)])
        for factor, _ in polynomial.factor()[1]:
            with working_precision(128):
                roots: Any = [] if factor.degree() == 1 else factor.complex_roots()
                near = [ends(root.real).middle for root, _ in roots if root.imag == 0]
            yield from [-factor[0] / factor[1]] if factor.degree() == 1 else near
        return
    if abs(start) > FLOAT_REACH:
        return
    import numpy as np

    from robustcheck.formulas.floats import evaluate

    grid = float(start) + way * max(abs(float(start)), 1) * np.append(0, np.geomspace(1e-9, 1e12, 2000))
    for round_ in range(8):
        (values,) = evaluate([value], {symbol: grid})
        failed = np.flatnonzero(~(values[1:] > 0))
        if not len(failed):
            if round_ == 0:
                return
            break
        grid = np.linspace(grid[failed[0]], grid[failed[0] + 1], 200)
    yield simple(float(grid[-1]), 1e-13 * abs(grid[-1]) + 1e-300) if abs(grid[-1]) > 1e-14 else fmpq(0)
