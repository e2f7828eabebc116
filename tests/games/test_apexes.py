"""The closed forms at the tip of one cone, against the general route through cvxpy."""

import numpy as np
import pytest

import robustcheck
from robustcheck.check.games.conic import conic_margin
from robustcheck.formulas.reals import to_float
from robustcheck.search.games.apex import apex_witness
from robustcheck.search.games.conic import conic_witness


def tip(payoff, cone, names="xyz"):
    game = robustcheck.game({tuple(names): payoff}, [cone, *(f"-1 <= {name} <= 1" for name in names)])
    return next(game.views(game.read_point(dict.fromkeys(names, 0))))


def random_tip(seed):
    """A sheared cone around the last axis, with a gradient that falls steeply along that axis."""
    draw, names = np.random.default_rng(seed), "vwxyz"[-2 - seed % 4 :]
    lines = [f"({draw.integers(1, 4)}*{x} + ({draw.integers(-2, 3)}/4)*z)^2" for x in names[:-1]]
    payoff = " + ".join(f"({draw.integers(-2, 3)})*{x}" for x in names[:-1])
    return tip(f"({payoff} - 9*z)*10^({seed % 7 - 3})", f"sqrt({' + '.join(lines)}) <= z", names)


def margins(view, norm):
    for propose in (apex_witness, conic_witness):
        found = conic_margin(view, norm, propose(view, norm))
        assert found.verdict == "robust"
        yield to_float(found.lower), to_float(found.upper)


@pytest.mark.parametrize("norm", ["1", "2", "inf"])
@pytest.mark.parametrize("seed", range(8))
def test_random_cones(seed, norm):
    (lower, upper), general = margins(random_tip(seed), norm)
    assert lower == pytest.approx(upper, rel=1e-9)
    assert general == pytest.approx((lower, upper), rel=1e-6)


@pytest.mark.parametrize(
    ("payoff", "cone"),
    [
        ("-z", "sqrt(x^2 + y^2) <= z"),
        ("x/10 - z", "sqrt(4*x^2 + y^2) <= z"),
        ("x - sqrt(3)*z", "sqrt(x^2 + y^2) <= z"),
    ],
)
def test_ties_between_moves_and_an_irrational_gradient(payoff, cone):
    (lower, upper), general = margins(tip(payoff, cone), "2")
    assert lower == pytest.approx(upper, rel=1e-9)
    assert general == pytest.approx((lower, upper), rel=1e-6)


@pytest.mark.parametrize("payoff", ["x - z", "2*x - z", "z", "0*x"])
def test_no_proposal_without_a_positive_margin(payoff):
    assert apex_witness(tip(payoff, "sqrt(x^2 + y^2) <= z"), "2") is None
