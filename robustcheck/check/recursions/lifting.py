"""Solves a sparse integer linear system exactly, by Dixon's lifting of a solution modulo a prime.

FLINT's own solver treats the matrix as dense at every one of the thousands of lifting steps.
"""

from collections.abc import Mapping, Sequence
from math import prod

import numpy as np
from flint import fmpz, fmpz_poly, nmod_mat

PRIMES = (2**59 - 55, 2**59 - 99, 2**59 - 225)


def solve(rows: Sequence[Mapping[int, int]], right: Sequence[int]) -> tuple[list[fmpz], fmpz] | None:
    """Numerators and their denominator; None if the matrix is singular modulo every prime. No row is empty."""
    size = len(rows)
    for prime in PRIMES:
        matrix = nmod_mat(size, size, prime)
        for i, row in enumerate(rows):
            for j, value in row.items():
                matrix[i, j] = value % prime
        try:
            inverse = matrix.inv()
            break
        except ZeroDivisionError:
            continue
    else:
        return None
    squares = prod(fmpz(sum(value**2 for value in row.values())) for row in rows)
    bits = squares.bit_length() // 2 + 1 + sum(map(abs, right)).bit_length()  # by Hadamard and Cramer
    columns = np.array([j for row in rows for j in row])
    values = np.array([value for row in rows for value in row.values()], object)
    starts, residual = np.cumsum([0, *map(len, rows)])[:-1], np.array(right, object)
    digits = np.zeros((2 * bits // 58 + 2, size), np.int64)
    for digit in digits:
        digit[:] = list(map(int, (inverse * nmod_mat(size, 1, (residual % prime).tolist(), prime)).entries()))
        residual = (residual - np.add.reduceat(values * digit.astype(object)[columns], starts)) // prime
    modulus, limit = fmpz(prime) ** len(digits), fmpz(2) ** bits
    numerators: list[fmpz] = []
    denominator = fmpz(1)
    for column in digits.T:
        numerator, factor = _fraction(
            fmpz_poly(column.tolist())(prime) * denominator % modulus, modulus, limit
        )
        if factor != 1:
            numerators, denominator = [earlier * factor for earlier in numerators], denominator * factor
        numerators.append(numerator)
    return numerators, denominator


def _fraction(residue: fmpz, modulus: fmpz, limit: fmpz) -> tuple[fmpz, fmpz]:
    """p and q > 0 with p ≡ q × residue and |p| ≤ limit, by Euclid's algorithm."""
    a, b, u, v = modulus, residue, fmpz(0), fmpz(1)
    while b > limit:
        quotient, rest = divmod(a, b)
        a, b, u, v = b, rest, v, u - quotient * v
    return (b, v) if v > 0 else (-b, -v)
