"""Steps, schedules, clocks, noise and bias."""

import mpmath
import pytest
from helpers import assert_rejected, forged

import robustcheck
from robustcheck.check.stochastic.germs import T, germ
from robustcheck.formulas.reals import to_float
from robustcheck.formulas.scope import Scope


def certify(**options):
    options.setdefault("updates", "round-robin")
    return robustcheck.certify(robustcheck.recursion({"x": "-x", "y": "-y"}, **options))


def letters(result, *clauses):
    return "".join(result.assumptions[clause][0] for clause in clauses)


@pytest.mark.parametrize(
    ("step", "expected", "synchronous"),
    [
        ("10/(n + 100)", "ppp", True),
        ("log(n)/n", "ppp", True),
        ("1/((n + 1)*log(n + 1))", "ppp", True),
        ("1/(n*log(n + 1)*log(log(n + 2)))", "ppp", True),
        ("min(1/2, log(1 + 1/n))", "ppp", True),
        ("1/sqrt(n^2 - n + 1)", "ppp", True),
        ("(1 + sin(n)/n^2)/n", "ppp", True),
        ("n^(-2/3)", "ppr", True),
        ("1/n + n^(-sqrt(2)/2)", "ppr", True),
        ("1/(sqrt(n)*log(n + 1))", "ppr", True),
        ("sqrt(n + 1) - sqrt(n)", "rpr", False),
        ("0.1", "rpr", False),
        ("1/(n*log(n + 1)^2)", "rpp", False),
        ("0.99^n", "rrp", False),
        ("-1/n", "ruu", False),
        ("1/(n + sin(n)/2)", "upp", True),
    ],
)
def test_step_sizes(step, expected, synchronous):
    result = certify(step=step)
    assert letters(result, "3i", "3ii", "3iii") == expected
    assert (result.verdict == "bounded") == (expected == "ppp")
    assert ("Repair: 1/n satisfies it" in " ".join(str(result).split())) == (expected != "ppp")
    assert (certify(step=step, updates="all").verdict == "bounded") == synchronous


@pytest.mark.parametrize(
    "formula",
    [
        "sqrt(t^2 + t) - t",
        "t*(atan(t) - 2*atan(1))",
        "log(1 + exp(t)) - t",
        "(1 - tanh(t))*exp(2*t)",
        "t^3*(sin(1/t) - 1/t)",
        "(1 + 1/t)^t",
        "log(t + 1) - log(t)",
        "max(t, t^2/(t + 1)) - abs(1 - t)",
        "exp(-t^2 + 3*t)*2^t",
    ],
)
def test_leading_terms_match_large_arguments(formula):
    scope = Scope()
    scope.values["t"] = T
    size, coefficient = germ(scope.expression(formula)).terms[0]
    with mpmath.workdps(2000):
        t, names = mpmath.mpf(1000), {name: getattr(mpmath, name) for name in dir(mpmath)}
        a, b, p, r, _ = map(to_float, size)
        leading = to_float(coefficient) * mpmath.exp(a * t**2 + b * t) * t**p * mpmath.log(t) ** r
        assert abs(eval(formula.replace("^", "**"), names | {"t": t}) / leading - 1) < 0.01


@pytest.mark.parametrize(
    ("options", "expected", "verdict"),
    [
        ({"updates": ["27/28", "1/28"]}, "pp", "bounded"),
        ({"updates": [[0, 1], [1, 0]]}, "pp", "bounded"),
        ({"updates": [1, 0]}, "ru", "hypothesis-fails"),
        ({"updates": [[0.5, 0.5], [0, 1]]}, "ru", "hypothesis-fails"),
        ({"updates": [[1, 0], [1, 0]]}, "ru", "hypothesis-fails"),
        ({"updates": "adaptive"}, "aa", "bounded"),
        ({"updates": "adaptive", "step": "1/((n + 1)*log(n + 1))"}, "ap", "bounded"),
        ({"updates": "uniform", "clock": "global"}, "pp", "hypothesis-fails"),
        ({"updates": "all", "clock": "global"}, "pp", "bounded"),
    ],
)
def test_schedules(options, expected, verdict):
    result = certify(**options)
    assert (letters(result, "4i", "4ii"), result.verdict) == (expected, verdict)
    assert ("if you grant" in str(result)) == ("a" in expected)


@pytest.mark.parametrize(
    ("kind", "formula", "status"),
    [
        ("noise", "sqrt(1 + x^2 + y^2)", "proved"),
        ("noise", "x*y/(1 + abs(x)) + 1/n", "proved"),
        ("noise", "log(1 + exp(x))", "proved"),
        ("noise", "x*y", "refuted"),
        ("noise", "x*log(2 + x^2)", "refuted"),
        ("noise", "log(n)", "refuted"),
        ("noise", "sqrt(x)", "refuted"),
        ("bias", "(1 + abs(x))/log(n + 1)", "proved"),
        ("bias", "x*sin(n)*0.9^n", "proved"),
        ("bias", "x/(n + x^2)", "proved"),
        ("bias", "cos(y)*sin(x/n)", "proved"),
        ("bias", "1/1000", "refuted"),
        ("bias", "tanh(x)*n/(n + 1)", "refuted"),
        ("bias", "abs(x)^(3/2)/n", "refuted"),
        ("bias", "sin(n)", "undecided"),
    ],
)
def test_noise_and_bias(kind, formula, status):
    clause = "2i" if kind == "noise" else "2ii"
    result = certify(**{kind: formula})
    assert result.assumptions[clause] == status
    if status == "refuted":
        assert_rejected(forged(result, f"model.recursion.{kind}", "x/n"), "not proved|is defined")
        assert_rejected(forged(certify(), f"model.recursion.{kind}", formula), "verdict")
