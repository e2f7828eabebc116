"""Small games that the learning tests share."""

import pytest

import robustcheck

SOLO = {
    "linear": (["0 <= x <= 1"], "x", {"x": 1}),
    "flat": (["0 <= x <= 1"], "-3/4*x^(4/3)", {"x": 0}),
    "interior": (["0 <= x <= 1"], "-(x - 1/2)^2", {"x": "1/2"}),
    "box": (["1 <= x <= 3", "-1 <= y <= sqrt(2)"], "(x - 2)^2 + y^2 - x*y/10", {"x": 1, "y": "sqrt(2)"}),
    "simplex": (
        ["x >= 0", "y >= 0", "z >= 0", "x + y + z == 2"],
        "x^2 + y^2 + 2*z^2",
        {"x": 2, "y": 0, "z": 0},
    ),
    "triangle": (["x >= 0", "y >= 0", "x + 2*y <= 1"], "2*x^2 - x - y", {"x": 0, "y": 0}),
    "pyramid": (["abs(x) <= z", "abs(y) <= z", "z <= 1"], "x/4 - z + z^2", {"x": 0, "y": 0, "z": 0}),
    "lens": (["(x - 3)^2 + y^2 <= 25", "(x + 3)^2 + y^2 <= 25"], "y + x^2", {"x": 0, "y": 4}),
    "cone": (["sqrt(x^2 + y^2) <= z", "z <= 1"], "x/4 - z + z^2", {"x": 0, "y": 0, "z": 0}),
    "disc": (["x^2 + y^2 <= 1"], "y", {"x": 0, "y": 1}),
}


def build(name, payoff=None):
    if name == "coordination":
        return robustcheck.game([[[1, 0], [0, 1]]] * 2, point=[0, 0])
    constraints, own, point = SOLO[name]
    player = {"variables": list(point), "constraints": constraints, "payoff": payoff or own}
    return robustcheck.load({"players": {"a": player}, "point": point})


@pytest.fixture
def game():
    return build
