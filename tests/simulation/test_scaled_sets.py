"""The choice map on a polytope whose constraints differ widely in scale, against cvxpy on the unscaled set."""

import cvxpy as cp
import numpy as np
import pytest

import robustcheck


def regularizer_term(name, slack, scale):
    return (
        scale * (np.log(scale) * slack - cp.entr(slack))
        if name == "entropy"
        else -2 * np.sqrt(scale) * cp.sqrt(slack)
    )


@pytest.mark.parametrize("name", ["euclidean", "entropy", "sqrt"])
@pytest.mark.parametrize("scale", [1e-14, 1e-10, 1e4])
def test_the_choice_map_is_accurate(name, scale):
    constraints = [f"{scale}*x >= 0", "y >= 0", "x + 2*y <= 2", f"{scale}*(x - y) <= {scale}"]
    game, x = robustcheck.game({("x", "y"): "x + y/2"}, constraints), cp.Variable(2)
    slacks = [x[0], x[1], 2 - x[0] - 2 * x[1], 1 - x[0] + x[1]]
    terms = (regularizer_term(name, *pair) for pair in zip(slacks, [scale, 1, 1, scale], strict=True))
    h = cp.sum_squares(x) / 2 if name == "euclidean" else sum(terms)
    for y in ([0.3, 0.2], [3, -2], [30, 5]):
        cp.Problem(cp.Maximize(np.array(y) @ x - h), [slack >= 0 for slack in slacks]).solve()
        options = {"regularizer": name, "dual_start": dict(zip("xy", y, strict=True))}
        chosen = robustcheck.simulate(game, runs=1, steps=1, check=False, **options).final[0]
        assert chosen == pytest.approx(x.value, abs=5e-4)


@pytest.mark.parametrize("scale", ["10^200", "10^-200"])
def test_a_constraint_whose_squares_are_beyond_floating_point_still_holds(scale):
    constraints = ["0 <= x <= 1", "0 <= y <= 1", f"{scale}*(x + 2*y) <= {scale}"]
    model = {"players": {"p": {"variables": ["x", "y"], "constraints": constraints, "payoff": "x + y"}}}
    runs = robustcheck.simulate(model, runs=4, steps=200, noise=0, step_size=1, check=False)
    assert runs.final_mean == pytest.approx({"x": 1, "y": 0}, abs=1e-9)
