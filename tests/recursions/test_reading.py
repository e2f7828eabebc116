"""Recursions from files, matrices and sympy."""

import json

import numpy as np
import pytest
import sympy
from helpers import run, stored
from sympy import Abs, Piecewise

import robustcheck
from robustcheck.formulas.floats import evaluate

x, y = sympy.symbols("x y")
FAMILY = """
[parameters]
n = 2
A = [[1, -2], [2, -2]]
[recursion]
Step = "1/n"
updates = "[1/n for i in range(n)]"
noise = "[1 + abs(x[i]) for i in range(2)]"
[recursion.drift]
"x[i] for i in range(n)" = "sum(A[i][j]*x[j] for j in range(n)) + i"
"""


def test_a_family_and_a_matrix_agree(tmp_path):
    (tmp_path / "family.toml").write_text(FAMILY)
    done = run("certify", tmp_path / "family.toml", "--json")
    matrix = robustcheck.certify(robustcheck.recursion(matrix=np.array([[1, -2], [2, -2]]), offset=[0, 1]))
    assert done.exit_code == 0
    assert (
        json.loads(done.stdout)["limit"] == matrix.limit == {"x[0]": ["-1", "-1"], "x[1]": ["-1/2", "-1/2"]}
    )


def test_the_order_of_components_survives_sorted_keys():
    result = robustcheck.certify(
        {"recursion": {"step": "1/n", "drift": {"z": "-z", "a": "-a"}, "updates": [1, 0]}}
    )
    assert "a is never updated" in str(robustcheck.verify(stored(result)))


def test_a_component_may_be_called_n():
    result = robustcheck.certify(robustcheck.recursion({"n": "1 - n"}, noise="n"))
    assert (result.verdict, result.limit) == ("bounded", {"n": ["1", "1"]})


def test_sympy_matrices():
    model = robustcheck.recursion(
        sympy.Matrix([[1, -2], [2, -2]]) * sympy.Matrix([x, y]), [x, y], step=1 / sympy.Symbol("n")
    )
    limit = robustcheck.certify(model).scaling_limit
    assert list(map(sympy.sympify, limit.values())) == [x - 2 * y, 2 * x - 2 * y]


@pytest.mark.parametrize(
    "formula",
    [
        Piecewise((x, x > 1), (2 - x, True)),
        Piecewise((x**2 / 2, Abs(x) <= 1), (Abs(x) - 0.5, True)),
        Piecewise((x, x > 0), (sympy.exp(x) - 1, True)),
        Piecewise((0, (x > -1) & (x < 2)), (x + 1, x <= -1), (0.1 * x - 0.2, True)),
        Piecewise((x, x > y), (y, True)),
        Piecewise((y + 1, 2 * y - 2 * x > 2), (x + 2, y - x > -3), (y + 5, True)),
        sympy.tanh(Piecewise((x, x < 0), (0, True)) + Piecewise((y, y > 0), (0, True))),
    ],
)
def test_a_continuous_piecewise_is_read_as_it_is(formula):
    model = robustcheck.recursion({x: -3 * x + formula, y: -y})
    for point in np.random.default_rng(0).normal(0, 3, (20, 2)):
        found = evaluate(model.drift[:1], dict(zip(model.variables, point, strict=True)))[0]
        assert found == pytest.approx(float((-3 * x + formula).subs({x: point[0], y: point[1]})))
    assert robustcheck.certify(model).verdict == "bounded"


def test_the_scaling_limit_of_a_piecewise():
    limit = robustcheck.certify(
        robustcheck.recursion({x: Piecewise((x, x > 1), (2 - x, True))})
    ).scaling_limit
    assert [eval(limit["x"], {"x": at}) for at in (-3, 0.5, 2)] == [3, 0.5, 2]


@pytest.mark.parametrize(
    "formula",
    [
        Piecewise((x, x > 1), (-x, True)),
        Piecewise((x, x > 1)),
        Piecewise((1, sympy.Eq(x, 0)), (x, True)),
        Piecewise((x, sympy.sin(x) > 0), (0, True)),
        Piecewise((x, 1 / x > 1), (1, True)),
        Piecewise((x, x * y > 0), (0, True)),
    ],
)
def test_any_other_piecewise_is_refused_by_name(formula):
    with pytest.raises(robustcheck.InputError, match="Piecewise"):
        robustcheck.recursion({x: formula, y: -y})


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"step": "1/(n*log(n))"}, r"step: undefined at n = 1.*n \+ 1"),
        ({"step": "x/n"}, "n only"),
        ({"updates": "round robbin"}, "round-robin"),
        ({"updates": [0.5, 0.6]}, "sum to 1.1"),
        ({"updates": [1]}, "2 entries"),
        ({"updates": [[1, 0], 1]}, r"updates\[1\]"),
        ({"clock": "wall"}, "clock"),
        ({"noise": {"z": 1}}, "component 'z'"),
        ({"noise": [1, 2, 3]}, "one per component"),
        ({"start": "x"}, "numbers"),
        ({"drift": {"x": "-x/n"}}, "unknown name 'n'"),
        ({"drift": {"2x": "1"}}, "drift.2x"),
        ({"drift": {}}, "one entry per component"),
        ({"drift": {"x[i] for i in range(10^5)": "0"}}, "too many"),
        ({"matrix": [[1]]}, "either"),
        ({"nois": 1}, "noise"),
    ],
)
def test_bad_input(changes, message):
    with pytest.raises(robustcheck.InputError, match=message):
        robustcheck.load({"recursion": {"step": "1/n", "drift": {"x": "-x", "y": "-y"}} | changes})
