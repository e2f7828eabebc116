"""A vector field with its rules, and its split into blocks that feed one another in one direction."""

from collections.abc import Sequence
from typing import Any

from flint import fmpq, fmpq_mat

from robustcheck.check.certificate import require
from robustcheck.check.recursions.shapes import with_squares
from robustcheck.check.recursions.sizes import Sizes
from robustcheck.check.recursions.slopes import Slopes
from robustcheck.errors import DomainError
from robustcheck.formulas.expression import MINUS_ONE, ONE, ZERO, Expr, Node, substitute
from robustcheck.formulas.intervals import INF, Interval
from robustcheck.formulas.matrices import to_flint
from robustcheck.formulas.syntax import literal


class Field:
    """ẋ = h(x) in `variables`. Any other variable in h is held at an arbitrary value."""

    def __init__(self, variables: Sequence[Node], h: Sequence[Expr], slopes: Slopes | None = None) -> None:
        self.variables = list(variables)
        self.h = list(h) if slopes else with_squares(h)
        self.slopes = slopes or Slopes(Sizes({}))

    def __len__(self) -> int:
        return len(self.variables)

    def defined(self) -> bool:
        """Whether it is proved to be defined everywhere."""
        try:
            return all(map(self.slopes.sizes, self.h))
        except DomainError:
            return False

    def lipschitz(self) -> Any:
        """A Lipschitz constant in the maximum norm, or INF."""
        if not (self.defined() and all(map(self.slopes.lipschitz, self.h))):
            return INF
        rate = self.slopes.rates(dict.fromkeys(self.variables, Interval(MINUS_ONE, ONE)))
        return max(rate(entry).magnitude for entry in self.h)

    def part(self, indices: Sequence[int]) -> "Field":
        return Field([self.variables[k] for k in indices], [self.h[k] for k in indices], self.slopes)

    def alone(self) -> "Field":
        """The field with every other variable at zero."""
        others = frozenset().union(*map(self.slopes.support, self.h)).difference(self.variables)
        return (
            Field(self.variables, substitute(self.h, dict.fromkeys(others, ZERO)), self.slopes)
            if others
            else self
        )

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
            require(all(self.slopes.support(h) <= seen for h in part.h), "a block depends on a later one")
        return parts


def exact(source: Any) -> fmpq:
    """A rational in a witness."""
    value = literal(source) if isinstance(source, str) else None
    require(value is not None, "a number in the witness is not a rational in quotes")
    return value or ZERO


def vector(source: Any, size: int) -> list[fmpq]:
    require(isinstance(source, list) and len(source) == size, f"the witness needs a list of {size} numbers")
    return list(map(exact, source))


def square(source: Any, size: int, symmetric: bool = True) -> fmpq_mat:
    require(isinstance(source, list) and len(source) == size, f"the witness needs a matrix of {size} rows")
    matrix = to_flint([vector(row, size) for row in source], size)
    require(not symmetric or matrix == matrix.transpose(), "a matrix in the witness is not symmetric")
    return matrix
