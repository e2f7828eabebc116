"""Derivatives, ranges, signs and curvature, against sympy and mpmath."""

import random

import numpy as np
import pytest
import sympy
from flint import fmpq

from robustcheck.errors import DomainError, Undecided
from robustcheck.formulas import floats
from robustcheck.formulas.curvature import is_concave
from robustcheck.formulas.derivative import derivative
from robustcheck.formulas.expression import substitute, variable
from robustcheck.formulas.intervals import INF, NEG_INF, Interval, enclose
from robustcheck.formulas.matrices import is_positive_semidefinite, nullspace, squares
from robustcheck.formulas.reals import Evaluation, bounds, sign
from robustcheck.formulas.scope import Scope
from robustcheck.formulas.symbolic import from_sympy, to_sympy

X, Y = variable("x"), variable("y")
x, y = sympy.symbols("x y", real=True)


def read(text):
    scope = Scope()
    for name in "xy":
        scope.declare(name)({})
    return scope.expression(text)


def random_sympy(rng, depth):
    if depth == 0:
        return rng.choice([x, y, x, x + y, sympy.Rational(rng.randint(1, 9), 4)])
    a, b = random_sympy(rng, depth - 1), random_sympy(rng, rng.randrange(depth))
    options = [
        lambda: a + b,
        lambda: a - b,
        lambda: a * b,
        lambda: a**3,
        lambda: a / (1 + b**2),
        lambda: (1 + a**2) ** sympy.Rational(rng.choice([-3, 1, 4]), 3),
        lambda: sympy.log(2 + a**2),
        lambda: sympy.exp(a / 5),
        lambda: rng.choice([sympy.sin, sympy.cos, sympy.tanh, sympy.atan])(a),
    ]
    return rng.choice(options)()


def box(x_range, y_range=(0, 1)):
    return {X: Interval(*map(fmpq, x_range)), Y: Interval(*map(fmpq, y_range))}


def test_derivatives_match_sympy():
    rng = random.Random(0)
    for _ in range(60):
        original = random_sympy(rng, 3)
        ours = bounds(Evaluation({X: fmpq(2, 7), Y: fmpq(-5, 3)})(derivative(read(from_sympy(original)), X)))
        theirs = sympy.diff(original, x).subs({x: sympy.Rational(2, 7), y: sympy.Rational(-5, 3)}).evalf(40)
        assert abs(sympy.Rational(str(ours.middle)) - theirs) <= 1e-18 * abs(theirs) + 1e-35


def test_derivatives_of_kinks_match_differences_away_from_ties():
    expression = read("max(x, y^2, 1 - x, 0.6)*abs(x - y) + min(x*y, x^2, 0.1)")
    xs, ys = np.random.default_rng(0).uniform(-1, 1, (2, 300))
    (slope,) = floats.evaluate([derivative(expression, X)], {X: xs, Y: ys})
    up, down = (floats.evaluate([expression], {X: xs + h, Y: ys})[0] for h in (1e-7, -1e-7))
    assert np.allclose(slope, (up - down) / 2e-7, atol=1e-6)


def test_substitution_keeps_two_ties_apart():
    (slope,) = substitute([derivative(read("max(x, 0) + max(-x, 0)"), X)], {X: fmpq(0)})
    assert enclose(slope) == (-1, 1)


def test_ranges_hold_sampled_values():
    rng = random.Random(1)
    for _ in range(100):
        original, (a, b) = random_sympy(rng, 3), sorted(rng.sample(range(-8, 9), 2))
        low, high = enclose(read(from_sympy(original)), box((f"{a}/4", f"{b}/4")))
        values = sympy.lambdify((x, y), original)(
            *np.meshgrid(np.linspace(a / 4, b / 4, 15), np.linspace(0, 1, 5))
        )
        assert float(low) - 1e-9 <= np.min(values) and np.max(values) <= float(high) + 1e-9


def test_ranges_with_infinite_ends():
    assert enclose(read("tanh(x)")) == (-1, 1)
    assert enclose(read("1/(1 + x^2)")) == (0, 1)
    assert enclose(read("x*y"), {X: Interval(fmpq(0), INF), Y: Interval(NEG_INF, fmpq(0))}) == (NEG_INF, 0)
    assert enclose(read("exp(exp(exp(100)))")).high is INF
    assert enclose(read("exp(-exp(100))")).high > 0


@pytest.mark.parametrize("text", ["1/x", "log(x)", "sqrt(x - 1/2)"])
def test_a_range_proves_the_domain(text):
    with pytest.raises(DomainError):
        enclose(read(text), box((0, 1)))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("log(6) - log(2) - log(3)", 0),
        ("sqrt(2)*sqrt(3) - sqrt(6)", 0),
        ("sqrt(3 + 2*sqrt(2)) - 1 - sqrt(2)", 0),
        ("1/(1 + sqrt(2)) + 1 - sqrt(2)", 0),
        ("exp(log(2)) - 2", 0),
        ("exp(1)*exp(2) - exp(3)", 0),
        ("sin(1)^2 + cos(1)^2 - 1", 0),
        ("log(6) - log(2) - log(3) + 10^-200", 1),
        ("sqrt(2) - sqrt(2 + 10^-300)", -1),
        ("exp(4*atan(1)*sqrt(163)) - 262537412640768744", -1),
    ],
)
def test_signs(text, expected):
    assert sign(read(text)) == expected


def test_a_number_too_close_to_zero_is_not_called_zero():
    with pytest.raises(Undecided):
        sign(read("exp(10^-9000) - 1"))


@pytest.mark.parametrize(
    ("text", "x_range", "expected"),
    [
        ("-x^(4/3)", (0, 1), True),
        ("log(x) - x*log(x)", (0, 5), True),
        ("x/(x + 1/10)", (0, 100), True),
        ("x*(x + 3)^(-2/3)", (0, 100), True),
        ("x^(1/3)*y^(2/3)", (0, 1), True),
        ("min(x, 1 - y) - abs(x - y) - sqrt(x^2 + y^2)", (0, 1), True),
        ("x*y - x^2 - y^2", (0, 1), True),
        ("x*max(0, 5 - x)", (0, 4), True),
        ("sin(x)", (0, 3), True),
        ("sin(x)", (0, 4), False),
        ("x*max(0, 5 - x)", (0, 6), False),
        ("x*y", (0, 1), False),
        ("x^(2/3)*y^(2/3)", (0, 1), False),
        ("-1/(x - 1/2)^2", (0, 1), False),
        ("-((x - 1/2)^2)^-1", (0, 1), False),
        ("sqrt((x - 1/2)^2)", (0, 1), False),
        ("-x^3", (-1, 1), False),
    ],
)
def test_concavity(text, x_range, expected):
    assert is_concave(read(text), box(x_range)) is expected


def test_what_is_proved_concave_passes_the_midpoint_test():
    rng, proved = random.Random(2), 0
    first, second = np.random.default_rng(2).uniform(0, 1, (2, 2, 200))
    for _ in range(150):
        a, b = (read(from_sympy(random_sympy(rng, depth))) for depth in (2, 1))
        expression = rng.choice([a, -a, a - 3 * X**2 - 3 * Y**2, read("min(x, 1/2)") - b * b])
        if is_concave(expression, box((0, 1)), cells=30):
            p, q, middle = (
                floats.evaluate([expression], {X: z[0], Y: z[1]})[0]
                for z in (first, second, (first + second) / 2)
            )
            assert np.all(middle >= (p + q) / 2 - 1e-10)
            proved += 1
    assert proved > 30


def test_matrices_against_numpy():
    rng = np.random.default_rng(3)
    for _ in range(100):
        factor = rng.integers(-2, 3, (4, rng.integers(1, 5)))
        matrix = factor @ np.diag(rng.choice([1, 1, 1, -1], factor.shape[1])) @ factor.T
        exact = [[fmpq(int(entry)) for entry in row] for row in matrix]
        least = np.linalg.eigvalsh(matrix)[0]
        assert is_positive_semidefinite(exact) == (least > -1e-9)
        assert is_positive_semidefinite(exact, strictly=True) == (least > 1e-9)
        assert (sum((d * np.outer(line, line) for d, line in squares(exact)), 0 * matrix) == matrix).all()
        assert len(nullspace(exact, 4)) == 4 - np.linalg.matrix_rank(matrix)


def test_sympy_round_trip():
    original = sympy.Max(x, 0) ** 2 / (1 + sympy.Abs(y)) + sympy.sqrt(2) * sympy.pi * sympy.exp(x)
    assert to_sympy(read(from_sympy(original))) == original
