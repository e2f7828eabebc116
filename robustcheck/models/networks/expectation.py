"""A link's expected cost to each player who takes it, when the others take it independently.

Averaging over one more player turns a function g of the load into g(l) + p·(g(l + w) − g(l)). Halving the
players shares that work between them, so the formulas stay far smaller than a payoff tensor.
"""

from collections.abc import Callable, Iterable, Sequence
from math import comb
from typing import Any, NamedTuple, TypeVar

from flint import fmpq

from robustcheck.errors import InputError
from robustcheck.formulas.expression import ZERO, Expr, linear
from robustcheck.formulas.polynomial import expand
from robustcheck.formulas.reals import Evaluation
from robustcheck.formulas.work import Work
from robustcheck.models.networks.costs import FLOW, MAX_DEGREE, effort, in_units

T = TypeVar("T")
MAX_LOADS = 2000  # different loads on a link whose cost is no polynomial
MAX_TERMS = 2_000_000  # of all links, as `terms` counts them


class User(NamedTuple):
    weight: Any  # a rational, or for tables a whole number of units
    chance: Expr


def terms(cost: Expr, users: Sequence[User]) -> int:
    """About how many times `expected_costs` averages one coefficient or one tabled value."""
    if (monomials := expand(cost, MAX_DEGREE)) is not None:
        return len(users) * len(users).bit_length() * max(map(len, monomials), default=0)
    return 2 * len(users) * len(_loads(in_units([user.weight for user in users])[1]))


def expected_costs(cost: Expr, users: Sequence[User], work: Work) -> list[Expr]:
    """For each user, the expected cost at its own weight plus the weights of the others who come."""
    unit, weights = in_units([user.weight for user in users])
    bits = max(unit, *weights).bit_length()
    if (monomials := expand(cost, MAX_DEGREE)) is not None:
        degree = max(map(len, monomials), default=0)
        # For short numbers, MAX_TERMS bounds the work.
        work.spend(terms(cost, users) * degree * (bits * degree // 512) ** 2)
        found = _each(
            [monomials.get((FLOW,) * k, ZERO) for k in range(degree + 1)], users, _averaged_polynomial
        )
        return [
            linear((user.weight**k, c) for k, c in enumerate(g)) for user, g in zip(users, found, strict=True)
        ]
    loads, whole = _loads(weights), [User(w, user.chance) for w, user in zip(weights, users, strict=True)]
    work.spend(len(loads) * effort(cost) * (1 + bits // 512))
    table = {load: Evaluation({FLOW: fmpq(load, unit)})(cost) for load in loads}
    return [g[user.weight] for user, g in zip(whole, _each(table, whole, _averaged_table), strict=True)]


def _each(g: T, users: Sequence[User], averaged: Callable[[T, Sequence[User], Sequence[User]], T]) -> list[T]:
    """For each user, g averaged over all the others."""
    if len(users) == 1:
        return [g]
    first, second = users[: len(users) // 2], users[len(users) // 2 :]
    return _each(averaged(g, second, first), first, averaged) + _each(
        averaged(g, first, second), second, averaged
    )


def _averaged_polynomial(g: list[Expr], others: Sequence[User], _: Sequence[User]) -> list[Expr]:
    """g is given by its coefficients."""
    for weight, chance in others:
        g = [
            own + chance * linear((comb(j, k) * weight ** (j - k), g[j]) for j in range(k + 1, len(g)))
            for k, own in enumerate(g)
        ]
    return g


def _averaged_table(g: dict[int, Expr], others: Sequence[User], rest: Sequence[User]) -> dict[int, Expr]:
    """g is given by its value at each load that the users yet to be averaged over can make."""
    needed = [_loads(user.weight for user in rest)]
    for user in reversed(others[1:]):
        needed.append(_loads([user.weight], needed[-1]))
    for weight, chance in others:
        g = {load: g[load] + chance * (g[load + weight] - g[load]) for load in needed.pop()}
    return g


def _loads(weights: Iterable[int], start: Iterable[int] = (0,)) -> set[int]:
    """The sums of one of `start` and some of the weights."""
    loads = set(start)
    for weight in weights:
        loads |= {load + weight for load in loads}
        if len(loads) > MAX_LOADS:
            raise InputError(
                f"the players' weights make more than {MAX_LOADS:,} different loads; "
                "use a polynomial cost, or weights that are small multiples of one unit"
            )
    return loads
