"""Solves a large sparse integer system exactly, by long division in which floats guess each digit.

Nothing rests on this file: `Bellman` draws sound conclusions from any values. It is here because a certificate
names a policy, not its values, which can fill megabytes. FLINT's solver is up to ten times slower here.
"""

from collections.abc import Mapping, Sequence
from math import prod
from typing import Any

import numpy as np
from flint import fmpz

SPARE = 48  # bits; the division's error is below 2^SPARE in its last place
MAX_BITS = 4000  # of an entry


def solve(rows: Sequence[Mapping[int, int]], right: Sequence[int]) -> tuple[list[fmpz], fmpz] | None:
    """Numerators and their denominator; None where floats cannot guide it. No row is zero."""
    bits = (
        prod(fmpz(sum(a**2 for a in row.values())) for row in rows).bit_length() // 2 + 1
    )  # of det, at most
    if (found := _divide(rows, right, 2 * (bits + SPARE))) is None:
        return None
    scaled, places = found
    numerators: list[fmpz] = []
    denominator, unit = fmpz(1), fmpz(2) ** places
    for value in scaled:
        product = value * denominator
        if (factor := _denominator(product & (unit - 1), unit, fmpz(2) ** (bits + SPARE))) != 1:
            numerators, denominator = [earlier * factor for earlier in numerators], denominator * factor
        if denominator.bit_length() > bits:
            return None
        numerators.append((product * factor + (unit >> 1)) >> places)
    sums = (sum(a * numerators[j] for j, a in row.items()) for row in rows)
    solved = all(total == b * denominator for total, b in zip(sums, right, strict=True))
    return (numerators, denominator) if solved else None


def _divide(
    rows: Sequence[Mapping[int, int]], right: Sequence[int], places: int
) -> tuple[list[fmpz], int] | None:
    """The solution in fixed point, and how many binary places it has: at least `places`."""
    size, counts = len(rows), [len(row) for row in rows]
    lengths = np.array([max(map(abs, row.values())).bit_length() for row in rows], object)
    if (longest := max(*lengths, *(b.bit_length() for b in right))) > MAX_BITS:
        return None
    owners, columns = np.repeat(np.arange(size), counts), np.array([j for row in rows for j in row])
    entries, matrix = np.array([a for row in rows for a in row.values()], object), np.zeros((size, size))
    matrix[owners, columns] = entries / (1 << lengths[owners])  # Each row is scaled to entries below 1.
    try:
        inverse = np.linalg.inv(matrix)
    except np.linalg.LinAlgError:
        return None
    room = 60 - np.log2(np.abs(inverse).sum(1).max()) - 2 * np.log2(np.abs(matrix).sum(1).max() + 1)
    if not (width := next((width for width in (24, 16, 8) if 2 * width <= room), 0)):  # bits in a digit
        return None
    depth, lead = -(-max(lengths) // width), longest // width + 1  # digits after and before the point
    planes = _digits(entries << (depth * width - lengths[owners]), depth, width)
    steps, starts = lead + places // width + 2, np.cumsum([0, *counts[:-1]])
    digits = np.zeros((steps + depth, size), np.int64)  # those of the solution, then those of the remainder
    digits[: lead + depth] = _digits(
        np.array(right, object) << (depth * width - lengths), lead + depth, width
    )
    weights = 0.5 ** (width * np.arange(depth + 1))
    with np.errstate(all="ignore"):
        for step in range(steps):
            rest = digits[step : step + depth + 1]
            digit = np.rint(inverse @ (weights @ rest)).astype(np.int64)
            rest[1:] -= np.add.reduceat(planes * digit[columns], starts, axis=1)
            _carry(rest, width)
            rest[1] += rest[0] << width
            rest[0] = digit
    _carry(digits[:steps], width)
    tails = (digits[1:steps, j].astype(">u4")[:, None].view(np.uint8)[:, -width // 8 :] for j in range(size))
    scaled = [
        fmpz((head << width * (steps - 1)) + int.from_bytes(tail.tobytes()))
        for head, tail in zip(digits[0].tolist(), tails, strict=True)
    ]
    return scaled, width * (steps - lead)


def _digits(values: Any, count: int, width: int) -> Any:
    """A row for each digit of these integers, the leading one first. A digit has its integer's sign."""
    shifts = np.array(range(count - 1, -1, -1), object)[:, None] * width
    return (np.sign(values) * ((np.abs(values) >> shifts) % 2**width)).astype(np.int64)


def _carry(digits: Any, width: int) -> None:
    """Bring every row but the first into [0, 2^width)."""
    for k in range(len(digits) - 1, 0, -1):
        digits[k - 1] += digits[k] >> width
        digits[k] &= 2**width - 1


def _denominator(value: fmpz, unit: fmpz, limit: fmpz) -> fmpz:
    """The first q of Euclid's algorithm that takes q × value within `limit` of a multiple of `unit`."""
    a, b, u, v = unit, value, fmpz(0), fmpz(1)
    while b > limit:
        quotient, rest = divmod(a, b)
        a, b, u, v = b, rest, v, u + quotient * v
    return v
