"""Elementary functions against libm, the generator against SciPy, and formulas against NumPy."""

import math

import numpy as np
import pytest
from scipy import stats
from simulation.reference import Stream, elementwise

from robustcheck.formulas.derivative import gradient
from robustcheck.formulas.floats import evaluate
from robustcheck.formulas.scope import Scope
from robustcheck.kernels.compiler import host
from robustcheck.simulation.engine import formulas, functions
from robustcheck.simulation.engine.generator import NOISE, Choices, Generator, Noise, draws
from robustcheck.simulation.intervals import clopper_pearson

RANDOM = np.random.default_rng(0)
WIDE = np.exp(RANDOM.uniform(-700, 700, 5000))
MODERATE = RANDOM.normal(size=5000) * 10.0 ** RANDOM.uniform(-8, 2, 5000)
SPECIAL = np.array([0.0, -1.0, 1.0, math.inf, -math.inf, math.nan, 710.0, -1e308, 5e-324])


@pytest.mark.parametrize("fused", [True, False])
@pytest.mark.parametrize(
    ("name", "points", "units"),
    [
        ("exp", np.append(RANDOM.uniform(-707, 709.78, 5000), MODERATE), 2),
        ("log", np.concatenate([WIDE, 1 + MODERATE / 1000, [5e-324, 1e-310]]), 3),
        ("sin", MODERATE, 3),
        ("cos", MODERATE, 3),
        ("tanh", np.append(MODERATE, -WIDE), 6),
        ("atan", np.append(MODERATE, -WIDE), 6),
    ],
)
def test_functions_match_libm(name, points, units, fused):
    expected = np.array([getattr(math, name)(x) for x in points])
    found = elementwise(getattr(functions, name), points, fused=fused)
    assert np.max(np.abs(found - expected) / np.spacing(np.abs(expected))) <= units


@pytest.mark.parametrize("name", ["exp", "log", "tanh", "atan"])
def test_functions_at_special_values(name):
    with np.errstate(all="ignore"):
        expected = getattr(np, name)(SPECIAL)
    np.testing.assert_allclose(
        elementwise(getattr(functions, name), SPECIAL), expected, rtol=2e-15, atol=1e-307
    )


def test_sine_of_large_and_undefined_arguments():
    found = elementwise(functions.sin, np.array([1e12, 1e300, math.inf, math.nan]))
    assert found[0] == pytest.approx(math.sin(1e12), abs=1e-15 if host().fused else 1e-3)
    assert abs(found[1]) <= 1 and np.isnan(found[2:]).all()


@pytest.mark.parametrize("exponent", [2, 7, -3, 0.5, -1.5, 1 / 3, -2 / 3])
def test_powers(exponent):
    points = np.append(np.abs(MODERATE), [0.0, -2.0])
    with np.errstate(all="ignore"):
        expected = np.power(points, exponent)
    np.testing.assert_allclose(
        elementwise(lambda x: functions.power(x, exponent), points), expected, rtol=1e-14
    )


def test_the_reference_is_xoshiro256_plus_plus():
    stream = Stream(0, 0, 0)
    stream.state = [1, 2, 3, 4]
    assert [stream.word() for _ in range(3)] == [41943041, 58720359, 3588806011781223]


@pytest.mark.parametrize("distribution", ["gaussian", "uniform", "sign"])
def test_noise_matches_the_reference(distribution):
    def three_steps(run):
        noise = Noise(run, 7, distribution, 3)
        return [taken[j] for taken in (noise.take() for _ in range(3)) for j in range(3)]

    runs = np.array([0, 1, 2**40 + 5])
    expected = [Stream(7, int(run), NOISE).draws(distribution, 9) for run in runs]
    np.testing.assert_allclose(elementwise(three_steps, runs).T, expected, atol=1e-14)


def sample(distribution, count, seed=0):
    def four(run):
        generator = Generator(run, seed, NOISE)
        return [x for _ in range(2) for x in draws(distribution, generator.word(), generator.word())]

    return elementwise(four, np.arange(count))


@pytest.mark.parametrize(("name", "law"), [("gaussian", stats.norm()), ("uniform", stats.uniform(-1, 2))])
def test_distributions_and_independence(name, law):
    found = sample(name, 100_000)
    for row in found:
        assert stats.kstest(row, law.cdf).pvalue > 1e-4
    others = [found[1], found[2], np.roll(found[0], 1), sample(name, 100_000, seed=1)[0]]
    for other in others:  # its partner, the next pair, the next run, the next seed
        cells = np.histogram2d(law.cdf(found[0]), law.cdf(other), bins=12, range=[(0, 1)] * 2)[0]
        assert stats.chisquare(cells.ravel()).pvalue > 1e-4


def test_gaussian_tails_and_fair_signs():
    found = sample("gaussian", 1_000_000).ravel()
    edges = np.array([-np.inf, -4.3, -4, -3.5, -3, 0, 3, 3.5, 4, 4.3, np.inf])
    assert (
        stats.chisquare(np.histogram(found, edges)[0], np.diff(stats.norm.cdf(edges)) * len(found)).pvalue
        > 1e-4
    )
    signs = sample("sign", 50_000).ravel()
    assert set(signs) == {-1, 1} and stats.binomtest(int((signs > 0).sum()), len(signs)).pvalue > 1e-4


@pytest.mark.parametrize(("sizes", "fair"), [((7, 2, 30), False), ((7, 3, 9), False), ((5, 5, 5), True)])
def test_alias_tables_have_the_right_frequencies(sizes, fair):
    laws = [np.ones(size) / size if fair else RANDOM.dirichlet(np.ones(size)) for size in sizes]
    spacing = 1 if fair else 3
    rows = [[(spacing * j, p) for j, p in enumerate(law)] for law in laws]
    runs = np.arange(300_000)
    found = elementwise(
        lambda run, row: Choices(run.kernel, rows).draw(Generator(run, 0, 1), row), runs, runs % 3
    )
    for row, law in enumerate(laws):
        assert stats.chisquare(np.bincount(found[row::3])[::spacing], law * 100_000).pvalue > 1e-4


def test_the_tape_and_straight_code_agree_with_each_other_and_with_numpy(monkeypatch):
    scope = Scope()
    symbols = [*scope.declare("x")({}), *scope.declare("y")({})]
    texts = [
        "x",
        "x",
        "sqrt(2)",
        "x*y*log(y) - pi_ish",
        "max(log(x), y, 1/2) + min(x, 1)",
        "abs(x)^(4/3)/y^2",
        "y^x",
    ]
    scope.define("pi_ish", "atan(1)*4", "")
    given = [scope.expression(text) for text in [*texts, "sin(x)*cos(y) + tanh(x)*atan(y) + sqrt(y)"]]
    given += gradient(scope.expression("max(x, y) + abs(x - 1)"), symbols)

    def values(x, y):
        group = formulas.Formulas(x.kernel, symbols, given)
        group.inputs[0], group.inputs[1] = x, y
        found = group.evaluate()
        return [found[i] for i in range(len(given))]

    points, results = [RANDOM.normal(size=200), RANDOM.uniform(0.1, 3, 200)], []
    for limit in (0, 10**6):
        monkeypatch.setattr(formulas, "MOST_WRITTEN_OUT", limit)
        results.append(elementwise(values, *points))
    np.testing.assert_array_equal(*results)
    expected = np.broadcast_arrays(*evaluate(given, dict(zip(symbols, points, strict=True))))
    np.testing.assert_allclose(results[0], expected, rtol=1e-13, atol=1e-14)


@pytest.mark.parametrize("runs", [1, 2, 16, 1000, 5_000_000])
@pytest.mark.parametrize("tail", [0.025, 1e-6])
def test_intervals_for_a_probability_match_scipys(runs, tail):
    for count in {0, 1, runs // 100, runs // 2, runs - 1, runs}:
        low = stats.beta.ppf(tail, count, runs - count + 1) if count else 0
        high = stats.beta.isf(tail, count + 1, runs - count) if count < runs else 1
        assert clopper_pearson(count, runs, tail) == pytest.approx((low, high), rel=1e-7)
