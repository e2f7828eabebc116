"""Hidden zeros are found, and near misses are not taken for them."""

import random

import pytest
import sympy
from flint import fmpq

from robustcheck import InputError
from robustcheck.formulas.derivative import derivative
from robustcheck.formulas.expression import product, variable
from robustcheck.formulas.reals import Evaluation, bounds, sign
from robustcheck.formulas.scope import Scope
from robustcheck.formulas.separation import separation
from robustcheck.formulas.surds import cancels
from robustcheck.models.documents import number


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("sqrt(3 + 2*sqrt(2)) - 1 - sqrt(2)", 0),
        ("(2 + sqrt(5))^(1/3) - (sqrt(5) - 2)^(1/3) - 1", 0),
        ("sqrt(3 + 2*sqrt(2) + 1/10^200) - 1 - sqrt(2)", 1),
        ("(10^200 - sqrt(10^400 + 1))*(sqrt(3 + 2*sqrt(2)) + 1 + sqrt(2))", -1),
        ("sqrt((sqrt(10^300 + 1) - 10^150)^2) + sqrt(10^300 + 1) - 10^150", 1),
        ("tanh(1) - (exp(2) - 1)/(exp(2) + 1)", 0),
        ("sin(2^30)^2 + cos(2^30)^2 - 1", 0),
        ("log(1/(1 + exp(-1))) - log(1 - 1/(1 + exp(-1))) - 1", 0),
    ],
)
def test_signs(text, expected):
    assert sign(number(text, "")) == expected


def test_the_separation_bound_holds_on_close_calls():
    rng = random.Random(0)
    for _ in range(100):
        k, order, shift = rng.randint(2, 10**9), rng.choice([2, 3, 5]), rng.choice(["1", "1/7", "sqrt(2)"])
        gap = number(f"(({k}^{order} + {shift})^(1/{order}) - {k})^({rng.choice([1, 2, -1])})/3", "")
        assert bounds(gap).low >= fmpq(2) ** -separation(gap)


def test_an_undefined_condition_is_refused():
    with pytest.raises(InputError, match="negative number"):
        Scope().expression("1 if sqrt(1 - sqrt(2))^2 == 1 - sqrt(2) else 0")


def test_an_index_may_be_called_name():
    assert Scope().expression("sum(sum(i*name for name in range(3)) for i in range(3))") == 9


def test_the_slope_of_a_long_product():
    x = variable("x")
    slope = derivative(product(x + j for j in range(1, 100)), x)
    value = Evaluation({x: fmpq(0)})
    assert value(slope) == product(map(fmpq, range(1, 100))) * sum(fmpq(1, j) for j in range(1, 100))


def test_surds_cancel_exactly_when_they_are_zero():
    rng, zeros = random.Random(0), 0

    def surd():
        return (
            "("
            + " + ".join(f"{rng.randint(1, 4)}*sqrt({m})" for m in rng.sample([1, 2, 3, 5, 6, 10], 2))
            + ")"
        )

    for _ in range(200):
        a, b, c = surd(), surd(), surd()
        text = (
            f"{a}/{b} + {c}^2 - ({a} + {c}^2*{b})/{rng.choice([b, b, c])} + {rng.choice([0, 0, '1/10^90'])}"
        )
        is_zero = bool(abs(sympy.sympify(text).evalf(200)) < 1e-150)
        assert cancels(number(text, "")) == is_zero, text
        zeros += is_zero
    assert 50 < zeros < 150
