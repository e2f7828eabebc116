"""Action sets that move with the parameters: no claim covers a value at which `certify` refuses the game."""

from itertools import product

import pytest
from parametric.games import POSITIVE, holds, one_player

import robustcheck
from robustcheck import InputError, InvalidCertificate
from robustcheck.check.certificate import issue
from robustcheck.errors import Undecided

ORIGIN, CORNER, SQUARE = {"x": 0, "y": 0}, ["x >= 0", "y >= 0"], ["0 <= x <= 2", "0 <= y <= 2"]


def at_origin(sides):
    return one_player("-c*x - y", sides, ORIGIN, t=1, c=1)


@pytest.mark.parametrize(
    ("sides", "assumptions"),
    [
        ([*CORNER, "t*x + y <= 1"], ["t > 0"]),
        ([*CORNER, "x <= 1 + (1 - t)*y", "y <= 1"], []),
        ([*SQUARE, "t*x + y <= 1"], []),
        ([*SQUARE, "x^2 + t*y^2 <= 1"], ["t >= 0"]),
        ([*CORNER, "x^2 + t*y^2 <= 1"], ["t > 0"]),
        ([*CORNER, "x^2 + t*x*y + y^2 <= 1"], ["t^2 <= 4"]),
        ([*CORNER, "(x - t)^2 + y^2 <= 99"], []),
        ([*CORNER, "sqrt(x^2 + t*y^2 + 1) <= 2"], ["t > 0"]),
        ([*CORNER, "t*sqrt(x^2 + y^2 + 1) <= 9"], ["t > 0"]),
        ([*CORNER, "y <= 2", "x <= 9 + t*log(1 + y)"], ["t >= 0"]),
        ([*CORNER, "exp(x) + exp(y) <= 9 + t"], []),
    ],
)
def test_the_provisos_keep_the_set_convex_and_bounded(sides, assumptions):
    model = at_origin(sides)
    result = robustcheck.region(model, {"t": (-3, 3)})
    assert bool(result.assumptions) == bool(assumptions)
    assert result.verdict == ("undecided" if assumptions else "robust")
    for t in range(-3, 4):
        if holds(result.assumptions, {"t": t}):
            assert holds(assumptions, {"t": t})
            assert robustcheck.certify(model, parameters={"t": t}).verdict == "robust"
    if assumptions:
        for forgery in ({"assumptions": []}, {"least": {"floor": 1, "at": {"t": 1}}}):
            with pytest.raises(InvalidCertificate):
                issue("parametric", result.model, result.question, result.witness | forgery)


def test_two_turning_sides_may_open_the_set():
    model = one_player("-x - y", [*CORNER, "x <= 1 + s*y", "y <= 1 + t*x"], ORIGIN, s=-1, t=-1)
    result = robustcheck.region(model, {"s": (-2, 2), "t": (-2, 2)})
    covered = [
        {"s": s, "t": t}
        for s, t in product(range(-2, 3), repeat=2)
        if holds(result.assumptions, {"s": s, "t": t})
    ]
    assert covered and all(robustcheck.certify(model, parameters=at).verdict == "robust" for at in covered)
    with pytest.raises(InputError, match="unbounded"):
        robustcheck.certify(model, parameters={"s": 1, "t": 1})


def test_a_breaking_point_stops_where_the_set_opens():
    down = robustcheck.breaks(at_origin([*CORNER, "t*x + y <= 1"])).claims["breaking_points"]["t"]["down"]
    assert (down["until"], down["cause"]) == ("0", "domain")


def test_a_curve_that_is_concave_only_within_a_moving_bound():
    model = at_origin(["0 <= x <= t", "0 <= y <= 2", "y <= 1 + sin(x)"])
    with pytest.raises(Undecided, match="convex"):
        robustcheck.region(model, {"t": (1, 9)})
    assert list(robustcheck.breaks(model).claims["breaking_points"]) == ["c"]


def test_a_set_that_is_bounded_only_because_it_is_empty():
    model = one_player("-x - y", ["x >= 0", "0 <= y <= 1", "exp(-x) <= t"], ORIGIN, t=-1)
    with pytest.raises((Undecided, InputError)):
        robustcheck.region(model, {"t": (2, 3)})


def test_the_models_values_may_lie_on_the_other_side_of_a_root():
    sides = ["x >= 0", "-9 <= y <= K", "exp(-x) + sqrt(y^2) <= t"]
    model = one_player("y - x", sides, {"x": 0, "y": "K"}, t=-1, K=-5)
    with pytest.raises(Undecided, match="bounded"):
        robustcheck.region(model, {"t": (5, 6), "K": (1, 2)})


def test_a_coupling_that_cancels_is_still_a_coupling():
    model = one_player("x", ["0 <= x", "x + t*y <= 1 + t*y"], t=0)
    model["players"]["other"] = {"variables": ["y"], "constraints": ["0 <= y <= 1"], "payoff": "y"}
    with pytest.raises(InputError, match="another player"):
        robustcheck.region(model, {"t": (0, 1)}, "y=1")


@pytest.mark.parametrize(
    ("sides", "region"),
    [
        (["abs(x) <= K", "0 <= y <= 1"], ["t > 0"]),
        (["abs(x) + abs(y) <= K"], ["t > 1"]),
        (["max(x, y) <= K", "min(x, y) >= 0"], ["t > 0"]),
        (["sqrt(x^2 + y^2) <= K", "y >= 0"], ["t > 0"]),
    ],
)
def test_balls_of_any_radius(sides, region):
    model = one_player("t*x - y", sides, {"x": "K", "y": 0}, t=2, K=1)
    result = robustcheck.region(model, {"t": (-9, 9), "K": POSITIVE})
    assert (result.assumptions, result.region) == ([], region)


def test_an_ellipse_with_any_axes():
    model = one_player("x - y", [*CORNER, "x^2/A^2 + y^2/B^2 <= 1"], {"x": "A", "y": 0}, A=1, B=2)
    result = robustcheck.region(model, {"A": POSITIVE, "B": POSITIVE})
    assert (result.formula, result.margin.exact) == ("1", "1")


def test_a_bound_that_follows_from_a_turning_budget():
    sides = ["0 <= x <= w/p", "y >= 0", "p*x + y <= w"]
    model = one_player("u*x + y", sides, {"x": 3, "y": 0}, u=5, p=2, w=6)
    result = robustcheck.region(model, dict.fromkeys("upw", POSITIVE))
    assert (result.assumptions, result.region) == ([], ["u > p"])
    assert robustcheck.breaks(model).breaking_points["p"]["up"]["until"] == "5"


def test_a_turning_side_is_left_out_only_while_it_follows_from_the_others():
    model = one_player("-x - c*y", [*SQUARE, "x + t*y >= 0"], ORIGIN, t=1, c=-1)
    result = robustcheck.region(model, {"t": (-2, 2)})
    assert (result.assumptions, result.region) == (["t >= 0"], None)
    assert robustcheck.certify(model, parameters={"t": -2}).verdict == "robust"


def test_a_turning_apex_with_four_faces_is_undecided():
    sides = ["t*x <= z", "-x <= z", "-z <= y <= z", "z <= 1", "-9 <= x <= 9"]
    with pytest.raises(Undecided, match="not independent"):
        robustcheck.region(one_player("-z", sides, {"x": 0, "y": 0, "z": 0}, t=1), {"t": (1, 2)})
