"""Each ingredient of a guarantee against an independent computation."""

import itertools
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from flint import fmpq

import robustcheck
from robustcheck.check.learning import tails
from robustcheck.check.learning.asymptotics import expand
from robustcheck.check.learning.convergence import Basin
from robustcheck.check.learning.standings import standings
from robustcheck.errors import Undecided
from robustcheck.formulas.floats import evaluate
from robustcheck.formulas.reals import to_float
from robustcheck.models.learning.dynamics import Dynamics
from robustcheck.models.learning.regularizers import X, read_regularizer
from robustcheck.models.learning.setup import read_setup, setup_of
from robustcheck.search.games.point import propose
from robustcheck.simulation.games.play import play
from robustcheck.simulation.runs import Job


def basin_of(game, **options):
    dynamics, profile = Dynamics(game, setup_of(**options)), game.read_point()
    return Basin(dynamics, standings(dynamics, profile, propose(game, profile, "2")), running=False)


def dense(vector, size):
    return np.array([to_float(vector.get(k, fmpq(0))) for k in range(size)])


CASES = [
    *itertools.product(["box", "simplex", "triangle", "pyramid"], ["euclidean", "entropy", "sqrt"]),
    ("lens", "euclidean"),
    ("cone", "euclidean"),
]


@pytest.mark.parametrize(("name", "regularizer"), CASES)
def test_leads_confine_the_action(game, name, regularizer):
    """Q comes from the simulator, which shares no formula with the thresholds."""
    basin, rng = basin_of(game(name), regularizer=regularizer, two_sided=True), np.random.default_rng(1)
    (corner,), share = basin.corners, fmpq(1, 20)
    rays = np.array([dense(ray.direction, len(corner.action)) for ray in corner.rays])
    levels = np.array(basin.thresholds([share]), dtype=float)
    low, high = np.array(list(corner.box(share).values()), dtype=float).T
    inward, used = -rays.mean(axis=0), 0
    inward = inward if (rays @ inward < 0).all() else -np.linalg.pinv(rays).sum(axis=1)
    for _ in range(12):
        y = np.linalg.lstsq(rays, -levels, rcond=None)[0] + rng.normal(size=len(low)) * rng.choice([0.01, 1])
        y += inward * np.max((levels + rays @ y) / -(rays @ inward))  # onto the region's edge
        x = play(basin.dynamics, Job(1, 1), scores=y).final[0]
        assert (low - 1e-4 <= x).all() and (x <= high + 1e-4).all()
        used = max(used, np.max(np.abs(x - list(map(to_float, corner.action))) / (high - low)))
    assert used > 0.05


@pytest.mark.parametrize(("name", "regularizer"), CASES)
def test_a_start_within_the_distance_has_the_lead(game, name, regularizer):
    model, rng = game(name), np.random.default_rng(2)
    result, actions = robustcheck.guarantee(model, regularizer=regularizer), model.players[0].actions
    centre = np.array(list(map(to_float, model.read_point()[0])))
    pivot = Dynamics(model, setup_of(regularizer=regularizer, feedback="payoff")).samplers[0]
    for ray in result.rays:
        z = np.array([float(Fraction(ray["direction"].get(symbol.data, 0))) for symbol in actions.variables])
        for _ in range(10):
            other = np.array(list(map(to_float, pivot.pivot)))
            other += float(pivot.reach) * rng.uniform(-0.99, 0.99) * dense(rng.choice(pivot.basis), len(z))
            x = centre + (other - centre) * float(Fraction(ray["within"])) / np.abs(other - centre).max()
            y = read_regularizer(regularizer).gradient(actions, [fmpq(*v.as_integer_ratio()) for v in x])
            assert -z @ list(map(to_float, y)) >= float(Fraction(ray["start"])) - 1e-9


@pytest.mark.parametrize("shape", [(3, 4), (3, 2, 3), (60, 50)])
def test_table_drifts_bound_the_true_gaps(shape):
    rng = np.random.default_rng(3)
    payoffs = rng.normal(size=(len(shape), *shape))
    payoffs[(slice(None), *[0] * len(shape))] = 5
    basin, cap = basin_of(robustcheck.game(list(payoffs), point=[0] * len(shape))), 0.9 / max(shape)
    drifts = np.array(
        [p.drift for p in basin.pushes([fmpq(9, 10 * max(shape))] * len(shape), 0, 0)], dtype=float
    )
    least = np.inf
    for _ in range(300):
        mixes = [np.append(0, cap * rng.integers(0, 2, count - 1)) for count in shape]
        mixes = [np.append(1 - mix.sum(), mix[1:]) for mix in mixes]
        gaps = []
        for i, array in enumerate(payoffs):
            values = np.moveaxis(array, i, 0)
            for mix in reversed(mixes[:i] + mixes[i + 1 :]):
                values = values @ mix
            gaps += list(values[0] - values[1:])
        least = np.minimum(least, gaps)
    assert (drifts <= least + 1e-9).all()
    assert shape != (3, 4) or drifts == pytest.approx(least)


@pytest.mark.parametrize("name", ["box", "simplex", "triangle"])
def test_sampled_drift_and_variance_bound_the_estimator(game, name):
    model, rng, share = game(name, None), np.random.default_rng(4), fmpq(1, 50)
    basin = basin_of(model, feedback="payoff", regularizer="euclidean")
    (corner,), (pivot, reach, basis) = basin.corners, basin.dynamics.samplers[0]
    radius, size = reach / 10, len(pivot)
    rays = np.array([dense(ray.direction, size) for ray in corner.rays])
    moves = np.array([side * dense(w, size) for w in basis for side in (1, -1)])
    pushes = basin.pushes([share], radius, radius)
    for _ in range(50):
        x = np.array(list(map(to_float, corner.action))) + rng.uniform(0, 0.01, len(rays)) @ rays
        played = x + (np.array(list(map(to_float, pivot))) - x) / 10 + float(radius) * moves
        (payoffs,) = evaluate([model.players[0].payoff], dict(zip(model.variables, played.T, strict=True)))
        gains = -rays @ (len(basis) / float(radius) * payoffs * moves.T)
        assert (gains.mean(axis=1) >= [float(push.drift) - 1e-9 for push in pushes]).all()
        assert ((gains**2).max(axis=1) <= [float(push.variance) for push in pushes]).all()


@pytest.mark.parametrize("name", ["box", "simplex", "triangle", "pyramid", "lens", "cone"])
def test_samplers_are_orthonormal_and_feasible(game, name):
    dynamics = Dynamics(game(name), setup_of(feedback="payoff", regularizer="euclidean"))
    pivot, reach, basis = dynamics.samplers[0]
    matrix = np.array([dense(w, len(pivot)) for w in basis])
    assert matrix @ matrix.T == pytest.approx(np.eye(len(pivot) - (name == "simplex")))
    for w, side in itertools.product(basis, (1, -1)):
        assert (
            dynamics.sets[0].violation([p + side * reach * w.get(k, 0) for k, p in enumerate(pivot)]) is None
        )


@pytest.mark.parametrize(("p", "q", "depth"), [(0.25, 0, 40), (0.1, 0, 4), (0.3, 0.3, 60), (0.2, 0.5, 2)])
def test_the_tail_bound_covers_a_walk_with_growing_variance(p, q, depth):
    rho = tails.growth(setup_of(feedback="payoff", radius_exponent=p, step_exponent=q))
    bound = float(tails.risk(tails.strength(fmpq(1, 2), fmpq(depth), fmpq(1), rho), rho))
    t = np.arange(1, 501)
    walks = np.cumsum((0.5 + t**p * np.random.default_rng(5).normal(size=(4000, 500))) / t**q, axis=1)
    assert np.mean(walks.min(axis=1) < -depth) <= bound < 1


@pytest.mark.parametrize("rho", [fmpq(1, 10), fmpq(1, 2), fmpq(19, 20)])
def test_the_sum_over_epochs_is_rounded_up(rho):
    r, two = float(rho), mpmath.mpf(2)
    exact = mpmath.exp(-20) + mpmath.fsum(
        mpmath.exp(-10 * (1 + two ** (k - 1)) ** 2 / two ** (k * (1 + r))) for k in range(1, 400)
    )
    assert min(1, exact) <= float(tails.risk(fmpq(10), rho)) <= exact * 1.001


def formula(text):
    from robustcheck.formulas.scope import Scope

    scope = Scope()
    scope.declare("x")({})
    return scope.expression(text)


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("(1 - cos(x))/x^2", 0.5),
        ("(sin(x) - x)/x^3", -1 / 6),
        ("(sqrt(4 + x) - 2)/x", 0.25),
        ("log(1 + sqrt(x))/sqrt(x)", 1),
        ("log(3*x) - log(x)", np.log(3)),
        ("x^(1/100)*log(x)", 0),
        ("1/log(x)", 0),
        ("x^(-1/100) + log(x)", np.inf),
        ("max(x, x^2)/abs(-2*x)", 0.5),
        ("min(x, x^2)/x", 0),
        ("(tanh(x) - atan(x))/x^5", -1 / 15),
        ("(exp(x*log(x)) - 1)/x", -np.inf),
    ],
)
def test_limits(text, limit):
    found = expand(formula(text), X).limit()
    assert (float(found) if np.isinf(limit) else to_float(found)) == pytest.approx(limit)


@pytest.mark.parametrize("text", ["sin(1/x)", "log(-x)", "log(-log(x))", "(sin(x)^2 + cos(x)^2 - 1)/x^20"])
def test_no_limit_is_invented(text):
    with pytest.raises(Undecided):
        expand(formula(text), X).limit()


def test_a_setup_survives_its_document():
    setup = setup_of(
        algorithm="MD", feedback="SPSA", noise=0.5, distribution="bounded", dual_start=np.ones(2)
    )
    assert read_setup(setup.document()).document() == setup.document()
    assert (setup.algorithm, setup.variance) == ("mirror-descent", fmpq(1, 12))
