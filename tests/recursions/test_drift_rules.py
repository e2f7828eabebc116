"""The rules for h∞ and the Lipschitz constant, on known shapes and against plain evaluation."""

import random
from fractions import Fraction

import mpmath
import pytest
from helpers import assert_rejected, forged

import robustcheck
from robustcheck.check.recursions.fields import Field
from robustcheck.check.recursions.rule import scaling_limit
from robustcheck.formulas.intervals import INF
from robustcheck.formulas.printing import to_text

FUNCTIONS = {name: getattr(mpmath, name) for name in ("exp", "log", "sqrt", "sin", "cos", "tanh", "atan")}
UNARY = [
    "abs(A)", "tanh(A)", "atan(A)", "sin(A)", "max(A, 0)", "min(A, 1)", "-3*A + 1", "A/2", "sqrt(2)*A",
    "log(1 + exp(A))", "sqrt(1 + A^2)", "A/(1 + abs(A))", "1/(1 + exp(-A))", "exp(-A^2)", "A*tanh(A)",
    "A^3/(1 + A^2)", "log(2 + A^2)", "exp(min(A, 0))", "A^2", "sqrt(abs(A))", "exp(A)/(3 + exp(A))",
]  # fmt: skip
BINARY = [
    "A + B", "A - 2*B", "max(A, B)", "min(A, B)", "log(exp(A) + 2*exp(B))", "sqrt(A^2 + 3*B^2)", "A*B",
    "A/sqrt(1 + A^2 + B^2)", "A/max(1, sqrt(A^2 + B^2))", "2*exp(A)/(exp(A)/3 + exp(B))", "A/(1 + B^2)",
    "(A*exp(A) + B*exp(B))/(exp(A) + exp(B))", "sqrt(1 + A^2 + A*B + B^2)", "tanh(A)*sin(B)",
    "(abs(A)^3 + B^4/(1 + abs(B)))^(1/3)", "A*exp(-A^2 - B^2)",
]  # fmt: skip


def value(formula, x, y):
    with mpmath.workdps(80):
        return eval(formula.replace("^", "**"), FUNCTIONS | {"x": mpmath.mpf(x), "y": mpmath.mpf(y)})


def random_formula(rng, depth):
    if not depth:
        return rng.choice(["x", "y", "x - y", "2*y + 1"])
    shape = rng.choice(rng.choice([UNARY, BINARY]))
    first, second = (f"({random_formula(rng, rng.randrange(depth))})" for _ in "AB")
    return shape.replace("A", first).replace("B", second)


def certify(x, y="-y", **options):
    return robustcheck.certify(robustcheck.recursion({"x": x, "y": y}, **options))


def check_against_evaluation(formula, rng):
    """Whether each of the two rules applied."""
    model = robustcheck.recursion({"x": formula, "y": "0"})
    field = Field(model.variables, model.drift)
    constant, limit = field.lipschitz(), scaling_limit(field)
    for _ in range(25):
        x, y = (rng.choice([0, 1, 1]) * rng.gauss(0, 1) * 10 ** rng.uniform(-1, 2) for _ in "xy")
        if constant is not INF:
            u, v = x + rng.choice([-1, 1]) / 1024, y + rng.choice([-1, 1]) / 1024
            assert abs(value(formula, u, v) - value(formula, x, y)) * 1024 <= float(constant) + 1e-7, formula
        if limit:
            with mpmath.workdps(80):
                c = mpmath.mpf(10) ** 40
                scaled = value(formula, c * x, c * y) / c
            assert abs(scaled - value(to_text(limit.h[0]), x, y)) < 1e-6, formula
    return constant is not INF, limit is not None


def test_random_formulas_agree_with_scaling_and_difference_quotients():
    rng = random.Random(1)
    applied = [check_against_evaluation(random_formula(rng, 2), rng) for _ in range(60)]
    assert sum(lipschitz for lipschitz, _ in applied) >= 40
    assert sum(limit for _, limit in applied) >= 40


@pytest.mark.parametrize(
    ("term", "limit"),
    [
        ("x*exp(x)/(1 + exp(x))", "max(x, 0)"),
        ("x*(1 + tanh(x + x^3/20))/2", "max(x, 0)"),
        ("max(-1, min(1, x))^3 + 2^(-y^2)", "0"),
        ("log(exp(2*x) + exp(-y) + 5)/2", "max(x, -y/2, 0)"),
        ("(x*exp(-2*x) + y*exp(-2*y))/(exp(-2*x) + exp(-2*y))", "min(x, y)"),
        ("x*exp(x)/(exp(x) + exp(y))/2 + 1 + y*exp(y)/(exp(x) + exp(y))/2", "max(x, y)/2"),
        ("sqrt(x^2 + x + 1)", "abs(x)"),
        ("(1 + x^4 + y^4)^(1/4)", "(x^4 + y^4)^(1/4)"),
        ("(x - y)*atan(x - y)", "2*atan(1)*abs(x - y)"),
        ("x*(1 + 1/(1 + x^2 + y^2))", "x"),
    ],
)
def test_known_limits(term, limit):
    result = certify(f"-9*x + {term}")
    assert result.verdict == "bounded"
    for point in [(3, 1), (-2, 5), (1, -4), (-1, -3)]:
        assert abs(value(result.scaling_limit["x"], *point) - value(f"-9*x + {limit}", *point)) < 1e-12
    assert check_against_evaluation(term, random.Random(0)) == (True, True)


@pytest.mark.parametrize(
    ("drift", "first", "second"),
    [
        ("-x^3", "refuted", "refuted"),
        ("-x + sin(x^2)", "refuted", "proved"),
        ("-x + sqrt(abs(x - 2))", "refuted", "proved"),
        ("-x + tanh(x*y)", "refuted", "proved"),
        ("-x + x*y", "refuted", "refuted"),
        ("-x + x/x", "refuted", "undecided"),
        ("-log(x)", "refuted", "undecided"),
        ("-x*(2 + sin(log(1 + x^2)))", "proved", "refuted"),
        ("-tanh(x)", "proved", "refuted"),
    ],
)
def test_refutations(drift, first, second):
    result = certify(drift)
    assert (result.assumptions["1i"], result.assumptions["1ii"]) == (first, second)
    assert result.exit_status == 1
    assert "does not show that the iterates diverge" in str(result)
    assert_rejected(forged(result, "verdict", "bounded"))
    harmless = forged(result, "model.recursion.drift.0.1", "-x + sin(x)")
    assert_rejected(harmless)


def test_a_limit_that_no_formula_states_is_undecided():
    result = certify("-x + x*y/sqrt(1 + x^2 + y^2)/2")
    assert (result.verdict, result.scaling_limit, result.exit_status) == ("undecided", None, 3)


def test_unequal_shares_are_not_taken_for_a_mean():
    result = certify("-9*x + x*exp(x)/(exp(x) + exp(y)) + 2*y*exp(y)/(exp(x) + exp(y))")
    assert "proved" not in (result.assumptions["1i"], result.assumptions["1ii"])


def test_forged_constant_and_limit():
    result = certify("-x + max(y, 0)/2 + 1", "-y + tanh(x)/2")
    assert Fraction(result.lipschitz) == Fraction(3, 2)
    assert_rejected(forged(result, "witness.lipschitz", "7/5") | {"lipschitz": "7/5"}, "Lipschitz")
    assert_rejected(forged(result, "scaling_limit.x", "-x"))


@pytest.mark.parametrize("test", ["undefined", "cusp", "slope"])
def test_a_lipschitz_drift_cannot_be_refuted(test):
    path = {"test": test, "component": 0, "through": {}, "along": {"0": "1"}, "in": 0, "phase": 0}
    assert_rejected(forged(certify("-x + sin(x)"), "witness", {"not_lipschitz": path}), "defined|unbounded")


def test_a_bounded_wave_does_not_refute_the_limit():
    path = {"test": "limit", "component": 0, "through": {}, "along": {"0": "1"}, "phases": [0, 1]}
    assert_rejected(forged(certify("-x + sin(x)"), "witness", {"no_limit": path}), "oscillate")
