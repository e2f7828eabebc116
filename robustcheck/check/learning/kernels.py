"""Proved values of a kernel θ, on the range where `Dynamics.sets` has shown θ' to be increasing."""

from functools import cached_property
from typing import Any

from flint import fmpq

from robustcheck.check.learning.asymptotics import Series, expand
from robustcheck.errors import Undecided
from robustcheck.formulas.expression import Expr
from robustcheck.formulas.intervals import INF, NEG_INF, Interval, enclose
from robustcheck.formulas.reals import bounds
from robustcheck.models.learning.regularizers import Regularizer, X

PRECISION = 128


class Kernel:
    def __init__(self, regularizer: Regularizer) -> None:
        self.regularizer, self.euclidean = regularizer, regularizer.name == "euclidean"
        self._slopes: dict[tuple[Any, Any], Interval] = {}

    @cached_property
    def near_zero(self) -> Series:
        return expand(self.regularizer.slope, X)

    @cached_property
    def steep(self) -> bool:
        """Whether θ'(0+) = −∞."""
        return self.near_zero.limit() is NEG_INF

    def slope(self, s: fmpq) -> Interval:
        """θ'(s). Below zero, where no slack goes, it is −∞: the bound that says nothing."""
        if self.euclidean:
            return Interval(s, s)
        if s <= 0:
            return Interval(NEG_INF, NEG_INF) if s or self.steep else bounds(self.near_zero.limit())
        if (key := (s.p, s.q)) not in self._slopes:
            self._slopes[key] = enclose(self.regularizer.slope, {X: Interval(s, s)}, PRECISION)
        return self._slopes[key]

    @cached_property
    def at_zero(self) -> Expr:
        if (value := expand(self.regularizer.kernel, X).limit()) is INF:
            raise Undecided("on a polytope that is no box or simplex, the kernel must be finite at zero")
        return value

    def chord(self, s: fmpq) -> Interval:
        """(θ(s) − θ(0))/s, which increases with s."""
        if not s:
            return self.slope(s)
        return enclose(self.regularizer.kernel - self.at_zero, {X: Interval(s, s)}, PRECISION).scaled(1 / s)
