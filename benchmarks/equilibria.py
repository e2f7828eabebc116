"""`find` beside nashopt (which finds one equilibrium, unproved) and quantecon's `pure_nash_brute`.

In-process rows start from a built model on both sides. Ours gets a new one for every call, because a game
remembers its derivatives.
"""

import contextlib
import io
import tempfile
from collections.abc import Callable, Iterator
from fractions import Fraction
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

import robustcheck
from benchmarks.harness import Row, show, timed, timed_command

LINEAR, ISOELASTIC = "q[i]*(a - Q) - c[i]*q[i]", "q[i]*a*Q^(-2/3) - c[i]*q[i]"
FIRMS, CAPACITY, FLOOR = 100, 100, 0.001
SECONDS = 10  # the baseline where there is no peer


def costs(firms: int, low: float = 1, high: float = 2) -> Any:
    return np.random.default_rng(7).uniform(low, high, firms).round(2)


def family(payoff: str, limits: str, parameters: dict[str, Any]) -> dict[str, Any]:
    players = {"for": "i in range(n)", "variables": ["q[i]"], "constraints": [limits], "payoff": payoff}
    definitions = {"Q": "sum(q[j] for j in range(n))"}
    return {"parameters": parameters, "definitions": definitions, "players": {"firm": players}}


def cournot(payoff: str, c: Any, a: float, capacity: float, floor: float = 0) -> dict[str, Any]:
    return family(payoff, f"{floor} <= q[i] <= {capacity}", {"n": len(c), "a": a, "c": c.tolist()})


def linear_quadratic(low: int) -> dict[str, Any]:
    """Forty players with symmetric normal couplings. On [-1, 1] no action is favoured, which is the hard case."""
    generator = np.random.default_rng(7)
    couplings = np.triu(generator.normal(size=(40, 40)), 1).round(2)
    numbers = {
        "n": 40,
        "G": (couplings + couplings.T).tolist(),
        "b": generator.normal(size=40).round(2).tolist(),
    }
    payoff = "q[i]*(b[i] + sum(G[i][j]*q[j] for j in range(n))) - q[i]^2/2"
    return family(payoff, f"{low} <= q[i] <= 1", numbers)


def ours(source: Any, repeat: int = 3) -> tuple[float, Any]:
    models, results = [robustcheck.load(source) for _ in range(repeat)], []
    seconds = timed(lambda: results.append(robustcheck.find(models.pop())), repeat)
    if not results[0].complete:
        raise RuntimeError("the list is not complete")
    return seconds, results[0]


def command(document: dict[str, Any]) -> tuple[float, float]:
    """The whole command, on the same model as a file."""
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "model.toml")).write_text(tomli_w.dumps(document))
        return timed_command("find", path, repeat=2)


def against(solve: Callable[[], Any], result: Any, repeat: int) -> float:
    """The peer's time, provided that it reaches our equilibrium."""
    answers = []
    with contextlib.redirect_stdout(io.StringIO()):
        seconds = timed(lambda: answers.append(solve()), repeat)
    point = [float(Fraction(value)) for value in result["equilibria"][0]["point"].values()]
    if not np.allclose(answers[0].x, point, atol=1e-3):
        raise RuntimeError("nashopt and robustcheck disagree")
    return seconds


def nashopt_rows() -> Iterator[Row]:
    c, n, installed = costs(FIRMS), FIRMS, find_spec("nashopt")
    high, unit = np.full(n, float(CAPACITY)), np.eye(n)
    seconds, result = ours(cournot(LINEAR, c, 100, CAPACITY), repeat=7)
    theirs = None
    if installed:
        from nashopt import GNEP_LQ

        forms = [np.add.outer(e, np.zeros(n)) + e for e in unit]
        models = [GNEP_LQ([1] * n, forms, list(unit * (c - 100)), lb=np.zeros(n), ub=high) for _ in range(3)]
        theirs = against(lambda: models.pop().solve(), result, 3)
    yield Row("find: 100-firm Cournot, linear demand", "API", seconds, "nashopt GNEP_LQ", theirs, 2)

    c = (
        1 + c / 200
    )  # Every firm is active. With a wide spread of costs nashopt's general solver does not converge.
    seconds, result = ours(cournot(ISOELASTIC, c, 100, CAPACITY, FLOOR))
    first = again = None
    if installed:
        from nashopt import GNEP

        losses = [lambda q, i=i: c[i] * q[i] - q[i] * 100 * q.sum() ** (-2 / 3) for i in range(n)]
        model = GNEP([1] * n, losses, lb=np.full(n, FLOOR), ub=high)
        first, again = (
            against(lambda: model.solve(np.full(n, 10.0), verbose=0), result, 1) for _ in range(2)
        )
    job = "find: 100-firm Cournot, isoelastic demand"
    yield Row(job, "API", seconds, "nashopt GNEP, with compilation", first, 2)
    yield Row(job, "API", seconds, "nashopt GNEP, second call", again, 2)


def quantecon_rows() -> Iterator[Row]:
    for shape in ((1000, 1000), (7,) * 7):
        payoffs = np.random.default_rng(3).random((len(shape), *shape))
        seconds, theirs = timed(lambda: robustcheck.find(list(payoffs)), 5), None  # noqa: B023
        if find_spec("quantecon"):
            from quantecon.game_theory import NormalFormGame, pure_nash_brute

            pure_nash_brute(NormalFormGame(np.zeros((2,) * len(shape) + (len(shape),))))  # any compilation
            game, found = NormalFormGame(np.moveaxis(payoffs, 0, -1)), []
            theirs = timed(lambda: found.extend(pure_nash_brute(game)), 1)  # noqa: B023
            if len(found) != len(robustcheck.find(list(payoffs))["equilibria"]):
                raise RuntimeError("quantecon and robustcheck disagree")
        job = f"find: strict equilibria of a {'×'.join(map(str, shape))} game"
        yield Row(job, "API", seconds, "quantecon pure_nash_brute", theirs, 100)


def measure() -> Iterator[Row]:
    large = {
        "1,000-firm capacity Cournot, linear demand": cournot(
            LINEAR, costs(1000, 1, 3000).round(-1) + 5, 2500, 2
        ),
        "1,000-firm capacity Cournot, isoelastic demand": cournot(ISOELASTIC, costs(1000), 100, 0.01),
        "dense 40-player linear-quadratic game on [0, 1]": linear_quadratic(0),
        "dense 40-player linear-quadratic game on [-1, 1]": linear_quadratic(-1),
    }
    for name, document in large.items():
        yield Row(f"find: {name}", "API", ours(document, repeat=1)[0], f"{SECONDS} s", SECONDS, 1)
        seconds, megabytes = command(document)
        yield Row(f"find: {name}", "CLI", seconds, f"{SECONDS} s", SECONDS, 1, megabytes)
    yield from quantecon_rows()
    yield from nashopt_rows()


if __name__ == "__main__":
    show(measure())
