"""The search for a better action, and the work that long payoffs and large sets cost at a point."""

import pytest
from helpers import assert_rejected, capped, stored

import robustcheck
from robustcheck.models.games.arrays import from_arrays
from robustcheck.reporting.terminal.point import margin_text


def scalar(payoff):
    return {"players": {"p": {"variables": "x", "constraints": "0 <= x <= 1", "payoff": payoff}}}


@pytest.mark.parametrize(
    ("payoff", "best"),
    [
        ("x*(1 - x)", "1/2"),
        ("1 + 1e-200*x", "1"),
        ("sqrt(1 - x)*(-1) + abs(x - 2) + max(x, 3*x - 1) + x", "1"),
        ("min(x, 1/2) + atan(x)*0 - tanh(x)^2/1000", "1/2"),
        ("x + 0*log(1/2 - x)", "39/80"),
        ("x - 1e20*x^2", "1/200000000000000000000"),
    ],
)
def test_the_best_trial_is_confirmed(payoff, best):
    assert robustcheck.certify(scalar(payoff), "x=0")["deviation"]["action"] == {"x": best}


@pytest.mark.parametrize(
    ("payoff", "verdict"),
    [
        ("x*sum(sqrt(j) for j in range(5000))", "gains"),
        ("x*(sum(1/(2 + sin(j)) for j in range(1, 12))*(1 - sin(7)^2 - cos(7)^2))", "UNDECIDED"),
    ],
)
def test_dear_payoffs_are_not_evaluated_exactly_at_every_trial(payoff, verdict):
    assert verdict in capped("certify", scalar(payoff), "x=0")


@pytest.mark.parametrize("limits", ["x[k] <= 1 for k in range(n)", "sum(x) <= 1"])
def test_many_vanishing_roots(limits):
    player = {
        "variables": "x[k] for k in range(n)",
        "constraints": ["x[k] >= 0 for k in range(n)", limits],
        "payoff": "-sum(x[k] + x[k]^(4/3) for k in range(n))",
    }
    model = {"parameters": {"n": 400}, "players": {"p": player}}
    assert "ROBUST, with margin 1" in capped("certify", model, "x=0")


@pytest.mark.parametrize("limits", [["x >= 0", "y >= 0", "x + y == 1"], ["0 <= x <= 1", "0 <= y <= 1"]])
def test_an_affine_base_is_bounded_over_the_whole_set(limits):
    game = robustcheck.game({("x", "y"): "(1 - x - y)^(3/2) + x"}, limits)
    if len(limits) == 3:
        assert robustcheck.certify(game, "x=1,y=0").verdict == "robust"
    else:
        with pytest.raises(robustcheck.InputError, match="undefined next to the point"):
            robustcheck.certify(game, "x=1,y=0")


def test_a_witness_has_one_spelling():
    certificate = stored(robustcheck.certify(scalar("x"), "x=0"))
    certificate["witness"]["Deviation"] = certificate["witness"].pop("deviation")
    assert_rejected(certificate, "lower case")


def test_the_other_game_is_described_in_its_own_names():
    payoffs = [[[2, 0], [0, 1]]] * 2
    first, second = (
        from_arrays(payoffs, names, [labels] * 2) for names, labels in (("AB", "ud"), ("CD", "lr"))
    )
    assert "Player C binds, by shifting weight from l to r" in str(robustcheck.compare(first, second, [0, 0]))


def test_printed_bounds_are_rounded_outwards():
    assert margin_text({"lower": "2/3", "upper": "4/3", "exact": None}) == "between 0.666666 and 1.33334"
