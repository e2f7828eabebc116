"""A list is not called complete when a kink could hold a point firm away from the vertices."""

import pytest
from helpers import assert_rejected, forged

import robustcheck


def listed(payoff):
    return robustcheck.find(robustcheck.game({"x": payoff}, ["-1 <= x <= 2"]), robust_only=True)


@pytest.mark.parametrize(
    "payoff", ["-abs(x)", "x - 8*max(x - 1, 0)", "min(x, -2*x)", "x/2 - sqrt(x^2)", "-x*abs(x) - abs(x)"]
)
def test_a_peak_at_a_kink(payoff):
    result = listed(payoff)
    assert not result.complete
    assert "kink" in str(result)
    assert_rejected(forged(result, "witness.argument", "vertices") | {"complete": True}, "kink")


@pytest.mark.parametrize(
    "payoff", ["abs(x)", "9*x - max(x, 0)^2", "x^2 - abs(x - 5)", "-min(x, 0) + x^2", "x^2 - sqrt(1 + x^2)"]
)
def test_harmless_kinks(payoff):
    assert listed(payoff).complete


@pytest.mark.parametrize(
    ("payoff", "complete"),
    [("-sqrt(x + 1)", False), ("sqrt(x + 1)", True), ("-(x + 1)^(3/4)", True), ("-sqrt(x + y + 2)", True)],
)
def test_a_root_that_vanishes_on_a_disc(payoff, complete):
    game = robustcheck.game({("x", "y"): payoff}, ["x^2 + y^2 <= 1"])
    assert robustcheck.find(game, robust_only=True).complete == complete


def test_a_sweep_leaves_such_cells_undecided():
    game = robustcheck.game({"x": "a*x - 3*abs(x)"}, ["-1 <= x <= 2"], parameters={"a": 1})
    assert "not-robust" not in robustcheck.sweep(game, {"a": [0, 1, 2]}, workers=1).csv()
