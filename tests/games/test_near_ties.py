"""Badly scaled vertices with ties and near-ties, against brute force over edges in Python's own fractions."""

import random
from fractions import Fraction
from itertools import combinations

from helpers import stored

import robustcheck

NAMES = ("x", "y", "z")


def dot(a, b):
    return sum(p * q for p, q in zip(a, b, strict=True))


def edges(rows):
    """In three dimensions an edge of a pointed cone is the cross product of two of its rows."""
    for a, b in combinations(rows, 2):
        cross = [a[k - 2] * b[k - 1] - a[k - 1] * b[k - 2] for k in range(3)]
        for z in (cross, [-entry for entry in cross]):
            if any(z) and all(dot(row, z) <= 0 for row in rows):
                yield z


def random_vertex(rng):
    units = [Fraction(10) ** rng.choice([0, 0, -15, 15]) for _ in NAMES]
    rows = [
        [-1, 0, 0],
        [0, -1, 0],
        [0, 0, -1],
        *([rng.randint(-3, 2) for _ in NAMES] for _ in range(rng.randint(0, 4))),
    ]
    weights = [rng.choice([0, 0, 1, 2]) for _ in rows]
    v = [
        dot(weights, column) + Fraction(rng.choice([0, 0, 1, -1]), 10**40)
        for column in zip(*rows, strict=True)
    ]
    scales = [Fraction(10) ** rng.randint(-20, 20) for _ in range(len(rows) + 1)]
    *rows, v = (
        [a * u * s for a, u in zip(row, units, strict=True)]
        for row, s in zip([*rows, v], scales, strict=True)
    )
    return [row for row in rows if any(row)], v


def check_vertex(rng):
    (rows, v), norm = random_vertex(rng), rng.choice([1, 2, "inf"])
    *left, payoff = (
        " + ".join(f"({a})*{name}" for a, name in zip(row, NAMES, strict=True)) for row in (*rows, v)
    )
    game = robustcheck.game(
        {NAMES: payoff}, [f"{side} <= 0" for side in left], bounds=dict.fromkeys(NAMES, (-1, 1))
    )
    result = robustcheck.verify(stored(robustcheck.certify(game, "x=0,y=0,z=0", norm=norm)))
    squared = {
        1: lambda z: sum(map(abs, z)) ** 2,
        2: lambda z: dot(z, z),
        "inf": lambda z: max(map(abs, z)) ** 2,
    }[norm]
    least = min((-dot(v, z) * abs(dot(v, z)) / squared(z) for z in edges(rows)), default=float("inf"))
    assert result.verdict == ("robust" if least > 0 else "not-robust" if least == 0 else "not-equilibrium")
    assert least < 0 or result.margin.lower**2 <= least <= result.margin.upper**2
    return result.verdict


def test_verdicts_and_margins():
    rng = random.Random(0)
    assert len({check_vertex(rng) for _ in range(80)}) == 3
