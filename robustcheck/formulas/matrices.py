"""Exact linear algebra on rational matrices, given as lists of rows."""

from collections.abc import Sequence

from flint import fmpq, fmpq_mat

from robustcheck.formulas.expression import ONE, ZERO

Matrix = Sequence[Sequence[fmpq]]


def to_flint(rows: Matrix, columns: int | None = None) -> fmpq_mat:
    width = len(rows[0]) if columns is None else columns
    return fmpq_mat(len(rows), width, [entry for row in rows for entry in row])


def is_positive_semidefinite(matrix: Matrix | fmpq_mat, strictly: bool = False) -> bool:
    """Whether a matrix is symmetric with no negative eigenvalue, or with only positive ones."""
    square = matrix if isinstance(matrix, fmpq_mat) else to_flint(matrix, len(matrix))
    if square != square.transpose():
        return False
    slack = [2 * row[k] - sum(map(abs, row), ZERO) for k, row in enumerate(square.tolist())]
    if all(value > 0 if strictly else value >= 0 for value in slack):
        return True
    # The roots of det(tI + A) are real, so none is positive exactly when no coefficient is negative.
    return all(value > 0 if strictly else value >= 0 for value in (-square).charpoly().coeffs())


def pivot_of(row: Sequence[fmpq]) -> int:
    """The place of the first entry that is not zero."""
    return next(k for k, entry in enumerate(row) if entry)


def nullspace(rows: Matrix, columns: int) -> list[list[fmpq]]:
    """A basis of {z : rows · z = 0}."""
    reduced, rank = to_flint(rows, columns).rref()
    echelon = reduced.tolist()[:rank]
    pivots = list(map(pivot_of, echelon))
    basis = []
    for free in sorted(set(range(columns)) - set(pivots)):
        vector = [ZERO] * columns
        vector[free] = ONE
        for row, pivot in zip(echelon, pivots, strict=True):
            vector[pivot] = -row[free]
        basis.append(vector)
    return basis


def squares(matrix: Matrix) -> list[tuple[fmpq, list[fmpq]]]:
    """Weights d and independent vectors l with zᵀAz = Σ d (l·z)², for a symmetric matrix A."""
    rest = [list(row) for row in matrix]
    found: list[tuple[fmpq, list[fmpq]]] = []
    size = range(len(rest))
    while True:
        if (k := next((k for k in size if rest[k][k]), None)) is not None:
            column, pivot = rest[k], rest[k][k]
        elif pair := next(((i, j) for i in size for j in size if rest[i][j]), None):
            column = [a + b for a, b in zip(rest[pair[0]], rest[pair[1]], strict=True)]
            pivot = 2 * rest[pair[0]][pair[1]]
        else:
            return found
        vector = [entry / pivot for entry in column]
        found.append((pivot, vector))
        rest = [
            [entry - factor * other for entry, other in zip(row, vector, strict=True)] if factor else row
            for row, factor in zip(rest, column, strict=True)
        ]
