"""What the printed text offers and promises, and the limits that `find` takes."""

import re
from fractions import Fraction

import pytest

import robustcheck

BOX = ["0 <= x <= 10", "0 <= y <= 10"]
DUOPOLY = robustcheck.game({"x": "x*(9 - x - y)", "y": "y*(8 - x - y)"}, BOX)
OFFER = "`robustcheck learner`"


def test_the_learner_is_offered_where_it_converges():
    assert repr(robustcheck.find(DUOPOLY)).count(OFFER) == 1
    assert OFFER in repr(robustcheck.certify(DUOPOLY, "x=10/3,y=7/3"))
    assert OFFER in repr(robustcheck.certify(DUOPOLY, "x=3.3333,y=2.3333"))
    assert OFFER not in repr(robustcheck.certify(DUOPOLY, "x=9,y=9"))
    assert robustcheck.learner(DUOPOLY).verdict == "converges"


@pytest.mark.parametrize(
    ("payoffs", "at"),
    [
        ({"x": "x*(y - 1)", "y": "y*(1 - x)"}, "x=1,y=1"),  # monotone, but not strongly
        ({"x": "log(x) - x", "y": "-y^2"}, "x=1,y=0"),  # not Lipschitz
        ({"x": "-x - x^2", "y": "-y - y^2"}, "x=0,y=0"),  # robust
    ],
)
def test_the_learner_is_not_offered(payoffs, at):
    game = robustcheck.game(payoffs, BOX)
    assert OFFER not in repr(robustcheck.find(game)) + repr(robustcheck.certify(game, at))


def test_a_printed_radius_is_rounded_up():
    result = robustcheck.find(robustcheck.game({"x": "2*x - exp(x)"}, BOX[:1]))
    shown = re.search(r"within (\S+) of", repr(result))[1]
    assert Fraction(shown) >= Fraction(result.equilibria[0].radius)


def test_budgets():
    assert robustcheck.find(DUOPOLY, budget=10**400).complete
    with pytest.raises(robustcheck.InputError, match="budget"):
        robustcheck.find(DUOPOLY, budget=float("nan"))
