"""The ladder for the stability of h∞, and the proofs of convergence."""

import math
from fractions import Fraction

import numpy as np
import pytest
from helpers import assert_rejected, forged, stored
from scipy.optimize import fsolve

import robustcheck

TURNING = ("y", "-x + max(y, 0)/2 - min(y, 0)")
SPIRAL = ("y", "-x + max(y, 0) - min(y, 0)/2")
ROTATING = ("-x - 5*y + tanh(y)/2", "5*x - y + max(x, 0)/2 + 1")
WEIGHTED = ("-x + 10*max(y, 0) + 1", "-y + max(x, 0)/20")
ROUND = ("y", "-x - y + 0.9*sqrt(x^2 + y^2)")
CURVED = ("-x + 2*sqrt(x^2 + y^2)", "-y + sqrt(x^2 + 3*y^2)")


def certify(drift):
    return robustcheck.certify(
        robustcheck.recursion(dict(zip("xyz", drift, strict=False)), updates="uniform")
    )


@pytest.mark.parametrize(
    ("drift", "status", "method"),
    [
        (("-x/1000 + 1000*y", "-y/1000"), "proved", "signs"),
        (("x - 2*y", "2*x - 2*y"), "proved", "eigenvalues"),
        (("y", "-x"), "refuted", "eigenvalues"),
        (WEIGHTED, "proved", "max-norm"),
        (ROTATING, "proved", "quadratic"),
        (("-x + sqrt(2)*y", "-y - sqrt(3)*x"), "proved", "quadratic"),
        (("y", "-x - y + 0.4*sqrt(x^2 + y^2)"), "proved", "quadratic"),
        (TURNING, "proved", "piecewise-quadratic"),
        (SPIRAL, "refuted", "piecewise-quadratic"),
        (("-x + max(x, y)", "-y + max(x, y)"), "refuted", "ray"),
        (("-x + 12345*abs(y)", "-y + abs(x)/12345"), "refuted", "ray"),
        (ROUND, "proved", "polar"),
        (("y", "-x + 0.55*sqrt(2)*max(y, 0) - min(y, 0)/2"), "refuted", "polar"),
        (CURVED, "refuted", "enclosed-ray"),
        (("y", "-x - max(x, 0)"), "refuted", "volume"),
    ],
)
def test_each_rung(drift, status, method):
    result = certify(drift)
    assert (result.assumptions["1ii"], result.witness["stability"][0]["method"]) == (status, method)
    assert robustcheck.verify(stored(result)).claims == result.claims


@pytest.mark.parametrize("size", [2, 3, 6, 20])
def test_linear_fields_agree_with_their_eigenvalues(size):
    rng = np.random.default_rng(size)
    for shift in (-0.01, 0.01, -1, 1):
        matrix = rng.normal(size=(size, size))
        matrix = (matrix - (np.linalg.eigvals(matrix).real.max() + shift) * np.eye(size)).round(4)
        offset = rng.integers(-5, 5, size)
        result = robustcheck.certify(robustcheck.recursion(matrix=matrix, offset=offset))
        assert result.verdict == ("bounded" if shift > 0 else "hypothesis-fails")
        if shift > 0:
            found = [float(Fraction(low)) for low, _ in result.limit.values()]
            assert np.allclose(found, np.linalg.solve(matrix, -offset))


def planar_growth(linear, kink):
    """The sign of growth of ẋ = linear x + kink |x₀|: from its rays if it has any, else over one turn."""
    angles = (np.arange(20_000) + 0.5) * 2 * np.pi / 20_000
    unit = np.array([np.cos(angles), np.sin(angles)])
    flow = linear @ unit + np.outer(kink, np.abs(unit[0]))
    radial, turning = (unit * flow).sum(0), unit[0] * flow[1] - unit[1] * flow[0]
    rays = turning * np.roll(turning, 1) <= 0
    return radial[rays].max() if rays.any() else (radial / np.abs(turning)).mean()


def test_planar_piecewise_linear_fields_agree_with_polar_coordinates():
    rng, seen = np.random.default_rng(3), set()
    for _ in range(25):
        linear, kink = (rng.normal(size=(2, 2)) - 0.6 * np.eye(2)).round(2), rng.normal(size=2).round(2)
        if abs(growth := planar_growth(linear, kink)) > 0.05:
            result = certify([f"{a}*x + {b}*y + {c}*abs(x)" for (a, b), c in zip(linear, kink, strict=True)])
            assert result.assumptions["1ii"] == ("proved" if growth < 0 else "refuted")
            seen.add(result.verdict)
    assert len(seen) == 2


@pytest.mark.parametrize(("discount", "verdict"), [("0.95", "bounded"), (1, "hypothesis-fails")])
@pytest.mark.parametrize("best", ["max(Q[s][0], Q[s][1])", "log(exp(Q[s][0]) + exp(Q[s][1]))"])
def test_discounted_q_learning_is_not_enumerated(discount, verdict, best):
    model = robustcheck.recursion(
        {"Q[s][a] for s in range(n) for a in range(2)": "s % 3 + g*(V[(s + 1) % n] + V[a*s])/2 - Q[s][a]"},
        definitions={"V[s]": best},
        parameters={"n": 60, "g": discount},
        updates="uniform",
    )
    result = robustcheck.certify(model)
    assert (result.verdict, result.convergence) == (verdict, "point" if verdict == "bounded" else "unproved")


def test_a_shortest_path_problem_needs_weights():
    drift = {
        "Q[s][a] for s in range(6) for a in range(2)": "1 + (V[s - 1] if s else 0)/2 + V[min(s + a, 5)]/2 - Q[s][a]"
    }
    result = robustcheck.certify(robustcheck.recursion(drift, definitions={"V[s]": "min(Q[s][0], Q[s][1])"}))
    assert result.limit["Q[5][0]"] == ["12", "12"]


@pytest.mark.parametrize(
    "drift",
    [
        ROTATING,
        WEIGHTED,
        ("-x + sin(x) + 1", "-y + 5*tanh(x)"),
        ("-x + exp(x)/(exp(x) + exp(2*y))", "-y + cos(x)/2"),
        ("-x + cos(x)/2", "y - 2*z + x", "2*y - 2*z + 1"),
    ],
)
def test_the_enclosure_holds_the_zero(drift):
    def field(point):
        names = vars(math) | dict(zip("xyz", point, strict=False))
        return [eval(formula, names) for formula in drift]

    result = certify(drift)
    assert result.convergence == "point"
    for zero, side in zip(fsolve(field, np.ones(len(drift)), xtol=1e-13), result.limit.values(), strict=True):
        low, high = map(Fraction, side)
        assert low - 1e-11 <= zero <= high + 1e-11
        assert high - low < 1e-9
    assert_rejected(forged(result, "limit.x.0", "1/12345"))


@pytest.mark.parametrize(
    ("drift", "convergence"),
    [
        (("-max(x - 1, 0) - min(x + 1, 0)",), "set"),
        (("-x + 2*tanh(x)",), "unproved"),
        (("-x - y + 2*x/sqrt(1 + x^2 + y^2)", "x - y + 2*y/sqrt(1 + x^2 + y^2)"), "unproved"),
        (TURNING, "point"),
    ],
)
def test_bounded_is_not_convergent(drift, convergence):
    result = certify(drift)
    assert (result.verdict, result.convergence) == ("bounded", convergence)
    assert ("Theorem 2" in str(result)) == (convergence == "unproved")


@pytest.mark.parametrize(
    ("drift", "path", "value", "message"),
    [
        (WEIGHTED, "witness.stability.0.weights", ["1", "1"], "does not contract"),
        (WEIGHTED, "witness.stability.0.weights", ["-15", "-1"], "not positive"),
        (WEIGHTED, "witness.stability.0.method", "eigenvalues", "not linear"),
        (WEIGHTED, "witness.stability.0.method", "signs", "single"),
        (WEIGHTED, "witness.stability.0.method", "volume", "divergence"),
        (WEIGHTED, "witness.stability", [{"components": [k], "method": "signs"} for k in (0, 1)], "later"),
        (WEIGHTED, "witness.stability", [{"components": [0], "method": "signs"}], "every component"),
        (
            WEIGHTED,
            "witness.stability.0",
            {"components": [0, 1], "method": "ray", "direction": ["1", "0"]},
            "outwards",
        ),
        (WEIGHTED, "witness.convergence", {"centre": ["0", "0"]}, "own scaling limit"),
        (ROTATING, "witness.stability.0.multipliers", ["0"], "does not fall"),
        (ROTATING, "witness.stability.0.margin", "0", "wrong sign"),
        (ROTATING, "witness.stability.0.matrix.0.1", "5", "symmetric"),
        (ROTATING, "witness.convergence.blocks.0.method", "affine", "not linear"),
        (TURNING, "model.recursion.drift.1.1", SPIRAL[1], "does not fall"),
        (TURNING, "witness.stability.0.rate", "1", "wrong sign"),
        (TURNING, "witness.stability.0.negative_at", ["1", "0"], "not negative"),
        (TURNING, "witness.stability.0.cones", {"sign": 1, "from": [], "then": {}}, "does not follow"),
        (SPIRAL, "witness.stability.0.rate", "-1", "wrong sign"),
        (CURVED, "witness.stability.0", {"components": [0, 1], "method": "polar", "cells": 64}, "outwards"),
        (
            ("y", "-x"),
            "witness.stability.0",
            {"components": [0, 1], "method": "polar", "cells": 64},
            "settle",
        ),
        (CURVED, "witness.stability.0.rate", "7", "no proved ray"),
        (("-x + 2*tanh(x)",), "witness.convergence", {"weights": ["1"]}, "may expand"),
        (("-x + sin(x) + 1",), "witness.convergence.blocks.0.high", "1", "change sign"),
        (
            ("-max(x - 1, 0) - min(x + 1, 0)",),
            "witness.convergence",
            {"blocks": [{"components": [0], "method": "monotone", "low": "-2", "high": "2"}]},
            "not analytic",
        ),
    ],
)
def test_forged_witnesses(drift, path, value, message):
    assert_rejected(forged(certify(drift), path, value), message)


def test_a_falling_function_that_is_not_positive_proves_nothing():
    certificate = stored(certify(SPIRAL))
    block = certificate["witness"]["stability"][0]
    del block["negative_at"]
    assert_rejected(certificate)


@pytest.mark.parametrize(("gain", "convergence"), [("0.99", "point"), ("1.05", "unproved")])
def test_a_wide_shared_sum(gain, convergence):
    drift = {"x[i] for i in range(20)": f"-x[i] + {gain}*tanh(mean)"}
    result = robustcheck.certify(robustcheck.recursion(drift, definitions={"mean": "sum(x)/20"}))
    assert (result.verdict, result.convergence) == ("bounded", convergence)
