"""Setups that are short to write and could ask for much work."""

from fractions import Fraction

import pytest
from helpers import capped

import robustcheck
from robustcheck import InvalidCertificate, Undecided
from robustcheck.check import jobs
from robustcheck.check.certificate import issue
from robustcheck.models.learning import sampling


def cube(size, payoff="-sum(x)", sides=()):
    each = f"for k in range({size})"
    player = {
        "variables": [f"x[k] {each}"],
        "constraints": [f"0 <= x[k] <= 1 {each}", *sides],
        "payoff": payoff,
    }
    return {"players": {"p": player}, "point": {"x": 0}}


@pytest.mark.parametrize("setup", [{"feedback": "payoff"}, {"algorithm": "mirror-descent"}])
def test_a_large_box_costs_in_proportion(setup):
    assert capped("guarantee", cube(4000), **setup).startswith("CONVERGES")


@pytest.mark.parametrize("step", ["sin({} + 1)", "1/({} + 7^300)"])
def test_an_expansion_at_zero_is_counted(monkeypatch, step):
    monkeypatch.setattr(jobs, "MAX_STEPS", 20_000)
    chain = {"d0": "x[0]"} | {f"d{k + 1}": step.format(f"d{k}") for k in range(40)}
    result = robustcheck.guarantee(cube(1, "-d40*x[0]^2") | {"definitions": chain})
    assert result.verdict == "undecided" and "too much work" in str(result)
    assert robustcheck.verify(result.to_dict()).claims == result.claims


def test_a_dense_basis_is_counted(monkeypatch):
    model = cube(8, "-sum((k + 1)*x[k] for k in range(8))", ["sum((2*k - 7)*x[k] for k in range(8)) == 0"])
    assert robustcheck.guarantee(model, feedback="payoff").verdict == "converges"
    monkeypatch.setattr(jobs, "MAX_STEPS", 100)
    assert "too much work" in str(robustcheck.guarantee(model, feedback="payoff", step_size=1e-9))
    monkeypatch.setattr(sampling, "MAX_WORK", 20)
    with pytest.raises(Undecided, match="basis"):
        robustcheck.guarantee(model, feedback="payoff")


def test_a_kernel_too_steep_for_any_start_to_be_written():
    result = robustcheck.guarantee(cube(1), regularizer="x^(-99999)")
    assert result.verdict == "undecided" and "10^±250" in str(result)


def simplex(size, best):
    losses = f"sum((1 + k)*x[k] - x[k]^2/2 for k in range({size}) if k != {best})"
    player = {"variables": [f"x[k] for k in range({size})"], "cost": losses}
    player["constraints"] = [f"x[k] >= 0 for k in range({size})", "sum(x) == 1"]
    return {"players": {"p": player}, "point": {"x": 0, f"x[{best}]": 1}}


def test_payoff_feedback_on_a_large_simplex_costs_in_proportion():
    assert capped("guarantee", simplex(400, 7), feedback="payoff").startswith("CONVERGES")


@pytest.mark.parametrize("best", [0, 2, 4])
def test_running_sums_enclose_the_drifts_that_the_basis_does(best):
    result = robustcheck.guarantee(simplex(5, best), feedback="payoff")
    plain = {key: x for key, x in result.witness.items() if key != "running"}
    by_basis = issue("learning", result.model, result.question, plain)
    assert plain != result.witness
    for ray, other in zip(result.rays, by_basis.claims["rays"], strict=True):
        assert float(Fraction(ray["drift"])) == pytest.approx(float(Fraction(other["drift"])), rel=1e-9)
    with pytest.raises(InvalidCertificate, match="running"):
        issue("learning", result.model, result.question, plain | {"running": False})
