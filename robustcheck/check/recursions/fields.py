"""A vector field with its rules, and its split into blocks that feed one another in one direction."""

from collections.abc import Sequence
from typing import Any

from robustcheck.check.certificate import require
from robustcheck.check.jobs import spend
from robustcheck.check.recursions.rates import Rates
from robustcheck.check.recursions.slopes import Slopes
from robustcheck.check.stochastic.costs import extent
from robustcheck.check.stochastic.rewriting import reshaped
from robustcheck.check.stochastic.sizes import Sizes
from robustcheck.formulas.expression import MINUS_ONE, ONE, ZERO, Expr, Node, substitute
from robustcheck.formulas.intervals import INF, Interval


class Field:
    """ẋ = h(x) in `variables`. Any other variable in h is held at an arbitrary value."""

    def __init__(self, variables: Sequence[Node], h: Sequence[Expr], slopes: Slopes | None = None) -> None:
        self.variables = list(variables)
        self.h = list(h) if slopes else reshaped(h)
        self.slopes = slopes or Slopes(Sizes({}))

    def __len__(self) -> int:
        return len(self.variables)

    def defined(self) -> bool:
        """Whether it is proved to be defined everywhere."""
        return all(map(self.slopes.sizes.defined, self.h))

    def lipschitz(self) -> Any:
        """A Lipschitz constant in the maximum norm, or INF."""
        if not (self.defined() and all(map(self.slopes.lipschitz, self.h))):
            return INF
        rate = Rates(self.slopes, dict.fromkeys(self.variables, Interval(MINUS_ONE, ONE)))
        return max(rate(entry).magnitude for entry in self.h)

    def require_lipschitz(self) -> None:
        require(all(map(self.slopes.lipschitz, self.h)), "the field is not proved to be Lipschitz")

    def support(self) -> frozenset[Node]:
        """The variables that h mentions."""
        distinct = {id(own): own for own in map(self.slopes.support, self.h)}.values()
        spend(sum(map(len, distinct)) // 10)
        return frozenset().union(*distinct)

    def part(self, indices: Sequence[int]) -> "Field":
        return Field([self.variables[k] for k in indices], [self.h[k] for k in indices], self.slopes)

    def alone(self) -> "Field":
        """The field with every other variable at zero."""
        others = self.support().difference(self.variables)
        if not others:
            return self
        spend(extent(*self.h))
        return Field(self.variables, substitute(self.h, dict.fromkeys(others, ZERO)), self.slopes)

    def blocks(self, witnesses: Any) -> list["Field"]:
        """The parts that the witnesses name. Together they are the field, and none depends on a later one."""
        require(isinstance(witnesses, list), "expected a list of blocks")
        lists = [witness["components"] for witness in witnesses]
        indices = [k for block in lists for k in block]
        require(all(lists) and all(type(k) is int for k in indices), "a block is a list of component numbers")
        require(sorted(indices) == list(range(len(self))), "the blocks must hold every component once")
        parts, seen = [self.part(block) for block in lists], set()
        for part in parts:
            seen.update(part.variables)
            require(part.support() <= seen, "a block depends on a later one")
        return parts
