"""The Cournot case studies as pictures, and without their points."""

import pytest
from matplotlib.figure import Figure

import robustcheck
from robustcheck.reporting.phases import draw_region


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
