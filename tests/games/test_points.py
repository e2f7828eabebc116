"""Verdicts, margins and Nash status on games whose answers are known by hand."""

import math

import pytest
from helpers import stored

import robustcheck
from robustcheck import InputError

UNIT = ["0 <= x <= 1"]
CONE = ["sqrt(x^2 + y^2) <= z", "z <= 1"]
ORIGIN = {"x": 0, "y": 0, "z": 0}


def solo(payoff, constraints, norm=2, **point):
    result = robustcheck.certify(robustcheck.game({tuple(point): payoff}, constraints), point, norm=norm)
    assert robustcheck.verify(stored(result)).claims == result.claims
    return result


@pytest.mark.parametrize(
    ("payoff", "constraints", "point", "margins"),
    [
        ("-3*x - x^2", UNIT, {"x": 0}, (3, 3, 3)),
        ("-x/10^40", UNIT, {"x": 0}, (1e-40,) * 3),
        ("x^2", ["0 <= x <= sqrt(2)"], {"x": "sqrt(2)"}, (math.sqrt(8),) * 3),
        ("4*x + y", ["x >= 0", "y >= 0", "x + y == 2"], {"x": 2, "y": 0}, (1.5, 3 / math.sqrt(2), 3)),
        ("4*x + y", ["x >= 0", "y >= 0", "1 <= x + y <= 1"], {"x": 1, "y": 0}, (1.5, 3 / math.sqrt(2), 3)),
        ("x", ["abs(x) + abs(y) <= 1"], {"x": 1, "y": 0}, (0.5, 1 / math.sqrt(2), 1)),
        (
            "-y",
            ["sqrt(3)*x <= y", "-y <= sqrt(3)*x", "y <= 1"],
            {"x": 0, "y": 0},
            (0.6339745962155614, 0.75**0.5, 1),
        ),
        ("-x + 7*y", [*UNIT, "y^2 <= 0"], {"x": 0, "y": 0}, (1, 1, 1)),
        ("x", ["x^2 + y^2 <= 2", "x <= y"], {"x": 1, "y": 1}, (0.5, 1 / math.sqrt(2), 1)),
        ("2*x - y", ["x*y >= 1", "0 <= x <= 2", "0 <= y <= 2"], {"x": 2, "y": "1/2"}, (1, 1, 1)),
        ("-x - 2*y", ["y >= exp(x)", "y <= 3", "x >= 0"], {"x": 0, "y": 1}, (1.5, 2, 2)),
        ("-z", CONE, ORIGIN, (1 / (1 + math.sqrt(2)), 1 / math.sqrt(2), 1)),
        ("x - 3*z", ["x^2 + y^2 <= z^2", "0 <= z <= 1"], ORIGIN, (None, math.sqrt(2), 2)),
        (
            "-z/10^20",
            ["sqrt(x^2 + y^2) <= sqrt(3)*z", "z <= 1"],
            ORIGIN,
            (None, 0.5e-20, 1e-20 / math.sqrt(3)),
        ),
        ("x - 2*z", [*CONE, "x <= 0"], ORIGIN, (None, math.sqrt(2), 2)),
        ("-z", [*CONE, "x == y"], ORIGIN, (1 / (1 + math.sqrt(2)), 1 / math.sqrt(2), 1)),
        ("-x + max(x, 0)^2", UNIT, {"x": 0}, (1, 1, 1)),
        ("-x + x*sqrt(x)/2", UNIT, {"x": 0}, (1, 1, 1)),
        ("x - 3*abs(x)", UNIT, {"x": 0}, (2, 2, 2)),
    ],
)
def test_margins(payoff, constraints, point, margins):
    for norm, expected in zip((1, 2, "inf"), margins, strict=True):
        result = solo(payoff, constraints, norm, **point)
        assert result.verdict == "robust"
        lower, upper = float(result.margin.lower), float(result.margin.upper)
        assert upper - lower <= 1e-6 * upper
        assert expected is None or lower * (1 - 1e-12) <= expected <= upper * (1 + 1e-12)


@pytest.mark.parametrize(
    ("payoff", "constraints", "point", "verdict", "nash"),
    [
        ("(0.3 - 0.1 - 0.2)*x - x^2", UNIT, {"x": 0}, "not-robust", "global"),
        ("(log(6) - log(2) - log(3))*x - x^2", UNIT, {"x": 0}, "not-robust", "global"),
        ("2*x - x^3/3", ["0 <= x <= 2"], {"x": "sqrt(2)"}, "not-robust", "global"),
        ("2*x - exp(x)", UNIT, {"x": "log(2)"}, "not-robust", "global"),
        ("log(x) - 2*x", UNIT, {"x": 0.5}, "not-robust", "global"),
        ("-x^(4/3)", UNIT, {"x": 0}, "not-robust", "global"),
        ("x^(4/3)", UNIT, {"x": 0}, "not-robust", "no"),
        ("x^3", ["-1 <= x <= 1"], {"x": 0}, "not-robust", "no"),
        ("x*y", ["-1 <= x <= 1", "-1 <= y <= 1"], {"x": 0, "y": 0}, "not-robust", "no"),
        ("x^5 - x^4", ["-1 <= x <= 2"], {"x": 0}, "not-robust", "local"),
        ("x*max(0, 4 - x) - 2*x", ["0 <= x <= 9"], {"x": 1}, "not-robust", "global"),
        ("cos(x) - x^2/100", ["-9 <= x <= 9"], {"x": 0}, "not-robust", "global"),
        ("-(x^2 - 1)^2", ["-2 <= x <= 2"], {"x": 1}, "not-robust", "global"),
        ("x^2 - x", UNIT, {"x": 0}, "robust", "global"),
        ("3*x^2 - x", UNIT, {"x": 0}, "robust", "local"),
        ("x + y", ["x^2 + y^2 <= 1"], {"x": "1/sqrt(2)", "y": "sqrt(2)/2"}, "not-robust", "global"),
        ("x + y", ["x^4 + y^4 <= 2"], {"x": 1, "y": 1}, "not-robust", "global"),
        ("x + y", ["x^2 + x*y + y^2 <= 1"], {"x": 1, "y": 0}, "not-equilibrium", "no"),
        ("-x + 2*abs(x)", UNIT, {"x": 0}, "not-equilibrium", "no"),
        ("x - z", CONE, ORIGIN, "not-robust", "global"),
        ("3*x + 4*y - 5*z", CONE, ORIGIN, "not-robust", "global"),
        ("x + y - sqrt(2)*z", CONE, ORIGIN, "not-robust", "global"),
        ("0", CONE, ORIGIN, "not-robust", "global"),
        ("x - 2*z", [*CONE, "-1 <= w <= 1"], ORIGIN | {"w": 0}, "not-robust", "global"),
        ("x - z/2", CONE, ORIGIN, "not-equilibrium", "no"),
        ("x + y - 1.41421*z", CONE, ORIGIN, "not-equilibrium", "no"),
        ("x + y - (sqrt(2) - 10^-30)*z", CONE, ORIGIN, "not-equilibrium", "no"),
        ("y", ["(x - 1)^2 + y^2 <= 1", "(x + 1)^2 + y^2 <= 1"], {"x": 0, "y": 0}, "undecided", "undecided"),
    ],
)
def test_verdict_and_nash_status(payoff, constraints, point, verdict, nash):
    result = solo(payoff, constraints, **point)
    assert (result.verdict, result.nash) == (verdict, nash)
    assert verdict.split("-")[-1].upper() in str(result)


def test_closed_forms_and_the_binding_move():
    result = solo("4*x + y", ["x >= 0", "y >= 0", "x + y == 1"], x=1, y=0)
    assert result.margin.exact == "3*sqrt(2)/2"
    assert result.binding == {"player": "p1", "direction": {"x": "-1", "y": "1"}, "slope": "-3"}


def test_a_one_norm_ball_in_many_variables():
    names = [f"x{k}" for k in range(9)]
    ball = " + ".join(f"abs({name})" for name in names) + " <= 1"
    assert solo("3*x0 + x1", [ball], "inf", **dict.fromkeys(names, 0) | {"x0": 1}).margin.exact == "2"


def test_a_single_action_has_an_infinite_margin():
    assert solo("x", ["x == 1"], x=1).margin.lower == math.inf


def test_a_local_equilibrium_comes_with_a_better_action():
    assert solo("3*x^2 - x", UNIT, x=0).deviation == {"player": "p1", "action": {"x": "1"}, "gain": "2"}


@pytest.mark.parametrize(("tilt", "verdict"), [(1, "robust"), (13, "not-robust"), (14, "not-equilibrium")])
def test_a_vertex_with_too_many_rays(tilt, verdict):
    """The cone over a 13-cube has 8,192 rays."""
    names = [f"x{k}" for k in range(13)]
    constraints = [*(f"-z <= {name} <= z" for name in names), "z <= 1"]
    result = solo(f"{tilt}*({' + '.join(names)})/13 - 13*z", constraints, **dict.fromkeys([*names, "z"], 0))
    assert result.verdict == verdict
    if verdict == "robust":
        assert result.margin.lower <= 12 / math.sqrt(14) + 1e-12 < result.margin.upper + 2e-12


@pytest.mark.parametrize(
    ("payoff", "constraints", "point", "message"),
    [
        ("-x*x/x", UNIT, {"x": 0}, "undefined at the point"),
        ("log(x)", UNIT, {"x": 0}, "undefined at the point"),
        ("sqrt(x)", UNIT, {"x": 0}, "differentiable"),
        ("-abs(x)", ["-1 <= x <= 1"], {"x": 0}, "kink"),
        ("max(x, 0) - max(2*x, 0)/3", ["-1 <= x <= 1"], {"x": 0}, "kink"),
        ("-x^(4/3)", ["-1 <= x <= 1"], {"x": 0}, "undefined next to the point"),
        ("x", ["1 <= x <= 0"], {"x": 0}, "empty"),
        ("x", [*UNIT, "0 <= y <= 1", "x + y >= 3"], {"x": 0, "y": 0}, "empty"),
        ("x", ["x^2 + y^2 <= -1"], {"x": 0, "y": 0}, "empty"),
        ("x", ["x^2 + y^2 <= 1", "x + y >= 1.5"], {"x": 0, "y": 0}, "empty"),
        ("x", ["x >= 0"], {"x": 0}, "unbounded: x has no upper bound"),
        ("x", ["-1 <= x - y <= 1"], {"x": 0, "y": 0}, "unbounded"),
        ("x", ["y >= x^2"], {"x": 0, "y": 0}, "unbounded"),
        ("x", ["x^2 >= 1", "-2 <= x <= 2"], {"x": 2}, "not convex"),
        ("x", ["x^2 + y^2 <= z^2", "-1 <= z <= 1"], ORIGIN, "not convex"),
        ("x", ["abs(x) >= 1", "-2 <= x <= 2"], {"x": 2}, "not convex"),
        ("x", ["x^2 + y^2 == 1"], {"x": 1, "y": 0}, "not convex"),
        ("x", ["0 < x < 1"], {"x": 0.5}, "closed"),
        ("x", UNIT, {"x": "1 + 10^-50"}, "outside"),
        ("x", ["x^2 + y^2 <= 1"], {"x": 0.7072, "y": 0.7072}, "outside"),
    ],
)
def test_refusals(payoff, constraints, point, message):
    with pytest.raises(InputError, match=message):
        solo(payoff, constraints, **point)
