"""Every command, at a usual size and at ten times that, on families of models that nothing was tuned to."""

import random
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import tomli_w

import robustcheck
from benchmarks.harness import Row, timed, timed_command, timed_process

SIZES = (10, 100)
BASELINE = "importing sympy and SciPy"


def public_good(n: int, cap: int = 1) -> dict[str, Any]:
    """Everyone gives `cap` when it is 1; when it is 100 the equilibrium is interior."""
    player = {
        "for": "i in range(n)",
        "variables": ["g[i]"],
        "constraints": [f"0 <= g[i] <= {cap}"],
        "payoff": "w*n*log(1 + sum(g)) - (1 + i/n)*g[i] - g[i]^2",
    }
    return {
        "parameters": {"n": n, "w": 9},
        "players": {"donor": player},
        **({"point": {"g": 1}} if cap == 1 else {}),
    }


def cones(n: int) -> dict[str, Any]:
    player = {
        "for": "i in range(n)",
        "variables": ["x[i]", "y[i]", "z[i]"],
        "constraints": ["sqrt(x[i]^2 + 2*y[i]^2) <= z[i]", "z[i] <= 1"],
        "payoff": "x[i]*i/n - z[i]*(2 + z[(i + 1) % n])",
    }
    return {"parameters": {"n": n}, "players": {"p": player}, "point": dict.fromkeys("xyz", 0)}


def ring(n: int) -> dict[str, Any]:
    drift = {
        "x[i] for i in range(size)": "1 - x[i] + tanh(x[(i + 1) % size])/3 + max(x[(i + 2) % size], 0)/2"
    }
    return {"parameters": {"size": n}, "recursion": {"step": "1/n", "updates": "uniform", "drift": drift}}


def inventory(n: int) -> dict[str, Any]:
    draw = random.Random(n)
    moves = [[[[max(s - 1, 0), 0.6], [(s + a + 1) % n, 0.4]] for a in range(3)] for s in range(n)]
    return {
        "mdp": {"transitions": moves, "rewards": [[draw.randint(0, 20) for _ in range(3)] for _ in range(n)]}
    }


def ladder(n: int) -> dict[str, Any]:
    links = [
        {"from": k, "to": k + 1, "cost": f"{1 + k % 3 + lane} + x^2/{2 + 3 * lane}"}
        for k in range(n)
        for lane in (0, 1)
    ]
    return {"network": {"links": links, "demand": [[k, min(n, k + 3), 1] for k in range(n)]}}


def commuters(n: int) -> dict[str, Any]:
    links = [{"from": "s", "to": "t", "cost": f"{k * n} + x/2"} for k in range(3)]
    return {
        "congestion": {"links": links, "players": [{"name": "car", "from": "s", "to": "t", "count": n}]},
        "point": {"car": 0},
    }


def jobs(n: int, folder: Path) -> Iterator[tuple[str, str, dict[str, Any], list[Any], dict[str, Any]]]:
    """A label, the command, its model, and its further arguments on the command line and in Python."""
    game, interior, out = public_good(n), public_good(n, cap=100), folder / "out"
    yield "public good", "certify", game, [], {}
    yield "public good", "perturb", game, ["--size", 1], {"size": 1}
    yield "public good", "region", game, ["--range", "w=5..20"], {"ranges": {"w": (5, 20)}}
    yield "public good", "breaks", game, [], {}
    yield "public good", "guarantee", game, [], {}
    yield "public good", "simulate", game, [], {}
    yield "public good, 100 cells", "sweep", game, ["--grid", "w=1..20:100"], {"grid": {"w": "1..20:100"}}
    yield "public good", "report", game, ["-o", out], {"output": out}
    yield "interior public good", "find", interior, [], {}
    yield "interior public good", "learner", interior, [], {}
    yield "cone apexes", "certify", cones(n), [], {}
    yield "atomic routing", "certify", commuters(n), [], {}
    for label, model in (
        ("ring recursion", ring(n)),
        ("inventory MDP", inventory(n)),
        ("ladder network", ladder(n)),
    ):
        yield label, "certify", model, [], {}
        yield label, "simulate", model, [], {}
    yield "ladder network", "tables", ladder(n), ["-o", folder / "tables"], {"folder": folder / "tables"}


def measure() -> Iterator[Row]:
    baseline = timed_process(sys.executable, "-c", "import sympy, scipy.optimize")[0]
    for n in SIZES:
        with tempfile.TemporaryDirectory() as name:
            model, saved = Path(name, "model.toml"), Path(name, "certificate.json")
            for label, command, document, options, keywords in jobs(n, Path(name)):
                model.write_text(tomli_w.dumps(document))
                steps = [(command, model, options, keywords)]
                if command in ("certify", "find", "region", "guarantee", "learner"):
                    getattr(robustcheck, command)(model, **keywords).save(saved)
                    steps.append(("verify", saved, [], {}))
                for step, path, arguments, named in steps:
                    job = f"{step}{f' ({command})' * (step != command)}: {label}, size {n}"
                    seconds, memory = timed_command(step, path, *arguments, repeat=2)
                    yield Row(job, "CLI", seconds, BASELINE, baseline, megabytes=memory)
                    call = partial(getattr(robustcheck, step), path, **named)
                    yield Row(job, "API", timed(call, 2), BASELINE, baseline)
