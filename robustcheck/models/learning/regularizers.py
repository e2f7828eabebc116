"""The regularizer h, which turns scores y into the action Q(y) = argmax ⟨y, x⟩ − h(x).

"euclidean" is ½‖x‖² on every set. Any other regularizer is h(x) = Σ θ(s(x)), a kernel θ over slacks s:

| set | slacks |
|---|---|
| box | x − low for each variable that can move, and high − x as well if `two_sided` |
| simplex | each x |
| polytope | bound − normal · x for each inequality, scaled as it is written |
| curved | none: only "euclidean" applies |
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from flint import fmpq

from robustcheck.errors import DomainError, InputError, located, shorten, unknown
from robustcheck.formulas.derivative import derivative
from robustcheck.formulas.expression import MINUS_ONE, ONE, ZERO, Expr, variable
from robustcheck.formulas.intervals import Box, Interval, Ranges, holds_on
from robustcheck.formulas.reals import Evaluation, bounds, compare, sign
from robustcheck.formulas.scope import Scope
from robustcheck.formulas.syntax import NAME
from robustcheck.models.documents import text
from robustcheck.models.games.action_sets import ActionSet
from robustcheck.models.games.polyhedra import Polyhedron, Vector, inner, scaled

KERNELS = {"euclidean": "x^2/2", "entropy": "x*log(x)", "sqrt": "-2*sqrt(x)"}
X = variable("x")  # the kernel's argument


class Slack(NamedTuple):
    """The affine function weights · x + offset."""

    weights: Vector
    offset: Expr

    def at(self, action: Sequence[Expr]) -> Expr:
        return inner(self.weights, action) + self.offset


@dataclass(frozen=True, eq=False)
class Regularizer:
    """`name` is a key of KERNELS, or the user's formula. `kernel` is θ, in the variable X."""

    name: str
    kernel: Expr
    two_sided: bool = False

    @cached_property
    def slope(self) -> Expr:
        return derivative(self.kernel, X)

    @cached_property
    def curvature(self) -> Expr:
        return derivative(self.slope, X)

    def slacks(self, actions: ActionSet) -> list[Slack]:
        """The arguments of θ in h. For "euclidean" they are the variables, which may be negative."""
        size = len(actions.variables)
        if self.name == "euclidean" or actions.shape == "simplex":
            return [Slack({k: ONE}, ZERO) for k in range(size)]
        if actions.shape == "box":
            free = [(k, low, high) for k, (low, high) in enumerate(actions.limits) if compare(low, high)]
            upper = [Slack({k: MINUS_ONE}, high) for k, _, high in free if self.two_sided]
            return [Slack({k: ONE}, -low) for k, low, _ in free] + upper
        if actions.shape == "curved":
            raise InputError(
                f"a curved action set takes the euclidean regularizer, not '{shorten(self.name)}'"
            )
        region = Polyhedron(size, actions.rows)
        found = [Slack(scaled(row.normal, MINUS_ONE), row.bound) for row in actions.rows if not row.equality]
        return [s for s in found if s.weights and sign((region.maximum(s.weights) or ZERO) + s.offset) > 0]

    def gradient(self, actions: ActionSet, action: Sequence[Expr]) -> list[Expr]:
        """∇h at an action: the scores that a start in x stands for, and that mirror descent returns to."""
        found: list[Expr] = [ZERO] * len(action)
        for slack in self.slacks(actions):
            try:
                slope = Evaluation({X: slack.at(action)})(self.slope)
            except DomainError:
                raise InputError(
                    f"'{shorten(self.name)}' is infinitely steep on this boundary; start strictly inside"
                ) from None
            for k, weight in slack.weights.items():
                found[k] = found[k] + weight * slope
        return found

    def reach(self, actions: ActionSet) -> fmpq:
        """An upper bound on every slack."""
        sides = [actions.box[symbol] for symbol in actions.variables]
        tops = (
            bounds(slack.offset).high + sum(bounds(w).times(sides[k]).high for k, w in slack.weights.items())
            for slack in self.slacks(actions)
        )
        return max(tops, default=ZERO)

    def require_convex(self, reach: fmpq) -> None:
        """Prove that θ is defined on (0, reach], with θ'' above a positive constant there."""

        def convex(cell: Box) -> bool:
            ranges = Ranges(cell, edges=not cell[X].low and cell[X].high * 2**20 < reach)
            return bool(ranges(self.kernel) and ranges(self.slope) and ranges(self.curvature).low > 0)

        if self.name not in KERNELS and reach and not holds_on({X: Interval(ZERO, reach)}, convex, 2000):
            raise InputError(
                f"the kernel '{shorten(self.name)}' is not proved to be defined and strongly convex for "
                f"0 < x <= {shorten(reach)}; its second derivative must stay above a positive number"
            )


def read_regularizer(source: Any, two_sided: bool = False) -> Regularizer:
    """A name from KERNELS or a formula in x."""
    name = text(source, "regularizer").strip()
    name = name.lower() if name.lower() in KERNELS else name
    scope = Scope()
    scope.declare("x")({})
    with located("regularizer"):
        if name not in KERNELS and re.fullmatch(NAME, name):
            raise unknown("name", name, KERNELS)
        kernel = scope.expression(KERNELS.get(name, name))
        if getattr(kernel, "kinked", False):
            raise InputError("a kernel needs two derivatives, so it cannot use abs, min or max")
    return Regularizer(name, kernel, two_sided and name != "euclidean")
