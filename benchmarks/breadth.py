"""Every command, at a usual size and at ten times that, on families of models that no other area uses."""

import random
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import robustcheck
from benchmarks.harness import Peer, Row, both, call, command, process, written
from benchmarks.models import Document, firms

SIZES = (10, 100)
CERTIFYING = ("certify", "find", "compare", "region", "breaks", "guarantee", "learner")


def transmitters(n: int, w: int = 9) -> Document:
    """Power control, in which everyone transmits at full power."""
    return firms("w*log(1 + q[i]/(2 + (Q - q[i])/n)) - (1 + i/n)*q[i]", point=1, n=n, w=w, K=1)


def neighbours(n: int) -> Document:
    """Effort on a ring, with an interior equilibrium."""
    return firms("q[i]*(1 + i/n + (q[(i + 1) % n] + q[(i - 3) % n])/5) - q[i]^2", n=n, K=9)


def budgets(n: int) -> Document:
    player = {
        "for": "i in range(n)",
        "variables": ["x[i]", "y[i]", "z[i]"],
        "constraints": [
            "x[i] >= 0",
            "y[i] >= 0",
            "z[i] >= 0",
            "x[i] + 2*y[i] + 3*z[i] <= 6",
            "x[i] - y[i] <= 3",
        ],
        "payoff": "(5 + i/n)*x[i] + 4*y[i] + z[i] - x[i]*x[(i + 1) % n]/9",
    }
    return {"parameters": {"n": n}, "players": {"buyer": player}, "point": {"x": 4, "y": 1, "z": 0}}


def table(n: int) -> Document:
    draw = random.Random(n)
    payoffs = [[draw.randint(0, 999) for _ in range(n)] for _ in range(n)]
    return robustcheck.load([payoffs, [[x + draw.randint(0, 99) for x in row] for row in payoffs]]).document()


def consensus(n: int) -> Document:
    pull = "max(-1, min(1, x[(i + 1) % size] - x[i]))/2 + (x[(i - 1) % size] - x[i])/3"
    drift = {"x[i] for i in range(size)": f"(i/size - x[i]) + {pull}"}
    return {"parameters": {"size": n}, "recursion": {"step": "1/n", "updates": "round-robin", "drift": drift}}


def river(n: int) -> Document:
    """Swimming downstream is sure, and swimming upstream pays more."""
    moves = [
        [[[max(s - 1, 0), 1]], [[max(s - 1, 0), 0.1], [s, 0.6], [min(s + 1, n - 1), 0.3]]] for s in range(n)
    ]
    return {"mdp": {"transitions": moves, "rewards": [[0.05 * (s == 0), int(s == n - 1)] for s in range(n)]}}


def ring_road(n: int) -> Document:
    links = [
        {"from": k, "to": (k + step) % n, "cost": f"{abs(step)}*(1 + {k % 4 + 1}*x^4/100)"}
        for k in range(n)
        for step in (1, -1, 3)
    ]
    return {"network": {"links": links, "demand": [[k, (k + 4) % n, 1 + k % 2] for k in range(n)]}}


def lorries(n: int) -> Document:
    links = [
        {"from": a, "to": b, "cost": f"{k * n} + x^2/{2 * n}"} for a, b in ("sm", "mt") for k in range(2)
    ]
    players = [{"name": "lorry", "from": "s", "to": "t", "count": n}]
    return {"congestion": {"links": links, "players": players}, "point": {"lorry": 0}}


def jobs(n: int, folder: Path) -> Iterator[tuple[str, str, list[Path], dict[str, Any]]]:
    """A label, the command, its models, and its options."""
    game, other = (written(folder / f"{w}.toml", transmitters(n, w)) for w in (9, 10))
    robustcheck.expect(game, folder / f"{n}.results", record=True, simulate=False)
    for name, more, options in (
        ("certify", [], {}),
        ("perturb", [], {"size": 1}),
        ("compare", [other], {}),
        ("region", [], {"ranges": "w=9..20", "flags": ["--range", "w=9..20"]}),
        ("breaks", [], {}),
        ("guarantee", [], {}),
        ("simulate", [], {}),
        ("sweep", [], {"grid": "w=1..20:100"}),
        ("expect", [folder / f"{n}.results"], {}),
        ("report", [], {"output": folder / "report"}),
    ):
        yield "power control", name, [game, *more], options
    for label, model, names in (
        ("effort on a ring", neighbours, ("find", "learner")),
        ("budget polytopes", budgets, ("certify", "simulate")),
        ("payoff table", table, ("find", "simulate")),
        ("atomic routing", lorries, ("certify",)),
        ("consensus recursion", consensus, ("certify", "simulate")),
        ("river MDP", river, ("certify", "simulate")),
        ("ring road", ring_road, ("certify", "simulate")),
    ):
        path = written(folder / "model.toml", model(n))
        yield from ((label, name, [path], {}) for name in names)
    yield "ring road", "tables", [path], {"folder": folder / "tables", "flags": ["-o", folder / "tables"]}


def measure(folder: Path) -> Iterator[Row]:
    baseline = Peer("imports", process(sys.executable, "-c", "import sympy, scipy.optimize"))
    yield Row("examples", command("examples"), call(partial, robustcheck.examples), baseline)
    saved = folder / "certificate.json"
    for n in SIZES:
        for label, name, models, options in jobs(n, folder):
            yield Row(f"{name}: {label}, {n}", *both(name, *models, repeat=2, **options), baseline)
            if name in CERTIFYING:
                options.pop("flags", None)
                getattr(robustcheck, name)(*models, **options).save(saved)
                yield Row(f"verify ({name}): {label}, {n}", *both("verify", saved, repeat=2), baseline)
