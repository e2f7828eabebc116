"""Certifying and verifying a point, beside plain sympy, which only evaluates the gradients."""

import random
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import robustcheck
from benchmarks.harness import Row, timed, timed_command, timed_process

PLAIN_SYMPY = """
import sympy
q = sympy.symbols("q:{n}")
total, point = sum(q), dict.fromkeys(q, sympy.Integer(4))
print(min(sympy.diff(x*(10**6 - total/2) - i*x, x).xreplace(point) for i, x in enumerate(q)))
"""
DEMANDS = {
    "linear": "q[i]*(a - b*Q) - c[i]*q[i]",
    "isoelastic": "a*q[i]*Q^(-1/3) - c[i]*q[i] - q[i]^2/8",
    "leave-one-out": "q[i]*(a - b*q[i] - sum(q[j] for j in range(n) if j != i)/3) - c[i]*q[i]",
}


def cournot(n: int, demand: str = "linear") -> str:
    rng = random.Random(n)
    return f"""
        [parameters]
        n = {n}
        a = {10 * n + 1000}
        b = "1/2"
        K = 4
        c = {[round(rng.uniform(1, 50), 2) for _ in range(n)]}
        [definitions]
        Q = "sum(q[j] for j in range(n))"
        [players.firm]
        for = "i in range(n)"
        variables = ["q[i]"]
        constraints = ["0 <= q[i] <= K"]
        payoff = "{DEMANDS[demand]}"
        [point]
        q = {[4] * n}
    """


def measure() -> Iterator[Row]:
    small, peer = (timed_process(sys.executable, "-c", PLAIN_SYMPY.format(n=n))[0] for n in (3, 100))
    against = "plain sympy, 100 firms"
    seconds, memory = timed_command("--help")
    yield Row("`--help`", "CLI", seconds, "plain sympy, 3 firms", small, megabytes=memory)
    seconds, memory = timed_command("certify", "cournot")
    yield Row("certify, 3 firms", "CLI", seconds, "plain sympy, 3 firms", small, 2, memory)
    with tempfile.TemporaryDirectory() as folder:
        model, certificate = Path(folder, "model.toml"), Path(folder, "certificate.json")
        for n, target in ((1_000, 1), (10_000, 0.25)):
            model.write_text(cournot(n))
            seconds, memory = timed_command("certify", model, "-o", certificate)
            yield Row(f"certify, {n:,} firms", "CLI", seconds, against, peer, target, memory)
            yield Row(
                f"certify, {n:,} firms",
                "API",
                timed(lambda: robustcheck.certify(model)),
                against,
                peer,
                target,
            )
            seconds, memory = timed_command("verify", certificate)
            yield Row(f"verify, {n:,} firms", "CLI", seconds, against, peer, target, memory)
        for demand in ("isoelastic", "leave-one-out"):
            model.write_text(cournot(1_000, demand))
            seconds, memory = timed_command("certify", model)
            yield Row(f"certify, 1,000 firms, {demand}", "CLI", seconds, against, peer, megabytes=memory)
        model.write_text(cournot(1_000))
        seconds, memory = timed_command("compare", model, "--change", "b=0.51")
        yield Row("compare, 1,000 firms", "CLI", seconds, against, peer, megabytes=memory)
        table, numbers = (
            Path(folder, "game.nfg"),
            np.random.default_rng(0).integers(0, 10**6, 2 * 1000 * 1000),
        )
        table.write_text('NFG 1 R "" { "a" "b" } { 1000 1000 }\n' + " ".join(map(str, numbers.tolist())))
        split = timed_process(
            sys.executable, "-c", f"list(map(int, open({str(table)!r}).read().split()[12:]))"
        )[0]
        seconds, memory = timed_command("certify", table, "--at", "0,0")
        yield Row(
            "certify, 1000×1000 .nfg file",
            "CLI",
            seconds,
            "Python splitting the file into ints",
            split,
            megabytes=memory,
        )
