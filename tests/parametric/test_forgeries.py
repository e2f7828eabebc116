"""Every obligation of the parametric rule rejects a witness that is false."""

import pytest
from helpers import assert_rejected, forged
from parametric.games import POSITIVE, cournot, one_player

import robustcheck
from robustcheck import InvalidCertificate
from robustcheck.check.certificate import issue

UNEVEN = cournot("q[i]*(a - b*Q) - c[i]*q[i]", c=[1, 2, 3])
WIDE = {"a": POSITIVE, "c[0]": POSITIVE, "K": (0, 9)}
NARROW = {"a": (12, 30), "K": (1, 4)}


def refused(result, match, **changes):
    """The rule is asked afresh, so it is the witness that must fail and not a comparison of claims."""
    with pytest.raises(InvalidCertificate, match=match):
        issue("parametric", result.model, result.question, result.witness | changes)


@pytest.mark.parametrize(
    ("changes", "match"),
    [
        ({"region": ["a > c[0] + 2*K"]}, "leaves out"),
        ({"region": ["a >= c[0] + 2*K", "a > 2*K + 3"]}, "not a condition"),
        ({"region": ["a > c[0] + 2*K", "a > 2*K + 4"]}, "not a condition"),
        ({"region": ["a > c[0] + 2*K", "a > 2*K + 2"]}, "leaves out"),
        ({"region": ["a > c[0] + 2*K", "a > 2*K + 3*(a - 15)/(a - 15)"]}, "undefined"),
        ({"region": ["a != c[0] + 2*K"]}, "not an inequality"),
        ({"region": ["a > q[0]"]}, "variable"),
        ({"region": None}, "empty"),
        ({"assumptions": []}, "leaves out"),
        ({"assumptions": None}, "empty"),
        ({"terms": ["a - 2*K - 3"]}, "leaves out"),
        ({"terms": []}, "leaves out"),
        ({"terms": ["2*(a - c[0] - 2*K)", "a - 2*K - 3"]}, "not a term"),
        ({"counterexample": {"a": 20, "c[0]": 1, "K": 4}}, "not shown to fail"),
        ({"counterexample": {"a": 0, "c[0]": 1, "K": 4}}, "out of range"),
        ({"counterexample": {"a": 1, "c[0]": 1, "K": 0}}, "not shown to fail"),
    ],
)
def test_false_regions(changes, match):
    refused(robustcheck.region(UNEVEN, WIDE), match, **changes)


def test_false_boxes():
    result = robustcheck.region(UNEVEN, NARROW)
    least = result.witness["least"]
    refused(result, "least margin", least=least | {"floor": "1 + 1/10^40"})
    refused(result, "out of range", least={"floor": 0, "at": {"a": 11, "K": 4}})
    assert_rejected(forged(result, "question.ranges.0", "[11, 30]"))
    assert_rejected(forged(result, "model.parameters.b", "3/4"))
    assert_rejected(forged(result, "margin.lower", "2"))
    assert_rejected(forged(result, "formula", "a"))
    failing = robustcheck.region(UNEVEN, {"a": (11, 30)})
    del failing.witness["counterexample"]
    refused(failing, "whole box", least={"floor": 0, "at": {"a": 11}})


def test_a_fractional_number_of_players_is_no_counterexample():
    result = robustcheck.region(cournot(), {"n": (1, 20)})
    refused(result, "out of range", counterexample={"n": "21/2"})


def test_a_drifting_player_is_not_stationary():
    result = robustcheck.region(cournot(), {"a": POSITIVE}, "q=1")
    assert "stationary" not in result.claims
    refused(result, "gains by moving", stationary=[])


@pytest.mark.parametrize(
    ("slope", "down", "up", "match"),
    [
        ("2 - t", ["-inf", None], ["3", "3"], "not proved robust"),
        ("2 - t", ["-inf", None], ["inf", None], "not proved robust"),
        ("2 - t", ["-inf", None], ["3/2", "3/2"], "nothing fails"),
        ("2 - t", ["-inf", "5"], ["2", "2"], "misplaced"),
        ("2 - t", ["3/2", None], ["2", "2"], "own limits"),
        ("(t - 2)^2", ["-inf", None], ["3", None], "not proved robust"),
        ("t/t", ["-1", None], ["inf", None], "not proved robust"),
    ],
)
def test_false_breaking_points(slope, down, up, match):
    refused(robustcheck.breaks(one_player(f"({slope})*x", t=1)), match, t={"down": down, "up": up})


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("question.ask", "Region"),
        ("question.norm", 2),
        ("question.parameters", "a"),
        ("question.ranges", ["[12, 30]", "[0, 1]"]),
        ("witness.terms", "a - 11"),
    ],
)
def test_what_reports_quote_has_one_spelling(path, value):
    assert_rejected(forged(robustcheck.region(UNEVEN, {"a": (12, 30)}), path, value))
