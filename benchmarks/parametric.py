"""Breaking points and regions of Cournot games, against the same derivation in sympy."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import robustcheck
from benchmarks.harness import Row, both, peer, written
from benchmarks.models import DEMANDS, Document, firms


def cournot(n: int, uneven: bool = False) -> Document:
    capacity, bound = ("[2 + j/n for j in range(n)]", "K[i]") if uneven else (4, "K")
    numbers = {"n": n, "a": 4 * n + 8, "b": "1/2", "c": "[1 + j/n for j in range(n)]", "K": capacity}
    return firms(DEMANDS["linear"], f"0 <= q[i] <= {bound}", "K", **numbers)


def by_sympy(n: int) -> Callable[[], Any]:
    """Differentiate each payoff, put in the point, and solve each slope for each of its parameters. No proof."""
    import sympy

    a, b, capacity = sympy.symbols("a b K")
    q, c = sympy.symbols(f"q:{n}"), sympy.symbols(f"c:{n}")
    values = {a: 4 * n + 8, b: sympy.Rational(1, 2), capacity: 4}
    values |= {c[j]: 1 + sympy.Rational(j, n) for j in range(n)}
    price, point = a - b * sympy.Add(*q), dict.fromkeys(q, capacity)

    def zeros() -> Iterator[Any]:
        for own, cost in zip(q, c, strict=True):
            slope = (own * price - cost * own).diff(own).xreplace(point)
            for symbol in slope.free_symbols:
                line = slope.xreplace({other: values[other] for other in slope.free_symbols - {symbol}})
                yield -line.xreplace({symbol: 0}) / line.diff(symbol)

    return lambda: tuple(zeros())


def measure(folder: Path) -> Iterator[Row]:
    path = folder / "model.toml"
    for n in (100, 1000):
        theirs = peer("sympy, unproved", by_sympy, n, repeat=1)
        yield Row(
            f"breaks, {n + 3:,} parameters of {n:,} firms",
            *both("breaks", written(path, cournot(n))),
            theirs,
            "2",
        )
    ranges, certify = "a=4000..5000,b=0.1..0.5,K=1..4", (partial, robustcheck.certify, path)
    corners = peer("certify at the box's 8 corners", *certify).scaled(8)
    yield Row(
        "region, 1,000 firms", *both("region", path, flags=["--range", ranges], ranges=ranges), corners, "2"
    )
    written(path, cournot(1000, uneven=True))
    each = peer("one certify per parameter", *certify).scaled(2002)
    yield Row("breaks, 2,002 parameters of 1,000 unequal firms", *both("breaks", path, repeat=2), each, "2")
