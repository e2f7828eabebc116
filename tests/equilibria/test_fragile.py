"""Equilibria that are not vertices: exact, enclosed, on curves and in continua."""

import itertools
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy
from helpers import stored

import robustcheck
from robustcheck.check.equilibria.entry import derive_entry
from robustcheck.check.equilibria.monotone import lipschitz, modulus
from robustcheck.search.equilibria.nearby import propose_nearby

UNIT = ["0 <= x <= 1", "0 <= y <= 1"]


def found(payoffs, constraints=(), **options):
    return robustcheck.verify(stored(robustcheck.find(robustcheck.game(payoffs, constraints), **options)))


def values(point):
    return tuple(map(Fraction, point.values()))


def assert_encloses(entry, expected):
    for got, true in zip(values(entry.point), expected, strict=True):
        assert abs(sympy.N(sympy.sympify(true) - got, 60)) <= Fraction(entry.radius) < 1e-15


@pytest.mark.parametrize(
    ("payoffs", "constraints", "expected"),
    [
        ({"x": "2*x - exp(x)"}, ["0 <= x <= 1000"], ["log(2)"]),
        ({"x": "-x*log(x)"}, UNIT[:1], ["exp(-1)"]),
        ({"x": "x", "y": "x*y - y^3"}, ["0 <= x <= sqrt(2)", UNIT[1]], ["sqrt(2)", "sqrt(sqrt(2)/3)"]),
        ({("x", "y"): "x + 2*y"}, ["x^2 + y^2 <= 1"], ["1/sqrt(5)", "2/sqrt(5)"]),
        (
            {("x", "y"): "x - x*log(x) - y*log(y)"},
            ["x >= 0", "y >= 0", "x + y == 1"],
            ["E/(1 + E)", "1/(1 + E)"],
        ),
    ],
)
def test_irrational_equilibria_are_enclosed(payoffs, constraints, expected):
    result = found(payoffs, constraints)
    (entry,) = result.equilibria
    assert (result.complete, entry.verdict, entry.nash) == (True, "not-robust", "global")
    assert_encloses(entry, expected)


def test_firm_players_get_their_margins():
    result = found({"x": "x*(2 + y)", "y": "2*y - exp(y)"}, UNIT)
    firm, free = result.equilibria[0].players
    assert (firm["verdict"], free["verdict"]) == ("robust", "not-robust")
    assert Fraction(firm["margin"]["lower"]) < 2 + sympy.log(2) < Fraction(firm["margin"]["upper"])
    assert "held firm: p1 (margin ≈2.69315)" in str(result)
    assert "free to drift: p2" in str(result)


@pytest.mark.parametrize(("norm", "margin"), [(1, 1 / (1 + 3**0.5)), (2, 1 / 2), ("inf", 3**-0.5)])
def test_an_irrational_corner_of_a_lens_is_robust(norm, margin):
    result = found({("x", "y"): "y"}, ["(x - 1)^2 + y^2 <= 4", "(x + 1)^2 + y^2 <= 4"], norm=norm)
    (entry,) = result.equilibria
    assert_encloses(entry, [0, "sqrt(3)"])
    assert (result.complete, result.unique) == (True, True)
    assert entry.margin.lower <= margin <= entry.margin.upper < entry.margin.lower + 1e-12


def test_a_curved_set_says_what_was_not_covered():
    result = found({("x", "y", "z"): "x/2 - z + z^2/100"}, ["x^2 + y^2 <= z^2", "0 <= z <= 1"])
    assert (result.complete, values(result.equilibria[0].point)) == (False, (0, 0, 0))
    assert result.equilibria[0].verdict == "robust"
    assert "curved" in str(result)


def test_a_disc_has_no_robust_point():
    result = found({("x", "y"): "x^2 + x"}, ["x^2 + y^2 <= 1"])
    assert result.complete
    assert {(1, 0), (-1, 0)} <= {values(entry.point) for entry in result.equilibria}


def test_concavity_does_not_cross_a_pole():
    result = found({"x": "-(x - 1/2)^(-2)/1000 + x - 2*x^3"}, UNIT[:1])
    assert sorted(entry.nash for entry in result.equilibria) == ["local", "local"]


def test_maxima_and_minima_are_told_apart():
    result = found({"x": "sin(x) - x/10"}, ["0 <= x <= 10"])
    status = {round(float(values(entry.point)[0]), 2): entry.nash for entry in result.equilibria}
    assert status.pop(1.47) in ("global", "local")
    assert status == {7.75: "local", 4.81: "no"}


@pytest.mark.parametrize("seed", range(12))
def test_affine_games_against_solving_every_face(seed):
    generator, n = np.random.default_rng(seed), 3
    g, b = generator.integers(-99, 100, (n, n)), generator.integers(-60, 61, n)
    np.fill_diagonal(g, -generator.integers(1, 40, n))
    expected = set()
    for face in itertools.product((-1, 1, None), repeat=n):
        rows = [g[i] if side is None else np.eye(n, dtype=int)[i] for i, side in enumerate(face)]
        right = [-b[i] if side is None else side for i, side in enumerate(face)]
        x = sympy.Matrix(np.array(rows)).solve(sympy.Matrix(right))
        v = sympy.Matrix(g) * x + sympy.Matrix(b)
        if all(abs(x[i]) <= 1 and v[i] * (side or 0) >= 0 for i, side in enumerate(face)):
            expected.add(tuple(Fraction(str(a)) for a in x))
    payoffs = {
        x: f"{x}*({b[i]} + ({g[i, 0]})*x + ({g[i, 1]})*y + ({g[i, 2]})*z - ({g[i, i]})*{x}/2)"
        for i, x in enumerate("xyz")
    }
    result = found(payoffs, [f"-1 <= {x} <= 1" for x in "xyz"])
    assert sorted(values(entry.point) for entry in result.equilibria) == sorted(expected)
    assert not result.unique or len(expected) == 1


def test_many_firms_with_isoelastic_demand():
    """With price 100 Q^(-2/3) and 40 active firms, 100 Q^(-2/3) (40 − 2/3) = Σc."""
    firm = {"for": "i in range(40)", "variables": ["q[i]"], "constraints": ["0 <= q[i] <= 100"]}
    firm["payoff"] = "q[i]*100*sum(q)^(-2/3) - (1 + i/2000)*q[i]"
    result = robustcheck.verify(stored(robustcheck.find({"players": {"firm": firm}})))
    (entry,) = result.equilibria
    with mpmath.workdps(50):
        total = (mpmath.mpf(11800) / 3 / mpmath.mpf("40.39")) ** 1.5
        assert abs(Fraction(str(total)) - sum(values(entry.point))) <= 40 * Fraction(entry.radius)
    assert (result.complete, entry.nash) == (True, "global")


@pytest.mark.parametrize("benefit", ["2*(x + y) - (x + y)^2/2", "2*log(1 + x + y)"])
def test_a_public_good_has_one_segment(benefit):
    (entry,) = found({"x": f"{benefit} - x", "y": f"{benefit} - y"}, UNIT).equilibria
    assert entry.continuum["dimension"] == 1
    assert [set(map(values, piece)) for piece in entry.continuum["pieces"]] == [{(0, 1), (1, 0)}]


def test_a_curved_continuum_is_flagged():
    result = found({"x": "-(x*y - 1)^2", "y": "-(x*y - 1)^2"}, ["1/2 <= x <= 2", "1/2 <= y <= 2"])
    assert 1 <= len(result.equilibria) <= 3
    assert "curved continuum" in str(result)


def test_a_segment_beside_a_strict_equilibrium():
    result = found([[[2, 0], [2, 1]], [[3, 0], [0, 1]]])
    strict, segment = result.equilibria
    assert (strict.verdict, strict.strategies) == ("robust", [["0", "1"], ["0", "1"]])
    (piece,) = segment.continuum["pieces"]
    assert set(map(values, piece)) == {(1, 0, 1, 0), (Fraction(1, 4), Fraction(3, 4), 1, 0)}


@pytest.mark.parametrize("seed", range(16))
def test_finite_games_against_brute_force(seed):
    generator = np.random.default_rng(seed)
    shape = [(3, 4), (4, 4), (2, 2, 2), (2, 3, 2)][seed % 4]
    payoffs = generator.integers(0, 3 if seed < 8 else 10**6, (len(shape), *shape))
    strict, weak = set(), set()
    for profile in itertools.product(*map(range, shape)):
        gaps = [
            payoffs[i][profile] - payoffs[i][(*profile[:i], k, *profile[i + 1 :])]
            for i in range(len(shape))
            for k in range(shape[i])
            if k != profile[i]
        ]
        if min(gaps) >= 0:
            (strict if min(gaps) else weak).add(
                tuple(int(k == a) for a, n in zip(profile, shape, strict=True) for k in range(n))
            )
    result = found(list(payoffs))
    assert result.complete
    assert {values(entry.point) for entry in result.equilibria if entry.verdict == "robust"} == strict
    pieces = [
        entry.get("continuum", {"pieces": [[entry["point"]]]})["pieces"] for entry in result["equilibria"]
    ]
    assert weak <= {values(corner) for own in pieces for piece in own for corner in piece}
    assert seed < 8 or len(result.equilibria) % 2 == 1  # Wilson's oddness theorem


def test_a_large_finite_game_says_what_was_not_searched():
    result = robustcheck.find([np.eye(30), np.eye(30)])
    assert (result.complete, len(result.equilibria)) == (True, 30)
    assert "were not searched for" in str(result)
    assert not robustcheck.find([np.eye(30), np.eye(30)], limit=29).complete


def test_the_equilibrium_beside_a_rounded_point():
    game = robustcheck.game({"x": "x*(9 - x - y)", "y": "y*(8 - x - y)"}, ["0 <= x <= 10", "0 <= y <= 10"])
    witness = propose_nearby(game, game.read_point("x=3.3333,y=2.3333"), "2")
    assert derive_entry(game, witness, "2")["point"] == {"x": "10/3", "y": "7/3"}
    assert propose_nearby(game, game.read_point("x=5,y=5"), "2") is None
    finite = robustcheck.load([[[2, 0], [0, 1]], [[1, 0], [0, 2]]])
    witness = propose_nearby(finite, finite.read_point("[0.67,0.33],[0.33,0.67]"), "2")
    assert derive_entry(finite, witness, "2")["strategies"] == [["2/3", "1/3"], ["1/3", "2/3"]]
    disc = robustcheck.game({("x", "y"): "x + y"}, ["x^2 + y^2 <= 1"])
    assert "radius" in derive_entry(disc, propose_nearby(disc, disc.read_point("x=0.707,y=0.707"), "2"), "2")


@pytest.mark.parametrize("seed", range(30))
def test_monotonicity_constants_against_eigenvalues(seed):
    generator = np.random.default_rng(seed)
    n = int(generator.integers(2, 7))
    u, w = generator.integers(-1, 5, n), generator.integers(1, 3, n)
    dense = generator.integers(-2, 3, (n, n)) * (seed % 2)
    jacobian = dense - np.outer(u, w) - np.diag(generator.integers(0, 9, n))
    payoffs = {
        f"x{i}": f"x{i}*(0" + "".join(f" + ({a}/{1 + (i == j)})*x{j}" for j, a in enumerate(row)) + ")"
        for i, row in enumerate(jacobian)
    }
    game = robustcheck.game(payoffs, [f"0 <= {x} <= 1" for x in payoffs])
    least = np.linalg.eigvalsh(-(jacobian + jacobian.T) / 2)[0]
    if least < -1e-9:
        assert modulus(game) is None
    else:
        assert (least > 1e-9) == (modulus(game) > 0)
        assert float(modulus(game)) <= least + 1e-9
    assert float(lipschitz(game)) >= np.linalg.norm(jacobian, 2) - 1e-9


@pytest.mark.parametrize(
    ("payoff", "strong", "bounded"),
    [("-x^(4/3)", True, False), ("log(x) - x", True, False), ("-exp(x)", True, True), ("-x^4", False, True)],
)
def test_monotonicity_at_the_edge_of_a_domain(payoff, strong, bounded):
    game = robustcheck.game({"x": payoff}, UNIT[:1])
    assert (modulus(game) > 0, lipschitz(game) is not None) == (strong, bounded)


@pytest.mark.parametrize(
    "payoff", ["2*abs(x - 1/2) - x^2", "log(abs(x - 1/2)) - x^2", "sin(9*x) - x^2", "-(x - 1/2)^(-2)"]
)
def test_kinks_poles_and_waves_are_not_monotone(payoff):
    assert modulus(robustcheck.game({"x": payoff}, UNIT[:1])) is None


def test_a_solution_beyond_a_flat_stretch():
    """Energy-efficient power control, on which Newton's method strays from every start."""
    payoffs = {x: f"(1 - exp(-{x}/(0.1 + {y}/10)))^4/{x}" for x, y in ("xy", "yx")}
    (entry,) = robustcheck.find(robustcheck.game(payoffs, ["0.01 <= x <= 10", "0.01 <= y <= 10"])).equilibria
    assert (entry.nash, round(float(Fraction(entry["point"]["x"])), 4)) == ("global", 0.3049)


def test_the_nash_status_of_enclosed_points():
    """x³ − 6x has a local peak at −√2, which x = 3 beats, and a trough at √2."""
    entries = robustcheck.find(robustcheck.game({"x": "x^3 - 6*x"}, ["-3 <= x <= 3"])).equilibria
    enclosed = {round(float(Fraction(e["point"]["x"])), 3): e.nash for e in entries if "radius" in e.claims}
    assert enclosed == {-1.414: "local", 1.414: "no"}
