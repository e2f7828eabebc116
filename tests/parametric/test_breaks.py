"""Breaking points, against hand derivations and against `certify` on either side of them."""

import math
import random

import numpy
import pytest
import sympy
from flint import fmpq
from helpers import run, stored
from parametric.games import cournot, one_player

import robustcheck
from robustcheck import InputError


def limits(model, names=None, **options):
    result = robustcheck.breaks(model, names, **options)
    assert robustcheck.verify(stored(result)).claims == result.claims
    assert str(result)
    return result.breaking_points


def spans(found):
    return {name: (entry["down"]["until"], entry["up"]["until"]) for name, entry in found.items()}


def test_cournot_needs_no_ranges():
    found = limits("cournot")
    assert spans(found) == {
        "a": ("11", "inf"),
        "b": ("-inf", "17/16"),
        **dict.fromkeys(["c[0]", "c[1]", "c[2]"], ("-inf", "12")),
        "K": ("0", "17/2"),
    }
    assert found["c[2]"]["up"] == {"until": "12", "broken": "12", "cause": "margin", "player": "firm[2]"}
    assert found["K"]["down"]["cause"] == "constraint"
    assert "Robust until c[2] reaches 12" in run("breaks", "cournot", "--vary", "c[2]").output


@pytest.mark.parametrize("key, formula", [("c", "[1 + j/n for j in range(n)]"), ("c[j]", "1 + j/n")])
def test_entries_of_a_list_given_by_a_formula(key, formula):
    model = cournot("q[i]*(a - b*Q) - c[i]*q[i]", n=40, a=100)
    del model["parameters"]["c"]
    model["parameters"][key] = formula
    found = limits(model)
    assert len(found) == 43
    assert (found["c[20]"]["value"], found["c[20]"]["up"]["until"]) == ("3/2", "18")


def test_a_derived_parameter_moves_with_its_source():
    model = cournot(c="a/10")
    assert spans(limits(model))["a"] == ("80/9", "inf")
    assert spans(limits(model, "c")) == {"c": ("-inf", "12")}
    with pytest.raises(InputError, match="on its own"):
        robustcheck.breaks(model, ["a", "c"])


@pytest.mark.parametrize(
    ("slope", "down", "up"),
    [
        ("2 - t^2", -math.sqrt(2), math.sqrt(2)),
        ("log(t) + 1", 1 / math.e, math.inf),
        ("3 - exp(t)", -math.inf, math.log(3)),
        ("sqrt(2) - t", -math.inf, math.sqrt(2)),
        ("1/t", 0, math.inf),
        ("(t - 3)^2", -math.inf, 3),
        ("(t - 3)^2 - 1/10^12", -math.inf, 3 - 1e-6),
        ("sin(t)", 0, math.pi),
        ("1 + sqrt(t)", 0, math.inf),
    ],
)
def test_curved_conditions(slope, down, up):
    entry = limits(one_player(f"({slope})*x", t=1))["t"]
    for limit, expected in ((entry["down"], down), (entry["up"], up)):
        if math.isinf(expected):
            assert float(limit["until"]) == expected
        else:
            ends = [float(fmpq(limit[key])) for key in ("until", "broken")]
            assert ends == pytest.approx([expected] * 2, abs=1e-10)


@pytest.mark.parametrize("seed", range(8))
def test_certify_changes_its_verdict_at_each_breaking_point(seed):
    draw = random.Random(seed)
    n = draw.choice([3, 20])
    demand = draw.choice(["a - b*Q", "a - b*Q^2/50", "300*a*b/(Q + 1)"])
    model = cournot(f"q[i]*({demand}) - c[i]*q[i]", n=n, a=200, c=[draw.randint(1, 9) for _ in range(n)])
    model["parameters"]["K"] = [draw.randint(1, 4) for _ in range(n)]
    model["players"]["firm"]["constraints"] = ["0 <= q[i] <= K[i]"]
    found = limits(model)
    for name in ["a", "b", *draw.sample(list(found), 4)]:
        for limit in (found[name]["down"], found[name]["up"]):
            if limit["broken"] is not None:
                short = fmpq(limit["until"]) + (fmpq(found[name]["value"]) - fmpq(limit["until"])) / 10**6
                assert robustcheck.certify(model, parameters={name: short}).verdict == "robust"
            if limit["cause"] == "margin":
                assert robustcheck.certify(model, parameters={name: limit["broken"]}).verdict != "robust"


def test_a_point_that_is_not_robust_has_none():
    done = run("breaks", "cournot", "--set", "a=11")
    assert done.exit_code == 1
    assert "firm[2] has a move that loses nothing" in done.output


@pytest.mark.parametrize("names", ["a", ["a"], sympy.Symbol("a"), {sympy.Symbol("a")}, numpy.array(["a"])])
def test_names_from_python(names):
    assert spans(robustcheck.breaks(cournot(), names=names).breaking_points) == {"a": ("10", "inf")}


def test_bad_requests():
    with pytest.raises(InputError, match="counts players"):
        robustcheck.breaks(cournot(), "n")
    with pytest.raises(InputError, match="no parameter to vary"):
        robustcheck.breaks(one_player("x"))
    with pytest.raises(InputError, match="sweep works"):
        robustcheck.breaks({"recursion": {"step": "1/n", "drift": {"x": "-x"}}})


def test_a_parameter_whose_value_is_irrational():
    assert spans(limits(one_player("(t - 1)*(4 - t^2)*x", t="sqrt(2)"))) == {"t": ("1", "2")}


def test_an_exponent_over_a_zero_base_is_left_out():
    assert spans(limits(one_player("-c*x - x^p", point={"x": 0}, c=1, p=2))) == {"c": ("0", "inf")}


@pytest.mark.parametrize("slope", ["log(t) - 1", "t - 1"])
def test_a_value_past_the_range_of_floats(slope):
    assert "no limit" in str(robustcheck.breaks(one_player(f"({slope})*x", t="1e400")))
