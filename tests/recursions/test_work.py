"""Small models and forged witnesses that ask for huge work end with an answer or a message."""

import json
import subprocess
import sys
from fractions import Fraction

import pytest
from helpers import assert_rejected, capped, forged, stored

import robustcheck
from robustcheck.check import jobs
from robustcheck.check.mdps import bellman

ROW = {"row": "[1/20000 for j in range(20000)]"}


def recursion(drift, definitions=None, **own):
    return {"definitions": definitions or {}, "recursion": {"step": "1/n", "drift": drift} | own}


def nested(step, depth, first="x"):
    return {"f[i]": f"{step.replace('A', 'f[i-1]')} if i else {first}", "deep": f"f[{depth}]"}


def process(transitions, rewards, **definitions):
    return {"definitions": definitions, "mdp": {"transitions": transitions, "rewards": rewards}}


CASES = {
    "iterated polynomial": (recursion({"x": "deep"}, nested("A*(1 + A)", 30)), "FAILS: 1(i)"),
    "long solution": (
        recursion({"x[i] for i in range(300)": "1 - 1e9000*x[i] + x[(i + 1) % 300] + i*x[7*i % 300]"}),
        "BOUNDED",
    ),
    "wide quadratic": (
        recursion({"x[i] for i in range(1000)": "sqrt(q) - x[i]"}, {"q": "sum(v*x[0] for v in x)"}),
        "too much work",
    ),
    "shared row": ({"definitions": ROW, "recursion": {"step": 1, "matrix": "[row for r in row]"}}, "expands"),
    "shared moves": (process("[[row] for r in row]", [[1]], **ROW), "expands"),
    "long row": (process([["[[0, 1/(10^9999 + j)] for j in range(2000)]"]], [[1]]), "too large"),
}


@pytest.mark.parametrize("name", CASES)
def test_huge_work_is_refused_or_avoided(name):
    model, expected = CASES[name]
    assert expected in capped("certify", model)


@pytest.mark.parametrize("step", ["3.9*A*(1 - A)", "A*tanh(A)", "A/(1 + A^2) + A*y"])
def test_a_search_that_runs_out_of_work_is_undecided(monkeypatch, step):
    monkeypatch.setattr(jobs, "MAX_STEPS", 100_000)
    result = robustcheck.certify(recursion({"x": "deep", "y": "-y"}, nested(step, 60)))
    assert (result.verdict, result.assumptions["3i"]) == ("undecided", "proved")
    assert "limit on work" in " ".join(str(result).split())
    assert robustcheck.verify(stored(result)).claims == result.claims


def test_no_finding_depends_on_the_count(monkeypatch):
    monkeypatch.setattr(jobs, "MAX_STEPS", 5000)
    with pytest.raises(robustcheck.Undecided, match="too much work"):
        robustcheck.certify(recursion({"x": "-x"}, nested("sin(A)", 40, "1/n"), step="deep"))


def test_a_forged_witness_buys_no_work():
    norms = "sum(sqrt(x^2 + k*y^2) for k in range(1, 300))/10^5"
    plane = robustcheck.certify(recursion({"x": f"-x + {norms}", "y": "-y + x/2"}))
    block = {"components": [0, 1], "method": "polar", "cells": 4096}
    assert_rejected(forged(plane, "witness.stability", [block]), "too much work")
    assert_rejected(forged(plane, "witness.lipschitz", "sum(range(10^6))"), "not a rational")
    wide = robustcheck.certify(recursion({"x[i] for i in range(500)": "m - x[i]"}, {"m": "sum(x)/1000"}))
    for method, message in (("eigenvalues", "too large"), ("quadratic", "needs a matrix")):
        assert_rejected(
            forged(
                wide, "witness.stability.0", wide.witness["stability"][0] | {"method": method, "matrix": []}
            ),
            message,
        )


def test_past_its_limits_a_process_keeps_its_gain(monkeypatch):
    tied = process([[[0, 1], [0, 1]], [[1, 0]]], [[1, 1], [0]])
    assert robustcheck.certify(tied).convergence == "point"
    monkeypatch.setattr(bellman, "MAX_MOVES", -1)
    assert (robustcheck.certify(tied).gain, robustcheck.certify(tied).convergence) == ("1/2", "set")
    monkeypatch.undo()
    monkeypatch.setattr(jobs, "MAX_STEPS", 20_000)
    rewards = [[f"1/(10^999 + {a})" if a else 1 for a in range(100)]]
    result = robustcheck.certify(process([[[1]] * 100], rewards))
    assert (result.gain, result.convergence, result.limit) == ("1", "point", None)


def test_an_alternating_step_is_refused_by_name():
    with pytest.raises(robustcheck.InputError, match=r"step.*positive base"):
        robustcheck.certify(recursion({"x": "-x"}, step="(-1)^n/n"))


def test_a_long_river_is_solved():
    """Swimming upstream is optimal, and makes each state three times as likely as the one below it."""
    n = 600
    moves = [
        [[[max(s - 1, 0), 1]], [[max(s - 1, 0), 0.1], [s, 0.6], [min(s + 1, n - 1), 0.3]]] for s in range(n)
    ]
    rewards = [[0.05 * (s == 0), int(s == n - 1)] for s in range(n)]
    result = robustcheck.certify({"mdp": {"transitions": moves, "rewards": rewards}})
    assert Fraction(result.gain) == Fraction(2 * 3 ** (n - 1), 3**n - 1)


def test_a_check_counts_the_same_work_again_in_one_process():
    model = robustcheck.recursion({"x": "-x + tanh(x)*exp(-x^2/17)/3 + log(1 + exp(x))/7"}, step="3/(n + 17)")
    certificate, counts = robustcheck.certify(model).to_dict(), []
    code = "import json, sys, robustcheck; from robustcheck.check import jobs\n"
    code += "with jobs.job(): robustcheck.verify(json.load(sys.stdin)); print(jobs.spent())"
    fresh = subprocess.run(
        [sys.executable, "-c", code],
        input=json.dumps(certificate),
        capture_output=True,
        text=True,
        check=True,
    )
    for _ in range(2):
        with jobs.job():
            robustcheck.verify(certificate)
            counts.append(jobs.spent())
    assert counts == [int(fresh.stdout)] * 2
