"""Linear and quadratic forms with rational coefficients, and the test of definiteness."""

from collections.abc import Iterable, Sequence
from itertools import product
from typing import Any

from flint import fmpq, fmpq_mat

from robustcheck.check.certificate import require
from robustcheck.check.jobs import spend
from robustcheck.check.stochastic.witness import vector
from robustcheck.formulas.expression import ZERO
from robustcheck.formulas.matrices import is_positive_semidefinite
from robustcheck.formulas.work import weight

MAX_WORK = 2 * 10**12  # rows⁴ × bits, in an exact test of definiteness
WORK_PER_STEP = 250_000
Form = dict[int, fmpq]  # coordinate to coefficient


def combine(parts: Iterable[tuple[fmpq, Form]]) -> Form:
    found: Form = {}
    for factor, form in parts:
        spend(len(form) * weight(factor))
        for k, value in form.items():
            found[k] = found.get(k, ZERO) + factor * value
    return {k: value for k, value in found.items() if value}


def stack(forms: Sequence[Form], width: int) -> fmpq_mat:
    spend(len(forms) * width // 4)
    matrix = fmpq_mat(len(forms), width)
    for row, form in enumerate(forms):
        for k, value in form.items():
            matrix[row, k] = value
    return matrix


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
    spend(size**2 + size**4 * 48 // WORK_PER_STEP)
    if length(short) <= 52 and is_positive_semidefinite(short):
        return True
    require((work := size**4 * length(form)) <= MAX_WORK, "a form is too large for an exact test")
    spend(work // WORK_PER_STEP)
    return is_positive_semidefinite(form, strictly)
