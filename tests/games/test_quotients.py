"""Global best replies that only a `thorough` witness proves."""

import itertools
import random
from fractions import Fraction

import pytest
import sympy
from flint import fmpq, fmpq_poly
from helpers import assert_rejected, capped, forged, stored

import robustcheck
from robustcheck.check.certificate import issue
from robustcheck.check.games.quotients import quotient_never_positive
from robustcheck.errors import InvalidCertificate
from robustcheck.formulas.expression import variable
from robustcheck.formulas.intervals import Interval
from robustcheck.formulas.polynomial import never_positive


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


@pytest.mark.parametrize("seed", range(20))
def test_polynomial_signs_against_sympy(seed):
    draw, t = random.Random(seed), sympy.Symbol("t")
    factors = [draw.randint(1, 2) * t**2 + draw.randint(-3, 3) * t + draw.randint(-1, 4) for _ in range(2)]
    whole = sympy.Poly(-(factors[0] ** draw.randint(1, 2)) * factors[1] * (t + 1) ** draw.randint(0, 1), t)
    cuts = sorted({-1, 1, *(root for root in whole.real_roots() if -1 < root < 1)}, key=float)
    expected = all(whole.eval(float(a + b) / 2) < 0 for a, b in itertools.pairwise(cuts))
    assert never_positive(fmpq_poly(list(map(int, whole.all_coeffs()[::-1]))), fmpq(-1), fmpq(1)) == expected


def test_roots_that_nearly_coincide_cost_no_time():
    player = {"variables": ["x"], "constraints": ["0 <= x <= 1"], "payoff": "x*(x^39 - 2*(10^600*x - 1)^2)"}
    assert "local" in capped("certify", {"players": {"p": player}}, "x=0")
