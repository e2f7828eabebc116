"""The terms of the margin's formula, and which of many like formulas matter."""

from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple, TypeVar

from robustcheck.check.jobs import remembered
from robustcheck.check.parametric.algebra import simplified
from robustcheck.check.parametric.assumptions import Condition
from robustcheck.check.parametric.conditions import Conditions
from robustcheck.check.parametric.signs import Domain
from robustcheck.formulas.expression import HALF, ONE, ZERO, Expr, Node, apply, extremum, power, total
from robustcheck.models.games.polyhedra import Vector


class Term(NamedTuple):
    """The loss along a ray, and the ray's length. The margin is the least of their quotients."""

    value: Expr
    length: Expr

    @property
    def quotient(self) -> Expr:
        return simplified(self.value) / self.length

    def is_at_least(self, floor: Expr, domain: Domain) -> bool:
        forms = (self.value - floor * self.length, self.quotient - floor)
        return any(domain.holds(form, False) for form in forms)


T = TypeVar("T", Condition, Term)


@remembered
def _length(ray: Vector, norm: str, domain: Domain) -> Expr:
    """A formula, where `norms.length` gives a number: an entry may change its sign with the parameters."""
    sizes = [entry * side if (side := domain.sign(entry)) else apply("abs", entry) for entry in ray.values()]
    if norm == "inf" or len(sizes) == 1:
        return extremum("max", sizes)
    return total(sizes) if norm == "1" else power(simplified(total(x * x for x in ray.values())), HALF)


@remembered
def margin_terms(conditions: Conditions, norm: str, domain: Domain) -> list[Term]:
    pairs = zip(conditions.losses, conditions.rays, strict=True)
    return [Term(loss.value, _length(ray, norm, domain)) for loss, ray in pairs]


def least_terms(terms: Iterable[Term]) -> list[Term]:
    """Terms with the same minimum as all of these."""
    return _least_shifts(terms, lambda term: term.length)


def tightest(conditions: Iterable[Condition]) -> list[Condition]:
    """Conditions that imply all of these."""
    return _least_shifts(conditions, lambda condition: condition.strict)


def _least_shifts(items: Iterable[T], kind: Callable[[T], Hashable]) -> list[T]:
    """Of the sums of one kind that differ only in their constant, as they do among like players, the least."""
    least: dict[Hashable, tuple[Expr, T]] = {}
    for item in items:
        value = item.value
        if isinstance(value, Node) and value.op == "add":
            (shift, weights), parts = value.data, value.args
        else:
            shift, weights, parts = ZERO, (ONE,), (value,)
        if (key := (weights, parts, kind(item))) not in least or shift < least[key][0]:
            least[key] = shift, item
    return [item for _, item in least.values()]
