"""Equilibria that `find` knows only by an enclosure."""

import pytest
from helpers import assert_rejected, forged, run, stored

import robustcheck
from robustcheck import guarantee


def solo(variables, constraints, payoff):
    return robustcheck.load(
        {"players": {"a": {"variables": variables, "constraints": constraints, "payoff": payoff}}}
    )


@pytest.fixture(scope="module")
def interior():
    return guarantee(solo(["x"], ["0 <= x <= 1"], "sin(x) - x^2/2"))


def test_noise_rules_out_an_interior_one(interior):
    assert (interior.verdict, interior.basis) == ("refuted", "proposition-3")
    assert interior.equilibrium == "not-robust" and "known to within" in str(interior)
    assert robustcheck.verify(stored(interior)).claims == interior.claims == guarantee(interior).claims


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("enclosure", "0"),
        ("question.point.x", "1/2"),
        ("question.enclosure.radius", "1"),
        ("question.enclosure.radius", "0"),
        ("question.enclosure.multipliers", [[0, 0, "1"]]),
        ("question.learning.noise", "0"),
        ("question.learning.step_exponent", "3/4"),
        ("model.players.0.payoff", "sin(x) - x^2/3"),
        ("witness.region", {}),
    ],
)
def test_forgeries_are_rejected(interior, path, value):
    assert_rejected(forged(interior, path, value))


def test_a_curved_edge_is_not_taken_for_the_interior():
    """The centre lies strictly inside the disc, but the equilibrium is on its edge, where FTRL can converge."""
    result = guarantee(solo(["x", "y"], ["x^2 + y^2 <= 1"], "3*x + y - exp(x)"))
    assert result.verdict == "undecided" and result.question["enclosure"]["multipliers"]


@pytest.mark.parametrize(("options", "status"), [((), 1), (("--feedback", "exact"), 3)])
def test_command(options, status):
    assert run("guarantee", "kelly-auction", *options).exit_code == status
