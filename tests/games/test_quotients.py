"""Global best replies that only a `thorough` witness proves."""

import random
from fractions import Fraction

import pytest
from flint import fmpq
from helpers import assert_rejected, forged, stored

import robustcheck
from robustcheck.check.certificate import issue
from robustcheck.check.games.quotients import quotient_never_positive
from robustcheck.errors import InvalidCertificate
from robustcheck.formulas.expression import variable
from robustcheck.formulas.intervals import Interval


def contest(r, prizes=(10, 10)):
    payoffs = {x: f"{prize}*{x}^{r}/(x^{r} + y^{r}) - {x}" for x, prize in zip("xy", prizes, strict=True)}
    return robustcheck.game(payoffs, ["0 <= x <= 10", "0 <= y <= 10"])


def test_a_contest_in_which_staying_out_ties():
    result = robustcheck.certify(contest(2), "x=5,y=5")
    assert robustcheck.verify(stored(result)).nash == "global"
    assert_rejected(forged(result, "witness", {}), "nash")
    assert [entry.nash for entry in robustcheck.find(contest(2)).equilibria] == ["global"]


def test_a_contest_in_which_staying_out_pays():
    question = {"point": {"x": "15/2", "y": "15/2"}, "norm": "2"}
    assert issue("point", contest(3), question, {"thorough": True}).claims["nash"] == "local"
    with pytest.raises(InvalidCertificate, match="only be true"):
        issue("point", contest(3), question, {"thorough": 0})


@pytest.mark.parametrize(("r", "nash"), [("1.5", "global"), ("2.1", "local")])
def test_an_enclosed_equilibrium_beyond_a_dip(r, nash):
    """Past r = 2 the weaker player's payoff at the stationary point is negative."""
    result = robustcheck.find(contest(r, (10, 11)))
    (witness,) = result.witness["equilibria"]
    assert robustcheck.verify(stored(result)).equilibria[0].nash == nash
    asked = issue(
        "equilibria", contest(r, (10, 11)), {"norm": "2"}, {"equilibria": [witness | {"thorough": True}]}
    )
    assert asked.claims["equilibria"][0]["nash"] == nash
    assert "unproved" not in result.witness  # Solutions at the pole are not offered as candidates.


@pytest.mark.parametrize("seed", range(30))
def test_signs_against_a_grid(seed):
    draw, x = random.Random(seed), variable("x")
    a, b, c = (draw.randint(-3, 3) for _ in range(3))
    power = draw.choice([1, 2])

    def function(t):
        return (t - a) ** 2 / (t * t + 1) * (c or 1) - 1 / (t - b) ** power - 3

    grid = (Fraction(k, 97) for k in range(-194, 195))
    expected = all(function(t) <= 0 for t in grid if t != b)
    assert quotient_never_positive(function(x), Interval(fmpq(-2), fmpq(2))) == expected
