"""The asynchronous learner for strongly monotone games."""

import json
from fractions import Fraction

import numpy as np
import pytest
from helpers import assert_rejected, forged, run, stored

import robustcheck
from robustcheck.formulas.floats import evaluate

DUOPOLY = """
[players.firm]
for = "i in range(2)"
variables = ["q[i]"]
constraints = ["0 <= q[i] <= 10"]
payoff = "q[i]*(12 - q[0] - q[1]) - 3*i*q[i]"
"""


def game(*payoffs):
    players = zip("xy", payoffs, strict=False)
    return {
        "players": {v: {"variables": [v], "constraints": [f"0 <= {v} <= 1"], "payoff": u} for v, u in players}
    }


@pytest.fixture
def duopoly(tmp_path):
    (tmp_path / "duopoly.toml").write_text(DUOPOLY)
    return tmp_path / "duopoly.toml"


def test_an_interior_equilibrium_is_learnt(duopoly):
    result = robustcheck.learner(duopoly, updates=["9/10", "1/10"])
    assert (result.verdict, result.equilibrium["verdict"]) == ("converges", "not-robust")
    assert result.equilibrium["point"] == {"q[0]": "5", "q[1]": "2"}
    assert 0 < Fraction(result.modulus) <= 1 and Fraction(result.lipschitz) >= 3
    assert robustcheck.verify(stored(result)).claims == result.claims
    assert_rejected(forged(result, "witness.modulus", "2") | {"modulus": "2"}, "modulus")
    assert_rejected(forged(result, "witness.lipschitz", "2") | {"lipschitz": "2"}, "Lipschitz")
    assert_rejected(forged(result, "question.step", "n^(-2/3)"), "verdict")


def test_its_flow_reaches_the_equilibrium(duopoly):
    model = robustcheck.load(robustcheck.learner(duopoly).recursion())
    scores = np.random.default_rng(0).normal(0, 30, (2, 10))
    for _ in range(400):
        scores += 0.1 * np.array(evaluate(model.drift, dict(zip(model.variables, scores, strict=True))))
    assert np.allclose(scores.T, [5, 2])


def test_the_command_writes_a_model_that_certifies(duopoly, tmp_path):
    done = run("learner", duopoly, "--updates", "[1/4, 3/4]", "--recursion", tmp_path / "scores.toml")
    assert done.exit_code == 0 and "CONVERGES" in done.stdout
    assert json.loads(run("certify", tmp_path / "scores.toml", "--json").stdout)["verdict"] == "bounded"
    assert run("learner", duopoly, "--recursion", duopoly).exit_code == 2
    assert duopoly.read_text() == DUOPOLY


def test_a_simplex():
    player = {
        "variables": ["a", "b"],
        "constraints": ["a >= 0", "b >= 0", "a + b == 1"],
        "payoff": "-a^2 - 2*b^2",
    }
    result = robustcheck.learner({"players": {"one": player}})
    assert result.equilibrium["point"] == {"a": "2/3", "b": "1/3"}
    with pytest.raises(robustcheck.InputError, match="intervals"):
        result.recursion()


@pytest.mark.parametrize(
    ("payoffs", "bounded"), [(("x*y", "-x*y"), True), (("x*y", "x*y"), True), (("-x^(4/3)",), False)]
)
def test_what_the_proof_needs(payoffs, bounded):
    result = robustcheck.learner(game(*payoffs))
    assert (result.verdict, result.bounded, result.exit_status) == ("undecided", bounded, 3)
    assert "UNDECIDED" in str(result)
    assert_rejected(forged(result, "verdict", "converges"))


def test_slow_steps_fail_a_hypothesis(duopoly):
    assert robustcheck.learner(duopoly, step="n^(-2/3)").failed == ["3iii"]
    assert robustcheck.learner(duopoly, step="n^(-2/3)", updates="all").verdict == "converges"
