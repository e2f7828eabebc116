"""Perturbed games, and the distance between two games."""

import math
from fractions import Fraction

import numpy as np
import pytest
from helpers import run, stored

import robustcheck

BIMATRIX = [np.array([[3, 0], [1, 1]]), np.array([[2, 0], [0, 1]])]
WEDGE = robustcheck.game({("x", "y"): "-2*x - y/2"}, ["0 <= y <= x <= 1"], point={"x": 0, "y": 0})


@pytest.mark.parametrize("norm", [1, 2, "inf"])
@pytest.mark.parametrize(
    "game", ["cournot", WEDGE, robustcheck.game(BIMATRIX, point=[0, 0])], ids=["box", "wedge", "finite"]
)
def test_the_margin_is_the_robustness_radius(game, norm):
    result = robustcheck.certify(game, norm=norm)
    for factor, verdict in ((Fraction(999, 1000), "survives"), (Fraction(1001, 1000), "destroyed")):
        size = factor * result.margin.lower
        compared = robustcheck.compare(game, robustcheck.perturb(result, size), norm=norm)
        assert (compared.verdict, compared.within_margin) == (verdict, verdict == "survives")
        assert float(Fraction(compared.distance["upper"])) == pytest.approx(float(size))
        assert robustcheck.verify(stored(compared)).claims == compared.claims


def test_any_tilt_ends_a_fragile_equilibrium():
    disc = robustcheck.game({("x", "y"): "x"}, ["x^2 + y^2 <= 1"], point={"x": 1, "y": 0})
    assert robustcheck.certify(robustcheck.perturb(disc, "10^-60")).verdict == "not-equilibrium"


def test_the_command_writes_a_model_that_opens(tmp_path):
    path = tmp_path / "tilted.toml"
    assert run("perturb", "cournot", "--size", "1e-9", "--metric", "payoff", "-o", path).exit_code == 0
    assert "NOT AN EQUILIBRIUM" in run("certify", path).stdout
    assert run("compare", "cournot", path).exit_code == 1
    assert run("compare", "cournot", "--change", "c[2]=4").exit_code == 0


@pytest.mark.parametrize(
    ("change", "constraints", "expected"),
    [
        ("x^2/2 + y^2/2", ["x >= 0", "y >= 0", "x + y <= 1"], 1),
        ("sin(3*x)", ["0 <= x <= 1", "0 <= y <= 1"], 3),
        ("x^2/2 - x^3/3", ["0 <= x <= 1", "0 <= y <= 1"], 0.25),
        ("x^2/2 + y", ["x^2 + y^2 <= 1"], math.sqrt(2)),
    ],
)
def test_distances_known_by_hand(change, constraints, expected):
    first, second = (
        robustcheck.game({("x", "y"): f"log(2 + x) + {extra}"}, constraints) for extra in (0, change)
    )
    distance = robustcheck.compare(first, second, "x=0,y=0").distance
    assert (
        Fraction(distance["lower"])
        <= expected + 1e-12
        < Fraction(distance["upper"]) + 2e-12
        < expected * 1.01
    )


def test_the_distance_of_finite_games_matches_that_of_their_formulas():
    rng = np.random.default_rng(0)
    for norm in (1, 2, "inf"):
        first, second = (robustcheck.game(list(rng.integers(0, 5, (2, 2, 3)))) for _ in range(2))
        exact = robustcheck.compare(first, second, [0, 0], norm=norm).distance
        loose = robustcheck.compare(first, second.as_formulas(), [0, 0], norm=norm).distance
        assert (
            Fraction(loose["lower"])
            <= Fraction(exact["upper"])
            <= Fraction(loose["upper"]) + Fraction(1, 10**9)
        )


def test_other_action_sets_have_no_distance():
    result = robustcheck.compare("cournot", robustcheck.load("cournot", {"K": 5}))
    assert (result.verdict, result.distance, result.within_margin) == ("destroyed", None, False)
