"""`find` beside nashopt (which finds one equilibrium, unproved) and quantecon's `pure_nash_brute`.

A call starts from a built model on both sides. Ours gets a new one each time, because a game remembers its derivatives.
"""

from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import robustcheck
from benchmarks.harness import Cost, Peer, Row, budget, call, command, peer, written
from benchmarks.models import DEMANDS, Document, costs, firms

FIRMS, CAPACITY, FLOOR = 100, 100, 0.001


def cournot(demand: str, c: list[float], a: float, capacity: float, floor: float = 0) -> Document:
    return firms(DEMANDS[demand], f"{floor} <= q[i] <= K", n=len(c), a=a, b=1, c=c, K=capacity)


def linear_quadratic(low: int) -> Document:
    """Forty players with symmetric normal couplings. On [-1, 1] no action is favoured, which is the hard case."""
    generator = np.random.default_rng(7)
    upper = np.triu(generator.normal(size=(40, 40)), 1).round(2)
    payoff = "q[i]*(b[i] + sum(G[i][j]*q[j] for j in range(n))) - q[i]^2/2"
    numbers = {"G": (upper + upper.T).tolist(), "b": generator.normal(size=40).round(2).tolist()}
    return firms(payoff, f"{low} <= q[i] <= 1", n=40, **numbers)


def tensor(shape: tuple[int, ...]) -> Any:
    return np.random.default_rng(3).random((len(shape), *shape))


def find(source: Any) -> Callable[[], Any]:
    return partial(robustcheck.find, robustcheck.load(source))


def find_strict(shape: tuple[int, ...]) -> Callable[[], Any]:
    return partial(robustcheck.find, list(tensor(shape)))


def ours(path: Path, repeat: int = 3) -> tuple[Cost, Cost]:
    return command("find", path, repeat=repeat), call(find, path, repeat=repeat)


def nashopt_linear(c: list[float]) -> Callable[[], Any]:
    from nashopt import GNEP_LQ

    n, unit = len(c), np.eye(len(c))
    forms, slopes = [np.add.outer(e, np.zeros(n)) + e for e in unit], list(unit * (np.array(c) - 100))
    model = GNEP_LQ([1] * n, forms, slopes, lb=np.zeros(n), ub=np.full(n, float(CAPACITY)))
    return lambda: model.solve().x.tolist()


def nashopt_isoelastic(c: list[float]) -> Callable[[], Any]:
    from nashopt import GNEP

    n = len(c)
    losses = [lambda q, i=i: c[i] * q[i] - q[i] * 100 * q.sum() ** (-2 / 3) for i in range(n)]
    model = GNEP([1] * n, losses, lb=np.full(n, FLOOR), ub=np.full(n, float(CAPACITY)))
    return lambda: np.asarray(model.solve(np.full(n, 10.0), verbose=0).x).tolist()


def quantecon(shape: tuple[int, ...]) -> Callable[[], Any]:
    from quantecon.game_theory import NormalFormGame, pure_nash_brute

    pure_nash_brute(NormalFormGame(np.zeros((2,) * len(shape) + (len(shape),))))  # any compilation
    game = NormalFormGame(np.moveaxis(tensor(shape), 0, -1))
    return lambda: [len(pure_nash_brute(game))]


def agreeing(theirs: Peer, answer: list[float]) -> Peer:
    if theirs.call and not np.allclose(theirs.answer, answer, atol=1e-3):
        raise RuntimeError(f"{theirs.name} and robustcheck disagree")
    return theirs


def measure(folder: Path) -> Iterator[Row]:
    path = folder / "model.toml"
    large = {
        "1,000 firms with capacities, linear demand": cournot(
            "linear", [c + 5 for c in costs(1000, 1, 3000, -1)], 2500, 2
        ),
        "1,000 firms with capacities, isoelastic demand": cournot("isoelastic", costs(1000), 100, 0.01),
        "dense 40-player linear-quadratic game on [0, 1]": linear_quadratic(0),
        "dense 40-player linear-quadratic game on [-1, 1]": linear_quadratic(-1),
    }
    for name, document in large.items():
        yield Row(name, *ours(written(path, document), 2), budget(10), "1")
    for shape in ((1000, 1000), (7,) * 7):
        theirs = peer("quantecon `pure_nash_brute`", quantecon, shape, repeat=1, needs="quantecon")
        agreeing(theirs, [len(find_strict(shape)()["equilibria"])])
        job = f"strict equilibria of a {'×'.join(map(str, shape))} array game"
        yield Row(job, None, call(find_strict, shape, repeat=5), theirs, "API 100")
    # With a wide spread of costs nashopt's general solver does not converge, so there every firm is active.
    for demand, c, floor, solver, name, repeat in (
        ("linear", costs(FIRMS), 0, nashopt_linear, "GNEP_LQ", 3),
        ("isoelastic", [1 + c / 200 for c in costs(FIRMS)], FLOOR, nashopt_isoelastic, "GNEP", 1),
    ):
        point = robustcheck.find(written(path, cournot(demand, c, 100, CAPACITY, floor)))["equilibria"][0][
            "point"
        ]
        theirs = peer(f"nashopt `{name}`", solver, c, repeat=repeat, needs="nashopt")
        agreeing(theirs, [float(Fraction(value)) for value in point.values()])
        yield Row(f"100 firms, {demand} demand", *ours(path, 5), theirs, "2")
