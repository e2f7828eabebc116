"""Random games and polytopes against SciPy's linear programs and brute force."""

import itertools
import math

import numpy as np
import pytest
from flint import fmpq
from scipy.optimize import linprog

import robustcheck
from robustcheck.check.games.conic import conic_margin
from robustcheck.check.games.margin import player_margin
from robustcheck.formulas.reals import to_float
from robustcheck.models.games.polyhedra import Polyhedron, Row, sparse
from robustcheck.search.games.conic import conic_witness


def combination(weights, names):
    return " + ".join(f"({weight})*{name}" for weight, name in zip(weights, names, strict=True))


def cone_game(rows, v):
    names = [f"x{k}" for k in range(len(v))]
    constraints = [f"{combination(row, names)} <= 0" for row in rows if row.any()]
    bounds = dict.fromkeys(names, (-1, 1))
    return robustcheck.game(
        {tuple(names): combination(v, names)}, constraints, bounds=bounds, point=dict.fromkeys(names, 0)
    )


def random_cone(rng):
    size = rng.integers(2, 5)
    rows = rng.integers(-2, 3, (rng.integers(1, 8), size))
    rows = rows * np.where(rows.sum(axis=1) > 0, -1, 1)[:, None]
    return rows, rng.integers(0, 3, len(rows)) @ rows + rng.choice([0, 0, 0, 1]) * rng.integers(-1, 2, size)


def least_loss(rows, v, norm):
    """The margin as the least loss over each facet of the unit sphere."""
    size, values = len(v), []
    if norm == "inf":
        for k, side in itertools.product(range(size), (1, -1)):
            limits = [(side, side) if j == k else (-1, 1) for j in range(size)]
            values.append(linprog(-v, rows, np.zeros(len(rows)), bounds=limits).fun)
    for signs in itertools.product((1, -1), repeat=size) if norm == 1 else ():
        limits = [(0, 1) if s > 0 else (-1, 0) for s in signs]
        values.append(linprog(-v, rows, np.zeros(len(rows)), [signs], [1], bounds=limits).fun)
    return min((value for value in values if value is not None), default=math.inf)


@pytest.mark.parametrize("norm", [1, "inf"])
def test_margins_on_random_vertices(norm):
    rng, seen = np.random.default_rng(0), set()
    for _ in range(60):
        rows, v = random_cone(rng)
        result, expected = robustcheck.certify(cone_game(rows, v), norm=norm), least_loss(rows, v, norm)
        seen.add(result.verdict)
        assert result.verdict == (
            "robust" if expected > 1e-9 else "not-robust" if expected > -1e-9 else "not-equilibrium"
        )
        assert expected < -1e-9 or float(result.margin) == pytest.approx(expected, abs=1e-9)
    assert len(seen) == 3


def test_the_solver_route_brackets_the_closed_form():
    rng = np.random.default_rng(1)
    for norm in ["1", "2", "inf"] * 6:
        game = cone_game(*random_cone(rng))
        (view,) = game.views(game.read_point())
        if not view.cone.rows:
            continue
        exact, solved = player_margin(view, norm), conic_margin(view, norm, conic_witness(view, norm))
        assert solved.verdict == exact.verdict
        if exact.verdict == "robust" and exact.direction:
            margin = to_float(exact.lower)
            assert (
                0.9 * margin
                <= to_float(solved.lower)
                <= margin * (1 + 1e-12)
                <= to_float(solved.upper) + 1e-9
            )


def test_the_exact_simplex_method():
    rng, seen = np.random.default_rng(2), set()
    for _ in range(200):
        table, objective = rng.integers(-3, 4, (7, 4)), rng.integers(-2, 3, 3)
        equalities = rng.integers(0, 3)
        rows = [
            Row(sparse(fmpq(int(x)) for x in row[:3]), fmpq(int(row[3])), k < equalities)
            for k, row in enumerate(table)
        ]
        fixed, free = table[:equalities], table[equalities:]
        problem = free[:, :3], free[:, 3], fixed[:, :3], fixed[:, 3], (None, None)
        polyhedron = Polyhedron(3, rows)
        assert polyhedron.empty == (linprog(np.zeros(3), *problem).status == 2)
        if not polyhedron.empty:
            ours, theirs = (
                polyhedron.maximum(sparse(fmpq(int(x)) for x in objective)),
                linprog(-objective, *problem),
            )
            assert (ours is None) == (theirs.status != 0)
            assert ours is None or float(ours) == pytest.approx(-theirs.fun)
            seen.add(ours is None)
    assert len(seen) == 2


def test_nash_status_against_a_fine_grid():
    rng, grid, seen = np.random.default_rng(3), np.linspace(-1, 1, 4001), set()
    for _ in range(150):
        weights, start = rng.integers(-2, 3, 5), rng.choice([-1, 0])
        weights[0] = rng.choice([0, -1]) if start == 0 else 0
        payoff = combination(weights, [f"x^{k}" for k in range(1, 6)])
        status = robustcheck.certify(robustcheck.game({"x": payoff}, [f"{start} <= x <= 1"]), "x=0").nash
        xs = grid[grid >= start]
        values = np.polyval([*weights[::-1], 0], xs)
        seen.add(status)
        assert (status != "no") == (values[np.abs(xs) < 0.01].max() <= 0)
        assert (status == "global") == (values.max() <= 1e-12)
    assert seen == {"global", "local", "no"}


def test_finite_games_agree_with_their_formulas():
    rng = np.random.default_rng(4)
    for _ in range(40):
        shape = tuple(rng.integers(1, 4, rng.integers(1, 4)))
        game = robustcheck.game([rng.integers(0, 3, shape) / 10 for _ in shape])
        weights = [rng.multinomial(rng.choice([1, 1, 2]), np.ones(n) / n) for n in shape]
        mixes = [list(w / w.sum()) for w in weights]
        ours, theirs = robustcheck.certify(game, mixes), robustcheck.certify(game.as_formulas(), {"x": mixes})
        assert (ours.verdict, ours.nash, ours.margin) == (theirs.verdict, theirs.nash, theirs.margin)


def test_strict_profiles_by_brute_force():
    rng = np.random.default_rng(5)
    for _ in range(60):
        shape = tuple(rng.integers(1, 4, rng.integers(1, 5)))
        arrays = [rng.integers(0, 4, shape) for _ in shape]
        expected = [
            p
            for p in np.ndindex(shape)
            if all(
                a[p] > a[(*p[:i], k, *p[i + 1 :])]
                for i, a in enumerate(arrays)
                for k in range(shape[i])
                if k != p[i]
            )
        ]
        assert robustcheck.game(arrays).strict_profiles() == expected
