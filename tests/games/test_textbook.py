"""Games from textbooks get their global status, and games that only look like them do not."""

import numpy as np
import pytest

import robustcheck
from robustcheck import InputError

BUDGET = ["x >= 0", "y >= 0", "x + y <= 2"]
SQUARE = ["0 <= x <= 2", "0 <= y <= 2"]


@pytest.mark.parametrize(
    ("payoff", "constraints", "is_global"),
    [
        ("x*y", BUDGET, True),
        ("sqrt(x*y)", BUDGET, True),
        ("(sqrt(x) + sqrt(y))^2", BUDGET, True),
        ("(x^-2 + y^-2)^(-1/2)", BUDGET, True),
        ("log(x) + log(y) + log(3 - x - y)", SQUARE, True),
        ("x*sqrt(3/2 - x) - (y - 1)^2", SQUARE, True),
        ("-log(exp(x) + exp(y)) + (x + y)/2", SQUARE, True),
        ("x/(x + 1) + y/(y + 1)", BUDGET, True),
        ("-x - y", [*SQUARE, "sqrt(x*y) >= 1"], True),
        ("x + y", ["(x^4 + y^4)^(1/4) <= 2^(1/4)"], True),
        ("-max(log(x), 0)^2 - (y - 1)^2", ["1/2 <= x <= 2", "0 <= y <= 2"], True),
        ("-x*y + 2*x + 2*y", BUDGET, False),
        ("(x^2 + y^2)^(1/2)", BUDGET, False),
        ("(sqrt(x) + sqrt(y))^4 - 16*x - 16*y", SQUARE, False),
        ("(x*y)^(3/4) - 3*(x + y)/4", SQUARE, False),
        ("log(exp(x) + exp(y))", BUDGET, False),
        ("log(x) + log(y) + log(3 - x - y) + 5*(x - 1)^4", SQUARE, False),
    ],
)
def test_global_status(payoff, constraints, is_global):
    result = robustcheck.certify(robustcheck.game({("x", "y"): payoff}, constraints), "x=1,y=1")
    assert result.verdict == "not-robust"
    assert (result.nash == "global") == is_global


def test_a_point_outside_the_simplex_does_not_survive_in_a_finite_game():
    own = ("x[0][0]", "x[0][1]")
    game = robustcheck.game({own: own[0]}, bounds=dict.fromkeys(own, (0, 5)), point={"x": [[5, 0]]})
    with pytest.raises(InputError, match="outside the simplex"):
        robustcheck.compare(game, [np.array([1, 0])])


def test_a_distance_leaves_out_profiles_where_a_payoff_is_undefined():
    games = [robustcheck.game({"x": f"log(1 + x) + {k}*x^2"}, ["-5 <= x <= 1"]) for k in (0, 1)]
    assert robustcheck.compare(*games, "x=1").claims["distance"]["lower"] == "2"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: robustcheck.game({"x": "x"}, bounds={"x": 1}), "bounds of x: expected a pair"),
        (lambda: robustcheck.game(costs=[1]), "as dicts"),
        (lambda: robustcheck.game(3), "one payoff array per player"),
        (lambda: robustcheck.load("cournot", [1]), "parameters: expected a table"),
    ],
)
def test_arguments_of_the_wrong_shape(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_a_very_long_integer_can_be_stored():
    game = robustcheck.game({"x": "-a*x"}, ["0 <= x <= 1"], parameters={"a": 10**5000})
    assert "1" + "0" * 5000 in robustcheck.certify(game, "x=0").to_json()
