"""Projections that start from the last step's faces: always optimal, and blind to the other runs."""

import numpy as np
import pytest
from scipy.optimize import nnls
from simulation.reference import one_player

import robustcheck
from robustcheck.models.learning.dynamics import Dynamics
from robustcheck.models.learning.setup import setup_of
from robustcheck.simulation.games.play import play
from robustcheck.simulation.runs import Job


def random_polytope(draw, size):
    """Small whole numbers, so that many vertices are degenerate and some rows repeat. It holds 0."""
    cuts = draw.integers(-2, 3, (2 * size, size))
    normals = np.vstack([np.eye(size, dtype=int), -np.eye(size, dtype=int), cuts[cuts.any(axis=1)]])
    return normals, np.append(np.ones(2 * size, int), draw.integers(0, 3, len(normals) - 2 * size))


@pytest.mark.parametrize(("size", "seed"), [(3, 0), (3, 1), (3, 2), (7, 3), (7, 4)])
def test_every_step_on_a_badly_scaled_polytope_is_the_projection(size, seed):
    draw, names = np.random.default_rng(seed), [f"x{j}" for j in range(size)]
    normals, bounds = random_polytope(draw, size)
    rows = [
        f"10^({e})*({' + '.join(f'{a}*{x}' for a, x in zip(normal, names, strict=True))} - {bound}) <= 0"
        for normal, bound, e in zip(normals, bounds, draw.integers(-12, 12, len(bounds)), strict=True)
    ]
    game = robustcheck.load(one_player(rows, variables=names))
    for algorithm, step in [("ftrl", 0.2), ("ftrl", 1e6), ("mirror-descent", 0.5)]:
        setup = setup_of(regularizer="euclidean", algorithm=algorithm, step_size=step)
        runs = play(Dynamics(game, setup), Job(40, 300))
        assert runs.finite.all()
        for y, x in zip(runs.final_scores, runs.final, strict=True):
            slacks = bounds - normals @ x
            assert slacks.min() > -1e-11
            assert nnls(normals.T * (slacks < 1e-9) * 1.0, y - x)[1] < 1e-11 * (1 + np.abs(y).max())


@pytest.mark.parametrize(
    ("constraints", "regularizer"),
    [
        (["x <= z", "-x <= z", "y <= z", "-y <= z", "z <= 1"], "euclidean"),
        (["x <= z", "-x <= z", "y <= z", "-y <= z", "z <= 1"], "entropy"),
        (["x^2 + 9*y^2 + z^2/4 <= 1", "x + y <= 1/2"], "euclidean"),
        (["sqrt(x^2 + y^2) <= z", "z <= 1"], "euclidean"),
        (["x^2 + y^2 + abs(z) <= 1"], "euclidean"),
    ],
)
def test_a_run_does_not_feel_its_neighbours_even_when_they_fail(constraints, regularizer):
    game = robustcheck.load(one_player(constraints, "sqrt(x + 2/5)/100 - z/2", "xyz"))
    dynamics = Dynamics(game, setup_of(regularizer=regularizer, step_size=0.4))
    whole = play(dynamics, Job(40, 60, trajectories=40))
    assert 0 < whole.finite.sum() < 40
    for first, count in [(5, 30), (3, 2), (38, 2)]:  # Two runs are too few to share a vector.
        part = play(dynamics, Job(count, 60, first_run=first, trajectories=count))
        assert part.trajectories.tobytes() == whole.trajectories[first : first + count].tobytes()


@pytest.mark.parametrize("edge", [0, 5])
def test_a_boundary_that_meets_the_box_at_an_infinite_slope_still_binds(edge):
    game = robustcheck.load(one_player([f"y <= sqrt(x - {edge})", f"0 <= x - {edge} <= 1", "y >= -1"]))
    scores = [edge - 1, 0.9]
    x, y = play(Dynamics(game, setup_of(regularizer="euclidean")), Job(1, 1), scores=scores).final[0]
    assert y == pytest.approx(np.sqrt(x - edge), abs=1e-6)
    assert (scores[0] - x) * 2 * y + scores[1] - y == pytest.approx(0, abs=1e-4)  # along the tangent (2y, 1)
