"""Each rule about a point must reject a certificate that claims or shows too much."""

import json

import pytest
from helpers import assert_rejected, forged, run, stored

import robustcheck
from robustcheck.check.certificate import issue

CONE = ["sqrt(x^2 + y^2) <= z", "z <= 1"]


def apex(payoff, *more, norm=2):
    return robustcheck.certify(
        robustcheck.game({("x", "y", "z"): payoff}, [*CONE, *more]), "x=0,y=0,z=0", norm=norm
    )


@pytest.fixture(scope="module")
def cournot():
    return robustcheck.certify("cournot")


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("verdict", "not-robust"),
        ("nash", "no"),
        ("margin.lower", "10"),
        ("margin.upper", "8"),
        ("margin.exact", "10"),
        ("margin.norm", "1"),
        ("margin", None),
        ("binding.player", "firm[0]"),
        ("binding.direction", {"q[2]": "1"}),
        ("players.0.margin.lower", "12"),
        ("players", []),
        ("point.q[1]", "3"),
        ("question.point", {"q": 3}),
        ("question.point", {"q": 5}),
        ("model.parameters.a", 5),
        ("model.players.0.payoff", "-q[i]"),
        ("model.players.0.constraints", ["0 <= q[i] <= 5"]),
        ("model", []),
        ("witness", {"cones": {"firm[0]": {}}}),
        ("witness", 3),
        ("unique", True),
        ("kind", "comparison"),
    ],
)
def test_a_changed_field_is_rejected(cournot, path, value):
    assert_rejected(forged(cournot, path, value))


def test_a_local_equilibrium_cannot_be_upgraded():
    result = robustcheck.certify(robustcheck.game({"x": "3*x^2 - x"}, ["0 <= x <= 1"]), "x=0")
    assert_rejected(forged(result, "nash", "global"), "nash")
    assert_rejected(forged(result, "witness.deviation.action", ["1/10"]), "does not gain")
    assert_rejected(forged(result, "witness.deviation.action", ["2"]), "not a feasible action")


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        ("direction", ["2", "0", "1"], "not a feasible move"),
        ("direction", ["0", "0", "0"], "not a feasible move"),
        ("direction", ["0", "0", "-1"], "not a feasible move"),
        ("2.level", "0.5000001", "does not hold"),
        ("2.apexes", ["-1"], "negative"),
        ("inf.0.polar.rows", ["-1"], "negative"),
        ("inf.0.polar.apexes", [["1", "0", "0", "1/2"]], "does not support"),
        ("inf", [], "malformed"),
    ],
)
def test_a_false_conic_witness_is_rejected(path, value, message):
    assert_rejected(forged(apex("-z"), f"witness.cones.p1.{path}", value), message)


def test_a_witness_for_another_game_proves_nothing():
    borrowed, gaining = apex("-z"), apex("2*x - z")
    witness = {"cones": {"p1": {"inf": borrowed.witness["cones"]["p1"]["inf"]}}}
    assert issue("point", gaining.model, gaining.question, witness).claims["verdict"] == "undecided"


def test_a_flat_move_does_not_hide_a_gaining_one():
    gaining, flat = apex("2*x - z"), ["1", "0", "2"]
    witness = {"cones": {"p1": {"direction": flat, "cuts": [flat]}}}
    assert issue("point", gaining.model, gaining.question, witness).claims["verdict"] == "undecided"


def test_a_curved_constraint_needs_a_move_that_enters_it():
    result = apex("-z", "(x + 1)^2 + y^2 <= 1")
    assert result.verdict == "robust"
    assert_rejected(forged(result, "witness.cones.p1.interior", ["0", "0", "1"]), "does not enter")


def test_a_comparison_cannot_understate_the_distance():
    result = robustcheck.compare("cournot", robustcheck.load("cournot", {"a": 8}))
    for path, value in (("distance.upper", "1"), ("within_margin", True), ("verdict", "survives")):
        assert_rejected(forged(result, path, value), path)


def test_verify_on_the_command_line(cournot, tmp_path):
    path, text = tmp_path / "certificate.json", cournot.to_json()
    cases = [
        (text, 0, "VALID"),
        ("\ufeff" + text.replace("\n", "\r\n"), 0, "VALID"),
        (
            json.dumps(forged(cournot, "margin.lower", "10")),
            1,
            "margin.lower is stated as 10, the checker finds 9",
        ),
        (text[:200], 2, "truncated"),
        (text.replace("{", '{"verdict": "undecided", ', 1), 2, "given twice"),
        (json.dumps(stored(cournot) | {"version": 99}), 2, "version 99"),
        ("[" * 100_000, 2, "nested too deeply"),
        ("{}", 2, "not a robustcheck certificate"),
    ]
    for content, status, message in cases:
        path.write_text(content, encoding="utf-8")
        done = run("verify", path)
        assert (done.exit_code, message in done.output) == (status, True)
