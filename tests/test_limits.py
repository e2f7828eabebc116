"""Small inputs that ask for huge work end with an answer or a message, under caps on memory and CPU time."""

import json
import re

import pytest
from helpers import capped, run, stored

import robustcheck


def scalar(payoff, at=0, **definitions):
    player = {"variables": "x", "constraints": "0 <= x <= 1", "payoff": payoff}
    return {"players": {"p": player}, "point": {"x": at}, "definitions": definitions}


def vector(n, payoff, constraint, at):
    constraints = ["0 <= x[k] <= 1 for k in range(n)", constraint]
    player = {"variables": "x[k] for k in range(n)", "constraints": constraints, "payoff": payoff}
    return {"parameters": {"n": n}, "players": {"p": player}, "point": {"x": at}}


def iterated(step, first, at):
    return scalar("f[60]", at, **{"f[i]": f"{step} if i else {first}"})


CASES = {
    "tower": (scalar("9^9^9^9"), "too large"),
    "nesting": (scalar("(" * 5000 + "x" + ")" * 5000), "nested too deeply"),
    "denominators": (scalar("sum(x/(10^999 + j) for j in range(100000))"), "too large to hold"),
    "long numbers": (scalar("sum(sin(x + 10^300000 + j) for j in range(10^6))"), "too many terms"),
    "ranges": (scalar("sum(len(range(2000000 + j)) for j in range(100000))"), "more than 3,000,000"),
    "long body": (scalar(f"sum({'+'.join(['j*x'] * 5000)} for j in range(10^6))"), "more than 3,000,000"),
    "squaring": (iterated("f[i-1]^2 + 1/3", "x", "1/3"), "too large"),
    "shared kink": (iterated("sin(f[i-1] + 1)*cos(f[i-1])", "abs(x - 1/2)", "1/2"), "kink"),
    "hidden power": (scalar("x*(exp(10^11*log(2)) - exp(10^11*log(3)))"), "^UNDECIDED"),
    "long radicands": (scalar("x*(sqrt(10^50000 + 1) - sqrt(10^50000 + 2))"), "^UNDECIDED"),
    "tied conditions": (
        scalar("sum(x for j in range(10^5) if sin(j)^2 + cos(j)^2 == 1)"),
        "more than 3,000,000",
    ),
    "reread list": (
        scalar("sum(max(c if j else c) for j in range(10^5))", c="range(10^5)"),
        "more than 3,000,000",
    ),
    "nested waves": (scalar(f"x*{'sin(' * 30}1{')' * 30}*(sin(7)^2 + cos(7)^2 - 1)"), "^UNDECIDED"),
    "wide box": (
        vector(3000, "-sum((x[k] + 1)^2 for k in range(n))", "x[0] <= 1", 0),
        "^ROBUST.*Nash +global",
    ),
    "wide simplex": (
        vector(1000, "-sum(p*log(p) for p in x)", "sum(x) == 1", "1/n"),
        "^NOT ROBUST.*Nash +global",
    ),
    "wide ball": (vector(20000, "x[0]", "sum(p^2 for p in x) <= 1", 0), "at most 2,000 variables"),
}


@pytest.mark.parametrize("name", CASES)
def test_huge_work_is_refused_or_avoided(name):
    model, expected = CASES[name]
    assert re.search(expected, capped("certify", model), re.DOTALL)


def test_verify_gives_up_at_its_time_limit(tmp_path):
    certificate, path = stored(robustcheck.certify(scalar("-x"))), tmp_path / "certificate.json"
    assert robustcheck.verify(certificate, time_limit=60).verdict == "robust"
    certificate["model"]["definitions"] = {"unused": "sum(j for j in range(2900000))"}
    path.write_text(json.dumps(certificate))
    done = run("verify", path, "--time-limit", 0.1)
    assert (done.exit_code, done.stderr) == (3, "undecided: the time limit of 0.1 s was reached\n")
