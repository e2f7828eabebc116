import random
from fractions import Fraction

import pytest
from flint import fmpq
from hypothesis import given, settings
from hypothesis import strategies as st

from robustcheck.errors import InputError
from robustcheck.formulas.expression import variable
from robustcheck.formulas.printing import to_text
from robustcheck.formulas.reals import Evaluation
from robustcheck.formulas.scope import Scope
from robustcheck.models.documents import parse_toml


def read(text, **parameters):
    scope = Scope()
    for name, value in parameters.items():
        scope.define(name, value, name)
    for name in ("x", "y", "q[j] for j in range(40)"):
        scope.declare(name)({})
    return scope.expression(text)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("2^3^2", "512"),
        ("-2^2", "-4"),
        ("2**-1", "1/2"),
        ("0.1 + 0.2 - 0.3", "0"),
        ("1_000.5e-3", "2001/2000"),
        ("1/2/3", "1/6"),
        ("8^(2/3)", "4"),
        ("3 − 2 × 4 · 2²", "-29"),
        ("2⁻¹ + 6 ÷ 4", "2"),
        ("sum(j for j in range(1, 10, 2) if j != 3 and not j > 7)", "13"),
        ("prod(j + k for j in range(2) for k in range(1, 3))", "12"),
        ("max(j % 3 for j in range(7)) + min(4, 7 // 2)", "5"),
        ("sum(1 if j == 0 else 10 for j in range(3))", "21"),
        ("sum(j for j in range(0))", "0"),
        ("sum(c) + len(c) + m[1][0] + m[0, 1]", "14"),
        ("lambda + E + pi + α", "10"),
    ],
)
def test_values(text, value):
    names = {"lambda": 1, "E": 2, "pi": 3, "α": 4}
    assert read(text, c=[1, 2, 3], m=[[1, 2], [3, 4]], **names) == fmpq(value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("2x", r"write 2\*x"),
        ("x(1 - x)", r"write x\*"),
        ("(x)(y)", "operator is missing"),
        ("xx + 1", "did you mean 'x'"),
        ("pi", "unknown name 'pi'"),
        ("ln(x)", "write log"),
        ("relu(x)", r"write max\(x, 0\)"),
        ("exq(x)", "did you mean 'exp'"),
        ("0,5*x", "decimals take a point"),
        ("(x + 1", "expected '\\)'"),
        ("", "ends too early"),
        ("__import__('os').system('true')", "unexpected"),
        ("x.real", "unexpected"),
        ("9^9^9^9", "too large"),
        ("1e99999999", "too large"),
        ("(10^100000)^100000", "too large"),
        ("prod(10^200000 for j in range(1000))", "too large"),
        ("sum(j for j in range(10^30))", "more than"),
        ("(" * 5000 + "x" + ")" * 5000, "nested too deeply"),
        ("x" + "^x" * 5000, "nested too deeply"),
        ("1/0", "division by zero"),
        ("sqrt(-1)", "negative"),
        ("log(0)", "logarithm"),
        ("q[40]", "no entry 40"),
        ("q[-1]", "no entry -1"),
        ("q[1/2]", "whole number"),
        ("q + 1", "not a list"),
        ("x if x > 0 else 0", "indices and parameters only"),
        ("x <= 1", "not a number"),
    ],
    ids=lambda value: value[:24],
)
def test_refusals(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_a_circular_definition_is_named():
    with pytest.raises(InputError, match="'a' is defined in terms of itself"):
        read("a", a="b + 1", b="2*a")


def test_an_indexed_definition():
    assert read("s[3] + s[1]", **{"s[k]": "k*x"}) is 4 * variable("x")


def test_long_sums_and_runs_of_signs_are_ordinary():
    assert read(" + ".join(f"{k}*x" for k in range(10_000))) is 49_995_000 * variable("x")
    assert read("-" * 5001 + "3") == -3


@pytest.mark.parametrize("reducer", ["sum", "prod", "max", "min"])
def test_leaving_one_out_matches_the_plain_generator(reducer):
    rng = random.Random(0)
    value = Evaluation({variable(f"q[{j}]"): fmpq(rng.randint(1, 99)) for j in range(40)})
    shared = read(f"sum(i*{reducer}(q[j] + j for j in range(37) if j != i) for i in range(40))")
    plain = read(f"sum(i*{reducer}(q[j] + j for j in range(37) if j - i != 0) for i in range(40))")
    assert value(shared) == value(plain)


@pytest.mark.parametrize("text", ["x/x", "0*log(x)", "1/x - 1/x", "(1/x)^0", "x^2/x", "1/(1/x)"])
def test_no_simplification_hides_a_pole(text):
    with pytest.raises(InputError):
        Evaluation({variable("x"): fmpq(0)})(read(text))


@pytest.mark.parametrize("text", ["sqrt(x)^2", "sqrt(x)*sqrt(x)", "x^(1/3)*x^(2/3)", "exp(log(x))"])
def test_no_simplification_hides_a_root(text):
    with pytest.raises(InputError):
        Evaluation({variable("x"): fmpq(-1)})(read(text))


def random_arithmetic(rng, depth):
    """Formula text and its value by Python's own fractions."""
    if depth == 0:
        return rng.choice(
            [("x", Fraction(3, 7)), ("y", Fraction(-2)), ("1.5", Fraction(3, 2)), ("5", Fraction(5))]
        )
    (a, p), (b, q) = random_arithmetic(rng, depth - 1), random_arithmetic(rng, rng.randrange(depth))
    options = [
        (f"({a} + {b})", p + q),
        (f"({a} - {b})", p - q),
        (f"({a}*{b})", p * q),
        (f"(-{a}^2)", -(p**2)),
    ]
    return rng.choice(options + ([(f"({a}/{b})", p / q), (f"({b}^-3)", q**-3)] if q else []))


def test_values_and_printing_agree_with_fractions():
    rng = random.Random(1)
    for _ in range(400):
        text, expected = random_arithmetic(rng, 4)
        value = Evaluation({variable("x"): fmpq(3, 7), variable("y"): fmpq(-2)})
        assert str(value(read(text))) == str(expected) == str(value(read(to_text(read(text)))))


PIECES = "x y q j 0 1 2.5 1e3 99 + - * / // % ^ ² ( ) [ ] , <= != for in if else not and range sum max sqrt log len"


@settings(max_examples=500, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES.split()), max_size=14).map(" ".join) | st.text(max_size=12))
def test_any_text_is_read_or_refused(text):
    try:
        expression = read(text)
    except InputError as error:
        assert str(error)
    else:
        assert to_text(expression)


@pytest.mark.parametrize(
    ("line", "cause"),
    [("a =\u00a01", "no-break space"), ("a = “x”", "left double quotation mark"), ("a = −1", "minus sign")],
)
def test_pasted_characters_that_break_toml_are_named(line, cause):
    with pytest.raises(InputError, match=f"line 2.*retype the {cause}"):
        parse_toml(f"[parameters]\n{line}\n")
