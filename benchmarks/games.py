"""Certifying and verifying a point, beside plain sympy, which only evaluates the gradients."""

import random
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import robustcheck
from benchmarks.harness import Row, both, command, peer, written
from benchmarks.models import Document, at_capacity


def plain_sympy(n: int) -> Callable[[], Any]:
    import sympy

    sympy.core.cache.clear_cache()
    q = sympy.symbols(f"q:{n}")
    total, point = sum(q), dict.fromkeys(q, sympy.Integer(4))
    return lambda: min(
        sympy.diff(x * (10**6 - total / 2) - i * x, x).xreplace(point) for i, x in enumerate(q)
    )


def split_file(path: Path) -> Callable[[], Any]:
    return lambda: len(list(map(int, path.read_text().split()[12:])))


def cones(n: int) -> Document:
    player = {
        "for": "i in range(n)",
        "variables": ["x[i]", "y[i]", "z[i]"],
        "constraints": ["sqrt(x[i]^2 + 2*y[i]^2) <= z[i]", "z[i] <= 1"],
        "payoff": "x[i]*i/n - z[i]*(2 + z[(i + 1) % n])",
    }
    return {"parameters": {"n": n}, "players": {"p": player}, "point": dict.fromkeys("xyz", 0)}


def measure(folder: Path) -> Iterator[Row]:
    small, usual = (peer(f"plain sympy, {n} firms", plain_sympy, n) for n in (3, 100))
    yield Row("`--help`", command("--help"), None, small)
    yield Row("certify, 3 firms", *both("certify", "cournot"), small, "CLI 2")
    model, certificate = folder / "model.toml", folder / "certificate.json"
    for n, target in ((1_000, "CLI 1"), (10_000, "CLI 0.25, 500 MB")):
        robustcheck.certify(written(model, at_capacity(n))).save(certificate)
        yield Row(f"certify, {n:,} firms", *both("certify", model), usual, target)
        yield Row(f"verify, {n:,} firms", *both("verify", certificate), usual, target)
    for demand in ("isoelastic, rising costs", "leave-one-out"):
        written(model, at_capacity(1_000, demand))
        yield Row(f"certify, 1,000 firms, {demand}", *both("certify", model), usual)
    yield Row("certify, 100 players at cone apexes", *both("certify", written(model, cones(100))), usual)
    table, draw = folder / "game.nfg", random.Random(0)
    payoffs = " ".join(str(draw.randrange(10**6)) for _ in range(2 * 1000 * 1000))
    table.write_text('NFG 1 R "" { "a" "b" } { 1000 1000 }\n' + payoffs)
    split = peer("Python splitting the file into ints", split_file, table)
    yield Row("certify, 1000×1000 .nfg file", *both("certify", table, at="0,0"), split)
