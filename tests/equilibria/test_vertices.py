"""The robust list against brute force in plain fractions, and the budgets."""

import itertools
import math
import random
from fractions import Fraction

import numpy as np
import pytest
from flint import fmpq
from helpers import assert_rejected, forged, run, stored

import robustcheck
from robustcheck.check.equilibria.corners import corners
from robustcheck.check.equilibria.meter import Meter


def family(n, payoff, limits="0 <= q[i] <= 1", **parameters):
    players = {"for": "i in range(n)", "variables": ["q[i]"], "constraints": [limits], "payoff": payoff}
    definitions = {"Q": "sum(q[j] for j in range(n))"}
    return {"parameters": {"n": n, **parameters}, "definitions": definitions, "players": {"p": players}}


def robust_points(model, **options):
    result = robustcheck.find(model, robust_only=True, **options)
    assert robustcheck.verify(stored(result)).complete
    robust = [entry for entry in result.equilibria if entry.verdict == "robust"]
    return sorted(tuple(map(Fraction, entry.point.values())) for entry in robust)


def brute_force(tops, slope):
    """Corners of Π[0, top] at which every slope points strictly outwards."""
    return [
        x
        for x in itertools.product(*((0, top) for top in tops))
        if all(slope(i, x) * (1 if x[i] else -1) > 0 for i in range(len(x)))
    ]


@pytest.mark.parametrize("seed", range(40))
def test_linear_quadratic_games(seed):
    draw = random.Random(seed)
    n = draw.randint(2, 10)
    g = [[draw.randint(-3, 3) for _ in range(n)] for _ in range(n)]
    g = [[g[max(i, j)][min(i, j)] for j in range(n)] for i in range(n)] if seed % 2 else g
    b, tops = [draw.randint(-4, 4) for _ in range(n)], [draw.randint(1, 2) for _ in range(n)]
    payoff = "q[i]*(b[i] + sum(G[i][j]*q[j] for j in range(n)))"
    if seed % 4 == 3:  # Two equal rows make a shared sum inside a dense game.
        g[0] = g[1]
    expected = brute_force(tops, lambda i, x: b[i] + g[i][i] * x[i] + sum(map(int.__mul__, g[i], x)))
    assert robust_points(family(n, payoff, "0 <= q[i] <= K[i]", G=g, b=b, K=tops)) == expected


AGGREGATIVE = {
    "q[i]*(3*b[i] - Q) + c[i]*q[i]^2": lambda b, c, q, x: 3 * b - sum(x) - q + 2 * c * q,
    "q[i]*(Q - q[i] - 2*b[i]) - c[i]*q[i]^2/4": lambda b, c, q, x: sum(x) - q - 2 * b - c * q / 2,
    "q[i]*(sum(q[j]^2 for j in range(n) if j != i) - 3*b[i] - c[i])": lambda b, c, q, x: (
        sum(y * y for y in x) - q * q - 3 * b - c
    ),
    "8*b[i]*q[i]/(1 + Q) - 2*q[i] + c[i]*q[i]^2/2": lambda b, c, q, x: (
        Fraction(8 * b * (1 + sum(x) - q), (1 + sum(x)) ** 2) - 2 + c * q
    ),
    "q[i]*sin(Q - q[i] + b[i] + 1/2) + c[i]*q[i]/7": lambda b, c, q, x: (
        math.sin(sum(x) - q + b + 0.5) + c / 7
    ),
}


@pytest.mark.parametrize("seed", range(1, 6))
@pytest.mark.parametrize("payoff", AGGREGATIVE)
def test_games_with_a_shared_sum(payoff, seed):
    draw = random.Random(seed)
    n = draw.randint(4, 8)
    b, c, tops = ([draw.randint(low, high) for _ in range(n)] for low, high in ((0, 4), (0, 3), (1, 3)))
    expected = brute_force(tops, lambda i, x: AGGREGATIVE[payoff](b[i], c[i], x[i], x))
    assert robust_points(family(n, payoff, "0 <= q[i] <= K[i]", b=b, c=c, K=tops)) == expected


SHAPES = [
    (["{0} >= 0", "{1} >= 0", "{0} + {1} == 1"], [(0, 1), (1, 0)]),
    (["{0} >= 0", "{1} >= 0", "{0} + 2*{1} <= 2"], [(0, 0), (2, 0), (0, 1)]),
    (["abs({0}) + abs({1}) <= 1", "{0} <= 1"], [(1, 0), (-1, 0), (0, 1), (0, -1)]),
    (["0 <= {0} <= 2", "0 <= {1} <= 2", "{0} + {1} <= 3"], [(0, 0), (2, 0), (0, 2), (2, 1), (1, 2)]),
    (["0 <= {0} <= 1", "{1} == 1"], [(0, 1), (1, 1)]),
]


@pytest.mark.parametrize("seed", range(25))
def test_games_over_polytopes(seed):
    generator = np.random.default_rng(seed)
    shapes = [SHAPES[k] for k in generator.integers(len(SHAPES), size=3)]
    g, b = generator.integers(-2, 3, (6, 6)), generator.integers(-3, 4, 6)
    names, payoffs, constraints = "rstuvw", {}, []
    for i, (rows, _) in enumerate(shapes):
        own = names[2 * i : 2 * i + 2]
        lines = [" + ".join(f"({a})*{x}" for a, x in zip(g[names.index(y)], names, strict=True)) for y in own]
        payoffs[tuple(own)] = " + ".join(
            f"{y}*({b[names.index(y)]} + {t})" for y, t in zip(own, lines, strict=True)
        )
        constraints += [row.format(*own) for row in rows]
    jacobian, expected = g + g.T * np.kron(np.eye(3, dtype=int), np.ones((2, 2), dtype=int)), []
    for choice in itertools.product(*(vertices for _, vertices in shapes)):
        v = (jacobian @ sum(choice, ()) + b).reshape(3, 2)
        if all(v[i] @ np.subtract(w, x) < 0 for i, x in enumerate(choice) for w in shapes[i][1] if w != x):
            expected.append(sum(choice, ()))
    assert robust_points(robustcheck.game(payoffs, constraints)) == sorted(expected)


@pytest.mark.parametrize("seed", range(12))
def test_the_array_walk_reaches_every_corner_when_it_must_round(seed, monkeypatch):
    """Each slope is within 1e-30 of a whole number, so rounding the wrong way would lose corners."""
    if seed % 2:  # Small batches are split and joined.
        monkeypatch.setattr("robustcheck.check.equilibria.corners.BATCH_ENTRIES", 66)
    draw, n = random.Random(seed), 11
    m = [[draw.randint(-2, 2) for _ in range(n)] for _ in range(n)]
    m = np.array([[m[max(i, j)][min(i, j)] for j in range(n)] for i in range(n)])
    signs = np.array(list(itertools.product((-1, 1), repeat=n)))
    expected = {tuple(s > 0) for s in signs[(signs * (2 * signs @ m.T + 1) > 0).all(axis=1)]}
    walk = corners([[fmpq(int(a)) for a in row] for row in m], [fmpq(1, 10**30)] * n, Meter())
    assert expected
    assert expected <= {tuple(choice) for _, reached in walk for choice in reached}


@pytest.mark.parametrize("others", ["(Q - q[i])", "sum(q[j] for j in range(n) if j != i)"])
def test_a_large_game_with_complements(others):
    assert robust_points(family(90, f"q[i]*({others} - 30)")) == [(0,) * 90, (1,) * 90]


def test_a_pole_at_a_vertex_is_no_equilibrium():
    assert robust_points(family(30, "q[i]*100/sqrt(Q) - q[i]")) == [(1,) * 30]
    assert robust_points(robustcheck.game({"x": "sqrt(x*y) - x^2", "y": "sqrt(x*y) - y^2"}, UNIT)) == []


UNIT = ["0 <= x <= 1", "0 <= y <= 1"]


def test_a_kink_at_a_vertex_leaves_the_list_incomplete():
    result = robustcheck.find(robustcheck.game({"x": "2*min(x, y) - x", "y": "2*min(x, y) - y"}, UNIT))
    assert not result.complete
    assert "not settled: x = 0, y = 0" in str(result)


@pytest.mark.parametrize(
    "limits", [["q[i] <= 1", "q[i] >= 0", "0*q[i] <= 1"], ["0 <= q[i] <= 1", "n >= 2"]], ids=["down", "up"]
)
def test_an_interval_that_is_read_as_a_polytope_may_list_either_end_first(limits):
    g = np.random.default_rng(0).integers(-3, 4, (9, 9))
    g = g + g.T
    model = family(9, "q[i]*(1/2 + sum(G[i][j]*q[j] for j in range(n)))", G=g.tolist())
    model["players"]["p"]["constraints"] = limits
    expected = brute_force([1] * 9, lambda i, x: 0.5 + g[i, i] * x[i] + g[i] @ x)
    assert expected
    assert robust_points(model) == expected


@pytest.mark.parametrize(
    "model",
    [
        family(5, "3*q[i]/4 - sqrt(q[i])*sum(sqrt(q[j]) for j in range(n))"),
        family(2, "q[0]/2 - (sqrt(Q) - sqrt(q[1]))^2 if i == 0 else q[1]^2/4 - q[1]"),
    ],
)
def test_a_vertex_held_firm_without_a_gradient_is_not_passed_over(model):
    """Every player loses by leaving zero, though the slope is positive wherever the others are not at zero."""
    result = robustcheck.find(model, robust_only=True)
    assert not result.complete
    assert set(result.witness["doubtful"][0].values()) == {"0"}
    assert_rejected(forged(result, "witness.argument", "vertices") | {"complete": True}, "not settled")


@pytest.mark.parametrize(
    "payoffs",
    [
        {"x": "2*x", "y": "-2*y - sqrt(y - x)"},  # undefined next to (1, 1)
        {"x": "2*sqrt((x + y)/(2 - x^2)) - x/3", "y": "3*y - sqrt(x + y)"},  # x gains steeply at (0, 0)
    ],
)
def test_a_vertex_without_a_gradient_can_be_ruled_out(payoffs):
    assert robustcheck.find(robustcheck.game(payoffs, UNIT), robust_only=True).complete


def test_the_limit_and_the_budget_return_what_was_found():
    entry = family(20, "q[i]*(10.5 - Q + q[i])")  # Any eleven firms may enter.
    result = robustcheck.find(entry, limit=5)
    assert (result.complete, [found.verdict for found in result.equilibria]) == (False, ["robust"] * 5)
    assert "--limit" in str(result)
    result = robustcheck.find(entry, budget=1e-9)
    assert not robustcheck.verify(stored(result)).complete
    assert "--budget" in str(result)


def test_a_search_that_was_cut_short_can_be_taken_up():
    game = robustcheck.load(family(6, "q[i]*(2.5 - Q + q[i])"))
    assert not robustcheck.find(game, limit=3).complete
    assert len(robust_points(game)) == math.comb(6, 3)
    assert robustcheck.find(game, limit=20).complete


def test_progress_rises_to_one():
    from robustcheck.search.equilibria.listing import Job, find_equilibria

    shares = []
    game = robustcheck.load(family(6, "q[i]*(2.5 - Q + q[i])"))
    find_equilibria(Job(game, "2", 60, 100, True, shares.append))
    assert shares == sorted(shares)
    assert shares[0] < 0.5 < shares[-1] == pytest.approx(1)


@pytest.mark.parametrize(
    "option", [("--budget", "0"), ("--budget", "nan"), ("--limit", "0"), ("--norm", "3")]
)
def test_bad_options(option):
    done = run("find", "coordination", *option)
    assert (done.exit_code, option[0][2:] in done.stderr) == (2, True)


def test_only_games_have_equilibria_to_list():
    with pytest.raises(robustcheck.InputError, match="use certify"):
        robustcheck.find({"recursion": {"step": "1/n", "drift": {"x": "-x"}}})
