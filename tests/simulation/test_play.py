"""Learning in games against a plain reference, whose choice maps come from SciPy's solvers."""

import re

import numpy as np
import pytest
from scipy.optimize import brentq, minimize, nnls
from simulation.reference import Stream, one_player

import robustcheck
from robustcheck.formulas.floats import evaluate
from robustcheck.formulas.reals import to_float
from robustcheck.models.learning.dynamics import Dynamics
from robustcheck.models.learning.setup import setup_of
from robustcheck.simulation.games.play import play
from robustcheck.simulation.runs import Job, Region

SLOPES = {
    "euclidean": lambda s: s,
    "entropy": lambda s: np.log(s) + 1,
    "sqrt": lambda s: -(s**-0.5),
    "x^2 + x^3": lambda s: 2 * s + 3 * s**2,
    "x*log(x) + x^2": lambda s: np.log(s) + 1 + 2 * s,
}
MIXED = {
    "players": {
        "a": {
            "variables": ["u", "w"],
            "constraints": ["-1 <= u <= 1", "1 <= w <= 4"],
            "payoff": "u*p - w^2/4 + log(w)*q",
        },
        "b": {
            "variables": ["p", "q", "r"],
            "constraints": ["p >= 0", "q >= 0", "r >= 0", "p + q + r == 2"],
            "payoff": "p*u + q*w/2 - r^2",
        },
    }
}
TINY = 1e-13


def inverse(slope, score, top):
    if score <= slope(TINY):
        return TINY
    return top if score >= slope(top) else brentq(lambda s: slope(s) - score, TINY, top, xtol=1e-15)


def chosen(actions, y, name, two_sided):
    """Q(y) and ∇h there."""
    slope = SLOPES[name]
    if actions.shape == "simplex":
        mass = to_float(actions.mass)
        shift = brentq(
            lambda c: sum(inverse(slope, s + c, 2 * mass) for s in y) - mass, -1e3, 1e3, xtol=1e-14
        )
        x = np.array([inverse(slope, score + shift, mass) for score in y])
        return x, slope(x)
    low, high = np.array([[to_float(end) for end in pair] for pair in actions.limits]).T
    if name == "euclidean":
        return np.clip(y, low, high), np.clip(y, low, high)
    found = []
    for score, width in zip(y, high - low, strict=True):
        own = (lambda s, width=width: slope(s) - slope(width - s)) if two_sided else slope
        slack = inverse(own, score, width - TINY)
        found.append((slack, own(slack)))
    return low + np.array(found)[:, 0], np.array(found)[:, 1]


def reference(dynamics, seed, run, steps, shift):
    setup, game = dynamics.setup, dynamics.game.as_formulas()
    noise, choices = Stream(seed, run, 0), Stream(seed, run, 1)
    cuts = np.cumsum([len(p.variables) for p in game.players])[:-1]
    y, path = np.zeros(len(game.variables)), []
    for t in range(1, steps + 1):
        name, sided = setup.regularizer.name, setup.regularizer.two_sided
        pairs = [chosen(s, own, name, sided) for s, own in zip(dynamics.sets, np.split(y, cuts), strict=True)]
        x, back = (np.concatenate(part) for part in zip(*pairs, strict=True))
        path.append(x)
        if setup.feedback == "gradient":
            v = evaluate(
                [g for p in game.players for g in p.gradient], dict(zip(game.variables, x, strict=True))
            )
            v = np.array(v) + shift + float(setup.noise) * noise.draws(setup.distribution, len(x))
        else:
            radius, moves, played = float(dynamics.radius) / t ** float(setup.radius_exponent), [], []
            for each, own in zip(dynamics.samplers, np.split(x, cuts), strict=True):
                j, side = divmod(int(choices.uniform() * 2 * len(each.basis)), 2)
                moves.append(
                    (-1) ** side
                    * np.array([to_float(each.basis[j].get(k, 0 * each.reach)) for k in range(len(own))])
                )
                pivot = np.array(list(map(to_float, each.pivot)))
                played.append(own + radius / float(each.reach) * (pivot - own) + radius * moves[-1])
            u = evaluate(
                [p.payoff for p in game.players],
                dict(zip(game.variables, np.concatenate(played), strict=True)),
            )
            u = u + float(setup.noise) * noise.draws(setup.distribution, len(u))
            u += [tilt @ own for tilt, own in zip(np.split(shift, cuts), played, strict=True)]
            sizes = [len(each.basis) for each in dynamics.samplers]
            v = np.concatenate([d / radius * value * w for d, value, w in zip(sizes, u, moves, strict=True)])
        y = (back if setup.algorithm == "mirror-descent" else y) + float(setup.step_size) / t ** float(
            setup.step_exponent
        ) * v
    return np.array(path)


def assert_follows_the_reference(model, steps=12, **options):
    dynamics = Dynamics(robustcheck.load(model), setup_of(**({"step_size": 0.3} | options)))
    shift = np.linspace(-0.5, 0.5, sum(map(len, dynamics.game.variable_names)))
    runs = play(dynamics, Job(5, steps, seed=3, first_run=10, trajectories=5), shift=shift)
    np.testing.assert_allclose(runs.trajectories[4], reference(dynamics, 3, 14, steps, shift), atol=1e-7)
    np.testing.assert_array_equal(runs.final, runs.trajectories[:, -1])


@pytest.mark.parametrize("algorithm", ["ftrl", "mirror-descent"])
@pytest.mark.parametrize(
    ("regularizer", "two_sided"),
    [*((name, False) for name in SLOPES), ("entropy", True), ("sqrt", True), ("x^2 + x^3", True)],
)
def test_boxes_and_simplices(regularizer, two_sided, algorithm):
    step = 3 if regularizer == "x^2 + x^3" else 0.5
    assert_follows_the_reference(
        MIXED, regularizer=regularizer, two_sided=two_sided, algorithm=algorithm, step_size=step
    )


@pytest.mark.parametrize(
    "options",
    [
        {"feedback": "exact", "step_exponent": "2/3"},
        {"distribution": "uniform", "noise": 2},
        {"distribution": "sign", "step_exponent": 1},
        {"feedback": "payoff", "step_size": 0.01},
        {"feedback": "payoff", "step_size": 0.01, "noise": 1, "regularizer": "euclidean", "radius": 0.5},
    ],
)
def test_feedback_noise_and_steps(options):
    assert_follows_the_reference(MIXED, **options)


@pytest.mark.parametrize("shape", [(4,), (7, 11), (2, 3, 4), (2, 3, 2, 2)])
@pytest.mark.parametrize("feedback", ["gradient", "payoff"])
def test_payoff_arrays(shape, feedback):
    payoffs = np.random.default_rng(0).integers(-3, 4, size=(len(shape), *shape))
    assert_follows_the_reference(
        list(payoffs), 5, feedback=feedback, step_size=0.1 if feedback == "gradient" else 0.002
    )


def test_a_game_too_large_to_write_out():
    model = robustcheck.load("cournot", {"n": 120, "c": list(range(120)), "a": 200, "b": "1/10"})
    assert_follows_the_reference(model, 4, regularizer="euclidean", step_size=0.01)


def choice_map(model, regularizer, scores):
    dynamics = Dynamics(robustcheck.load(model), setup_of(regularizer=regularizer))
    return [play(dynamics, Job(1, 1), scores=y).final[0] for y in scores]


def polytope(normals, bounds):
    rows = [f"{a}*x + {b}*y + {c}*z <= {bound}" for (a, b, c), bound in zip(normals, bounds, strict=True)]
    return one_player(rows, variables="xyz")


PYRAMID = np.array([[1, 0, -1], [-1, 0, -1], [0, 1, -1], [0, -1, -1], [0, 0, 1]]), np.array([0, 0, 0, 0, 1])
CUT_CUBE = np.vstack([np.eye(3), -np.eye(3), [[3, 2, 1], [-9, 1, 7], [1, 1, 1]]]).astype(int), np.full(9, 2)
SCORES = np.random.default_rng(1).normal(size=(30, 3)) * np.geomspace(0.1, 1e4, 30)[:, None]


@pytest.mark.parametrize(("normals", "bounds"), [PYRAMID, CUT_CUBE])
def test_projection_on_a_polytope_meets_the_optimality_conditions(normals, bounds):
    for y, x in zip(SCORES, choice_map(polytope(normals, bounds), "euclidean", SCORES), strict=True):
        slacks = bounds - normals @ x
        assert slacks.min() > -1e-9
        assert nnls((normals * (slacks < 1e-8)[:, None]).T.astype(float), y - x)[1] < 1e-8


@pytest.mark.parametrize(("normals", "bounds"), [PYRAMID, CUT_CUBE])
@pytest.mark.parametrize("name", ["entropy", "sqrt", "x*log(x) + x^2"])
def test_steep_kernels_on_a_polytope_invert_the_gradient(normals, bounds, name):
    points = np.array([[0.1, 0.2, 0.3], [0, 0, 1e-6], [0.2, -0.2, 0.200001]])
    scores = [-normals.T @ SLOPES[name](bounds - normals @ x) for x in points]
    np.testing.assert_allclose(choice_map(polytope(normals, bounds), name, scores), points, atol=1e-10)


def test_a_kernel_that_is_not_steep_on_a_polytope():
    normals, bounds = PYRAMID
    for y, x in zip(SCORES, choice_map(polytope(*PYRAMID), "x^2 + x^3", SCORES), strict=True):
        slacks = bounds - normals @ x
        pull = y + normals.T @ SLOPES["x^2 + x^3"](slacks)
        assert (
            slacks.min() > -1e-9
            and nnls((normals * (slacks < 1e-8)[:, None]).T.astype(float), pull)[1] < 1e-7
        )


@pytest.mark.parametrize("name", ["entropy", "sqrt"])
def test_huge_scores_reach_a_degenerate_vertex(name):
    assert np.abs(choice_map(polytope(*PYRAMID), name, [[0.1, 0, -8e13]])).max() < 1e-10


@pytest.mark.parametrize("algorithm", ["ftrl", "mirror-descent"])
@pytest.mark.parametrize("name", ["euclidean", "entropy", "x^2 + x^3"])
def test_a_simplex_in_disguise_plays_like_one(name, algorithm):
    def paths(last):
        model = one_player(["x >= 0", "y >= 0", last, "x + y + z == 1"], "x*y - z/2", "xyz")
        setup = setup_of(regularizer=name, algorithm=algorithm, step_size=1)
        game = robustcheck.load(model)
        return game.players[0].actions.shape, play(
            Dynamics(game, setup), Job(3, 60, trajectories=3)
        ).trajectories

    plain, disguised = paths("z >= 0"), paths("x + y <= 1")
    assert (plain[0], disguised[0]) == ("simplex", "polytope")
    np.testing.assert_allclose(plain[1], disguised[1], atol=1e-8)


@pytest.mark.parametrize(
    ("constraints", "inside"),
    [
        (["x^2 + 9*y^2 + z^2/4 <= 1"], lambda p: [1 - p[0] ** 2 - 9 * p[1] ** 2 - p[2] ** 2 / 4]),
        (["sqrt(x^2 + y^2) <= z", "z <= 1"], lambda p: [p[2] - np.hypot(p[0], p[1]), 1 - p[2]]),
        (
            ["exp(x) + y^2 + z^2 <= 3", "x >= -1"],
            lambda p: [3 - np.exp(p[0]) - p[1] ** 2 - p[2] ** 2, p[0] + 1],
        ),
    ],
)
def test_projection_on_a_curved_set(constraints, inside):
    scores = [*SCORES[::2], np.array([0.0, 0.0, -5.0])]
    for y, x in zip(
        scores, choice_map(one_player(constraints, variables="xyz"), "euclidean", scores), strict=True
    ):
        assert min(inside(x)) > -1e-9

        def distance(p, y=y):
            return (p @ p / 2 - p @ y) / (1 + np.linalg.norm(y))

        best = minimize(distance, [0.01, 0.01, 0.5], constraints={"type": "ineq", "fun": inside}, tol=1e-13)
        assert np.abs(best.x - x).max() < 1e-4 or distance(x) <= best.fun


@pytest.mark.parametrize("step_size", [0.3, 1e3])
@pytest.mark.parametrize(
    "constraints",
    [
        ["x^2 + 9*y^2 + z^2/4 <= 1", "x + y <= 1/2"],
        ["sqrt(x^2 + y^2) <= z", "z <= 1"],
        ["x^2 + y^2 + z^2 <= 1", "(x - 1)^2 + y^2 + z^2 <= 1", "x + y + z == 1/2"],
    ],
)
def test_a_projection_that_starts_from_the_last_one_gives_the_same_point(constraints, step_size):
    twins = {"players": {"p": {"for": "i in range(2)", "variables": ["x[i]", "y[i]", "z[i]"], "payoff": "0"}}}
    twins["players"]["p"]["constraints"] = [re.sub(r"\b([xyz])\b", r"\1[i]", text) for text in constraints]
    dynamics = Dynamics(robustcheck.load(twins), setup_of(regularizer="euclidean", step_size=step_size))
    runs = play(dynamics, Job(12, 40))
    afresh = [play(dynamics, Job(1, 1), scores=y).final[0] for y in runs.final_scores]
    assert runs.finite.all()
    np.testing.assert_allclose(runs.final, afresh, atol=1e-5)


def test_projection_on_a_set_of_one_point():
    model = one_player(
        ["x + 2*y - z == 0", "x - y == 0", "-1 <= x + z <= 0", "2*x + y >= 0"], variables="xyz"
    )
    assert not np.any(choice_map(model, "euclidean", SCORES))


def test_huge_scores_project_on_a_vertex():
    for x in choice_map(polytope(*CUT_CUBE), "euclidean", SCORES[-5:] * 1e12):
        assert np.abs(np.sort(CUT_CUBE[1] - CUT_CUBE[0] @ x)[:3]).max() < 1e-12


def test_monitors_agree_with_the_trajectories():
    model = one_player(["-50 <= x <= 50", "-50 <= y <= 50"], "-x - y")
    dynamics = Dynamics(robustcheck.load(model), setup_of(regularizer="euclidean", step_size=0.1, noise=3))
    regions = [Region([[1, 1], {1: 2.0}], [1, 1.5]), Region([{0: 1.0}], [1], 0.08)]
    runs = play(dynamics, Job(200, 100, trajectories=200), target=[1, -2], regions=regions)
    x, y = np.moveaxis(runs.trajectories, 2, 0)  # Inside the box, the scores are the actions.
    for exits, outside in zip(
        runs.exit_step.T, [(x + y > 1) | (2 * y > 1.5), x > 1 - 0.08 * np.arange(100)], strict=True
    ):
        np.testing.assert_array_equal(exits, (outside.argmax(axis=1) + 1) * outside.any(axis=1))
        assert 0 < np.count_nonzero(exits) < 200
    distances = np.maximum(np.abs(x - 1), np.abs(y + 2))
    np.testing.assert_array_equal(runs.distance, distances[:, runs.checkpoints - 1])
    np.testing.assert_array_equal(
        runs.worst, np.maximum.reduceat(distances, np.append(0, runs.checkpoints[:-1]), axis=1)
    )


@pytest.mark.parametrize("algorithm", ["ftrl", "mirror-descent"])
def test_an_undefined_gradient_fails_the_run_and_stays_out_of_the_mean(algorithm):
    game = robustcheck.load(one_player(["0 <= x <= 1"], "sqrt(x)/5", "x"))
    setup = setup_of(regularizer="euclidean", algorithm=algorithm, start="x=1/2", step_size=0.1)
    runs = play(Dynamics(game, setup), Job(100, 40, trajectories=100))
    assert 0 < runs.finite.sum() < 100
    for path, failed in zip(runs.trajectories[~runs.finite, :, 0], runs.failed_at[~runs.finite], strict=True):
        assert path[failed - 2] == 0 and np.isnan(path[failed - 1 :]).all()
    assert runs.final_mean["x"] == pytest.approx(np.nanmean(runs.final))
