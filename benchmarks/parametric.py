"""Breaking points and regions of Cournot games, against the same derivation in sympy."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import robustcheck
from benchmarks.harness import Row, show, timed, timed_command

MODEL = """
[parameters]
n = {n}
a = {a}
b = "1/2"
c = "[1 + j/n for j in range(n)]"
K = {capacity}

[definitions]
Q = "sum(q[j] for j in range(n))"

[players.firm]
for = "i in range(n)"
variables = ["q[i]"]
constraints = ["0 <= q[i] <= {bound}"]
payoff = "q[i]*(a - b*Q) - c[i]*q[i]"

[point]
q = "K"
"""


def write_model(folder: str, n: int, uneven: bool = False) -> Path:
    capacity, bound = ('"[2 + j/n for j in range(n)]"', "K[i]") if uneven else (4, "K")
    path = Path(folder, f"cournot-{n}-{uneven}.toml")
    path.write_text(MODEL.format(n=n, a=4 * n + 8, capacity=capacity, bound=bound))
    return path


def by_sympy(n: int) -> list[object]:
    """Differentiate each payoff, put in the point, and solve each slope for each of its parameters. No proof."""
    import sympy

    a, b, capacity = sympy.symbols("a b K")
    q, c = sympy.symbols(f"q:{n}"), sympy.symbols(f"c:{n}")
    values = {a: 4 * n + 8, b: sympy.Rational(1, 2), capacity: 4} | {
        c[j]: 1 + sympy.Rational(j, n) for j in range(n)
    }
    price, point, zeros = a - b * sympy.Add(*q), dict.fromkeys(q, capacity), []
    for own, cost in zip(q, c, strict=True):
        slope = (own * price - cost * own).diff(own).xreplace(point)
        for symbol in slope.free_symbols:
            line = slope.xreplace({other: values[other] for other in slope.free_symbols - {symbol}})
            zeros.append(-line.xreplace({symbol: 0}) / line.diff(symbol))
    return zeros


def measure() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        for n in (100, 1000):
            path, peer = write_model(folder, n), timed(lambda n=n: by_sympy(n), 1)
            job = f"Breaking points of {n + 3:,} parameters, {n:,} firms"
            yield Row(
                job, "API", timed(lambda path=path: robustcheck.breaks(path)), "sympy, unproved", peer, 2
            )
            seconds, megabytes = timed_command("breaks", path)
            yield Row(job, "CLI", seconds, "sympy, unproved", peer, None, megabytes)
        ranges = {"a": (4000, 5000), "b": (0.1, 0.5), "K": (1, 4)}
        seconds = timed(lambda: robustcheck.region(path, ranges))
        corners = 8 * timed(lambda: robustcheck.certify(path))
        yield Row(
            "Region and least margin on a box, 1,000 firms",
            "API",
            seconds,
            "certify at its 8 corners",
            corners,
        )
        uneven = write_model(folder, 1000, uneven=True)
        seconds, once = (
            timed(lambda: robustcheck.breaks(uneven), 1),
            timed(lambda: robustcheck.certify(uneven)),
        )
        job = "Breaking points of 2,002 parameters, 1,000 firms of unequal capacity"
        yield Row(job, "API", seconds, "one certify per parameter (extrapolated)", 2002 * once)


if __name__ == "__main__":
    show(measure())
