"""Going through the vertices ends at a stated limit, with the true reason."""

import numpy as np
import pytest
from helpers import assert_rejected, capped, forged

import robustcheck
from robustcheck.check.equilibria import meter
from robustcheck.formulas import work


def dense(payoff, n=14):
    g = np.random.default_rng(1).integers(-9, 10, (n, n))
    definitions = {"pull[i]": "sum(G[i][j]*q[j] for j in range(n) if j != i)"}
    player = {"for": "i in range(n)", "variables": ["q[i]"], "constraints": ["-1 <= q[i] <= 1"]}
    parameters = {"n": n, "G": (g + g.T).tolist()}
    return {
        "parameters": parameters,
        "definitions": definitions,
        "players": {"p": player | {"payoff": payoff}},
    }


@pytest.mark.parametrize("payoff", ["q[i]*pull[i]", "q[i]*tanh(pull[i])"], ids=["arrays", "intervals"])
def test_the_limit_on_work(payoff, monkeypatch):
    monkeypatch.setattr(work, "MAX_STEPS", 3_000)
    result = robustcheck.find(dense(payoff), robust_only=True)
    assert not result.complete
    assert "more work" in str(result)
    claim = forged(result, "witness.argument", "vertices") | {"complete": True}
    assert_rejected(claim, "too much")


def test_long_numbers_count_for_more(monkeypatch):
    monkeypatch.setattr(work, "MAX_STEPS", 100_000)
    assert robustcheck.find(dense("q[i]*tanh(pull[i] + 1/3)", 5), robust_only=True).complete
    assert not robustcheck.find(dense("q[i]*tanh(pull[i] + 1/3^200000)", 5), robust_only=True).complete


def test_the_limit_on_memory(monkeypatch):
    monkeypatch.setattr(meter, "MAX_HELD", 200)
    assert "more work" in str(robustcheck.find(dense("q[i]^2", 7), robust_only=True))


def test_a_jacobian_that_is_too_large(monkeypatch):
    monkeypatch.setattr(meter, "MAX_HELD", 22_000)
    result = robustcheck.find(dense("q[i]*(9 - prod(1 + q[j]/n for j in range(n)))", 30), robust_only=True)
    assert result.complete  # The vertices need no Jacobian.
    assert_rejected(forged(result, "witness.argument", "monotone"), "too much")


def test_the_budget_breaks_off_a_long_step():
    model = dense("q[i]*(1 - prod(1 + q[j]/n for j in range(n)))", 2)
    model["parameters"]["n"], model["definitions"] = 200, {}  # Its Jacobian alone would take a minute.
    assert "--budget" in capped("find", model, budget=0.01)


def test_a_huge_simplex_is_not_spelled_out():
    player = {
        "variables": ["x[k] for k in range(20000)"],
        "constraints": ["x[k] >= 0 for k in range(20000)", "sum(x) == 1"],
        "payoff": "x[0]^2",
    }
    result = robustcheck.find(dense("q[i]", 2))
    claim = forged(result, "model", {"players": [player | {"name": "p"}]})
    claim["witness"] = {"equilibria": [], "argument": "vertices"}
    assert "too many vertices" in capped("verify", claim)


def test_a_number_too_long_to_hold_is_named():
    result = robustcheck.find(robustcheck.game({"x": "x^1000000"}, ["0 <= x <= 3"]), robust_only=True)
    assert "too long a number" in str(result)
    assert "not settled: x = 3" in str(result)
