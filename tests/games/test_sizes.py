"""Action sets that would take hours to bound are refused at once, with the limit."""

import pytest

import robustcheck
from robustcheck.models.games import constraints


def alone(n, *limits):
    player = {"variables": [f"x[k] for k in range({n})"], "constraints": list(limits), "payoff": "x[0]"}
    return {"players": {"p": player}, "point": {"x": 0}}


@pytest.mark.parametrize("shape", ["{} <= 1", "sqrt({}) <= 1 + x[0]/2"])
def test_a_dense_quadratic(shape, monkeypatch):
    monkeypatch.setattr(constraints, "MAX_DENSE", 5)
    with pytest.raises(robustcheck.InputError, match="dense quadratic of rank over 5"):
        robustcheck.load(alone(8, shape.format("sum(x)^2 + sum(x[k]^2 for k in range(8))")))
    for easy in ("sum(x)^2", "sum(x[k]^2 for k in range(8))"):  # of low rank, and sparse
        assert robustcheck.load(alone(8, shape.format(easy), "-1 <= x[k] <= 1 for k in range(8)"))


def test_bounds_from_a_long_constraint():
    quartic = "sum(x[k]^4 for k in range({})) <= 81"
    with pytest.raises(robustcheck.InputError, match="bound each variable"):
        robustcheck.load(alone(1500, quartic.format(1500)))
    assert set(robustcheck.load(alone(3, quartic.format(3))).players[0].actions.box.values()) == {(-4, 4)}
