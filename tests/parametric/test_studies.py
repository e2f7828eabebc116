"""The regions that the Cournot case studies derive on paper, and their pictures."""

import pytest
from matplotlib.figure import Figure

import robustcheck
from robustcheck.reporting.phases import draw_region


def test_the_three_regimes():
    assert robustcheck.region("cournot-boundary").region == ["a > c + b*(n + 1)*K"]
    assert robustcheck.region("cournot-boundary", at="q=0").region == ["a < c"]
    middle = robustcheck.region("cournot-boundary", at="q=(a - c)/(b*(n + 1))")
    assert (middle.assumptions, middle.region) == (["a > c", "a < c + b*(n + 1)*K"], None)


def test_spare_capacity_is_never_robust():
    result = robustcheck.region("cournot-interior")
    assert (result.assumptions, result.stationary, result.region) == ([], [], None)


def test_price_takers():
    assert robustcheck.region("cournot-price-taking").region == ["p > 12*b + 4*d + 7", "p < 8*b + 12"]


def test_a_game_without_a_point_follows_its_robust_equilibrium():
    model = {key: value for key, value in robustcheck.load("cournot").document().items() if key != "point"}
    assert robustcheck.breaks(model, "K").breaking_points["K"]["up"]["until"] == "17/2"
    with pytest.raises(robustcheck.InputError, match="0 robust equilibria"):
        robustcheck.breaks(model, parameters={"K": 100})


@pytest.mark.parametrize(
    ("study", "names", "shown"),
    [
        ("cournot-boundary", ["a", "K"], ["not-equilibrium", "robust"]),
        ("cournot-boundary", ["n"], ["robust"]),
        ("cournot-interior", [], ["not-robust"]),
    ],
)
def test_picture(study, names, shown):
    axes = Figure().subplots()
    draw_region(robustcheck.region(study), axes, names)
    assert [label.get_text() for label in axes.get_legend().get_texts()] == shown
