"""Forged witnesses, and models that once gave a wrong claim, a traceback or a very long wait."""

import copy
import random
from fractions import Fraction

import numpy as np
import pytest
import sympy
from flint import fmpq, fmpq_mat
from helpers import assert_rejected, forged, stored

import robustcheck
from robustcheck.check.certificate import issue
from robustcheck.check.recursions.fields import Field
from robustcheck.check.recursions.forms import positive
from robustcheck.check.stochastic import shapes
from robustcheck.formulas.intervals import INF
from robustcheck.formulas.matrices import is_positive_semidefinite

ODD = [None, True, 0, 1, -1, 10**30, "0", "1", "-1", "1e9999", "1e-9999", "x", [], {}, ["1"], [[]]]
ODD += ["signs", "ray", "volume", "eigenvalues", "affine", "max-norm"]
CHAIN = np.array([[[0.5, 0.5], [1, 0]], [[0, 1], [1, 0]]])


def certify(*drift, **options):
    return robustcheck.certify(robustcheck.recursion(dict(zip("xyz", drift, strict=False)), **options))


def places(value, path=()):
    children = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    return [place for key, child in children for place in [(*path, key), *places(child, (*path, key))]]


@pytest.mark.parametrize(
    "build",
    [
        lambda: certify("x - 2*y", "2*x - 2*y + 1"),
        lambda: certify("-x - 5*y + tanh(y)/2", "5*x - y + max(x, 0)/2 + 1"),
        lambda: certify("-x + 10*max(y, 0) + 1", "-y + max(x, 0)/20"),
        lambda: certify("-x + max(x, y)", "-y + x"),
        lambda: certify("-x*(2 + sin(x))", noise="x^2", bias="x"),
        lambda: robustcheck.certify(robustcheck.mdp(CHAIN, [[1, 0], [0, 2]])),
    ],
)
def test_no_witness_changes_what_is_true(build):
    """A mutated witness is rejected, or else gives claims that agree with the first ones."""
    result, rng, accepted = build(), random.Random(0), 0
    for _ in range(150):
        certificate = stored(result)
        *parents, last = rng.choice(places(node := certificate["witness"]))
        for key in parents:
            node = node[key]
        node[last] = copy.deepcopy(rng.choice(ODD))
        try:
            robustcheck.verify(certificate)
        except robustcheck.InvalidCertificate as error:
            if "the checker finds" not in str(error):
                continue
        claims = issue(result.kind, result.model, {}, certificate["witness"]).claims
        accepted += 1
        assert all(
            found in ("undecided", result.assumptions[k]) for k, found in claims["assumptions"].items()
        )
        assert claims.get("gain") in (None, result.claims.get("gain"))
        for name, side in (claims["limit"] or {}).items():
            (a, b), (c, d) = map(Fraction, side), map(Fraction, result.limit[name])
            assert max(a, c) <= min(b, d)
    assert accepted


@pytest.mark.parametrize("where", [sympy.Interval(3, 4), sympy.FiniteSet(5)])
def test_a_jump_under_a_membership_test_is_not_read_away(where):
    x = sympy.Symbol("x")
    jumping = sympy.Piecewise((7, sympy.Contains(x, where)), (x, x > 0), (0, True))
    with pytest.raises(robustcheck.InputError, match="not a comparison"):
        robustcheck.recursion({x: jumping - 3 * x})


def test_a_power_of_zero_is_not_called_undefined():
    assert certify("-x + min(abs(x), 1)^sqrt(2)/2").assumptions["1i"] != "refuted"
    assert certify("-x", bias="(tanh(x)/2)^n").assumptions["2ii"] != "refuted"


def test_long_numbers_in_a_witness_are_refused_quickly():
    result = certify(*(f"-{x} + sum(max(x, k*y) for k in range(1, 120))/10^5" for x in "xy"))
    block = {"components": [0, 1], "method": "quadratic", "matrix": [["1", "0"], ["0", "1"]], "margin": "1"}
    for multipliers, cause in (
        ([f"{k}e9999" for k in range(1, 120)], "does not fall"),
        ([f"1/{10**200 + k}" for k in range(1, 120)], "too long"),
    ):
        assert_rejected(forged(result, "witness.stability", [block | {"multipliers": multipliers}]), cause)


def test_exact_tests_have_a_budget():
    with pytest.raises(robustcheck.InvalidCertificate, match="too large"):
        positive(fmpq_mat(120, 120, [fmpq(10) ** 9999] * 120**2))
    ring = robustcheck.recursion({"x[i] for i in range(20)": "-1e9999*x[i] + x[(i + 1) % 20]"})
    block = {"components": list(range(20)), "method": "eigenvalues"}
    assert_rejected(forged(robustcheck.certify(ring), "witness.stability", [block]), "too long")


def test_the_rounded_test_of_definiteness_agrees_with_the_exact_one():
    rng = random.Random(0)
    for _ in range(300):
        size, rank = rng.randint(1, 4), rng.randint(1, 4)
        units = [fmpq(10) ** rng.randint(-20, 20) for _ in range(size)]
        half = fmpq_mat([[rng.randint(-3, 3) * unit for unit in units] for _ in range(rank)])
        form = half.transpose() * half
        form[0, 0] += rng.choice([-1, 0, 1]) * units[0] ** 2 / 10 ** rng.randint(0, 30)
        for strictly in (True, False):
            assert positive(form, strictly) == is_positive_semidefinite(form, strictly)


def test_deep_formulas_exhaust_a_budget(monkeypatch):
    tried, gates = [], shapes.gates
    monkeypatch.setattr(shapes, "gates", lambda node: tried.append(node) or gates(node))
    steps = {f"d{k + 1}": f"(1 + tanh(x))*d{k} + y" for k in range(100)}
    model = robustcheck.recursion({"x": "d100", "y": "-y"}, definitions={"d0": "x"} | steps)
    field = Field(model.variables, model.drift)
    assert field.lipschitz() is INF
    assert 0 < len(tried) < 150


@pytest.mark.parametrize(
    ("drift", "method"),
    [
        (("-2*x + y/10^12", "-10^12*x + abs(10^12*x - y)"), "ray"),
        (("-x + 2*sqrt(x^2 + (y/10^9)^2)", "-y + sqrt((10^9*x)^2 + 3*y^2)"), "enclosed-ray"),
    ],
)
def test_rays_in_very_different_units(drift, method):
    result = certify(*drift)
    assert (result.assumptions["1ii"], result.witness["stability"][0]["method"]) == ("refuted", method)
    if method == "enclosed-ray":
        assert_rejected(forged(result, "witness.stability.0.units", ["1", "0"]), "unit")
        assert_rejected(forged(result, "witness.stability.0.rate", "1"), "no proved ray")


def test_a_term_that_is_switched_off_leaves_the_limit():
    assert certify("-x + c*sqrt(x^2 + y^2)", "-y", parameters={"c": 0}).scaling_limit["x"] == "-x"
    assert certify("-x + 0*log(x)").assumptions["1i"] == "refuted"


def test_expected_sarsa_with_a_softmax_policy():
    model = robustcheck.recursion(
        {
            "Q[s][a] for s in range(2) for a in range(2)": "s + sum(P[a][t]*V[t] for t in range(2))/2 - Q[s][a]"
        },
        parameters={"P": [[1, 0], [0.5, 0.5]]},
        definitions={
            "pi[s][a]": "exp(2*Q[s][a])/sum(exp(2*Q[s][b]) for b in range(2))",
            "V[s]": "sum(pi[s][a]*Q[s][a] for a in range(2))",
        },
    )
    assert robustcheck.certify(model).verdict == "bounded"


def test_a_limit_too_large_to_hold_is_left_out():
    result = certify("-x + exp(10^6)")
    assert (result.convergence, result.limit) == ("point", None)
    assert "one point" in str(result)


def test_a_homogeneous_drift_with_a_norm_converges_to_the_origin():
    result = certify("-x + sqrt(x^2 + y^2 + z^2)/2", "-y + x", "-z + y")
    assert result.limit == {name: ["0", "0"] for name in "xyz"}


@pytest.mark.parametrize("noise", ["x*log(n + 1)/n", "(1 + abs(x))*(1 + log(n)/n)", "1 + x*log(n)/sqrt(n)"])
def test_noise_with_a_factor_that_settles(noise):
    assert certify("-x", noise=noise).assumptions["2i"] == "proved"
    assert certify("-x", noise=f"n*({noise})").assumptions["2i"] == "refuted"


def test_definitions_may_use_the_count_outside_the_drift():
    definitions = {"alpha": "1/(n + 1)"}
    assert certify("-x", step="alpha", bias="alpha*x", definitions=definitions).verdict == "bounded"
    with pytest.raises(robustcheck.InputError, match="unknown name 'n'"):
        certify("-x + alpha", definitions=definitions)
    with pytest.raises(robustcheck.InputError, match="share one step size"):
        certify("-x", "-y", step=["1/n", "2/n"])


@pytest.mark.parametrize("arrays", [(np.array(5), [1, 2]), (CHAIN, np.array(5)), (np.zeros((1, 0, 0)), [])])
def test_misshapen_arrays_are_refused(arrays):
    with pytest.raises(robustcheck.InputError, match="expected"):
        robustcheck.mdp(*arrays)


def test_rewards_as_a_column():
    column, flat = (robustcheck.mdp(CHAIN, rewards) for rewards in ([[1], [2]], [1, 2]))
    assert column.rewards == flat.rewards
