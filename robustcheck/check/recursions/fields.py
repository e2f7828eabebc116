"""A vector field with its rules, and its split into blocks that feed one another in one direction."""

from collections.abc import Sequence
from itertools import product
from typing import Any

from flint import fmpq, fmpq_mat

from robustcheck.check.certificate import require
from robustcheck.check.recursions.slopes import Slopes
from robustcheck.check.stochastic.rewriting import reshaped
from robustcheck.check.stochastic.sizes import Sizes
from robustcheck.check.stochastic.witness import vector
from robustcheck.formulas.expression import MINUS_ONE, ONE, ZERO, Expr, Node, substitute
from robustcheck.formulas.intervals import INF, Interval
from robustcheck.formulas.matrices import is_positive_semidefinite

MAX_WORK = 2 * 10**12  # rows⁴ × bits, in an exact test of definiteness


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
        rate = self.slopes.rates(dict.fromkeys(self.variables, Interval(MINUS_ONE, ONE)))
        return max(rate(entry).magnitude for entry in self.h)

    def require_lipschitz(self) -> None:
        require(all(map(self.slopes.lipschitz, self.h)), "the field is not proved to be Lipschitz")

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


def square(source: Any, size: int) -> fmpq_mat:
    """A symmetric matrix in a witness."""
    shaped = isinstance(source, list) and all(isinstance(row, list) and len(row) == size for row in source)
    require(shaped and len(source) == size, f"the witness needs a matrix of {size} rows and columns")
    matrix = fmpq_mat(size, size, vector([entry for row in source for entry in row], size**2))
    require(matrix == matrix.transpose(), "a matrix in the witness is not symmetric")
    return matrix


def length(matrix: fmpq_mat) -> int:
    """The bits of the longest entry, over a common denominator."""
    return max(entry.bit_length() for entry in matrix.numer_denom()[0].entries())


def positive(form: fmpq_mat, strictly: bool = True) -> bool:
    """Whether a symmetric form is positive definite, or only semidefinite.

    It is first tried in 48-bit integers, with the diagonal lowered by more than the rounding error.
    """
    rows, size = form.tolist(), form.nrows()
    diagonal = [row[k] for k, row in enumerate(rows)]
    if min(diagonal) < 0:
        return False
    units = [fmpq(2) ** (24 - (x.p.bit_length() - x.q.bit_length()) // 2) for x in diagonal]
    short = fmpq_mat(
        size,
        size,
        [
            (rows[i][j] * a * b).floor() - size * (i == j)
            for (i, a), (j, b) in product(enumerate(units), repeat=2)
        ],
    )
    if length(short) <= 52 and is_positive_semidefinite(short):
        return True
    require(size**4 * length(form) <= MAX_WORK, "a form is too large for an exact test")
    return is_positive_semidefinite(form, strictly)
