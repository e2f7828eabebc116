import copy
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import robustcheck
from robustcheck.api.guarantee import plan
from robustcheck.models.learning.setup import setup_of
from robustcheck.simulation.games.checks import cross_check
from robustcheck.simulation.intervals import clopper_pearson
from robustcheck.simulation.runs import Job

JOB = Job(runs=400, steps=1500)
UNIT, NEAR = ["0 <= x <= 1"], {"step_size": 0.1, "start": "x=1/10"}


def planned(game, at=None, norm="2", **options):
    return plan(game, robustcheck.certify(game, at, norm=norm), setup_of(**options), norm)


def verdicts(planned, job=JOB):
    return {finding.claim: finding.verdict for finding in cross_check(planned, job).findings}


def planted(planned, field, path, value):
    claims = node = copy.deepcopy(getattr(planned, field))
    *parents, last = path.split(".")
    for key in parents:
        node = node[key]
    node[last] = value
    return replace(planned, **{field: claims})


@pytest.mark.parametrize("count", [0, 7, 50])
def test_clopper_pearson(count):
    assert clopper_pearson(count, 50) == pytest.approx(tuple(stats.binomtest(count, 50).proportion_ci()))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("coordination", {"norm": "1"}),
        ("coordination", {"regularizer": "sqrt", "norm": "inf"}),
        ("box", {"two_sided": True}),
        ("simplex", {"regularizer": "euclidean"}),
        ("triangle", {"regularizer": "euclidean"}),
        ("interior", {}),
        ("interior", {"at": "x=0"}),
        ("flat", {}),
        ("flat", {"regularizer": "sqrt"}),
    ],
)
def test_true_claims_are_all_borne_out(game, name, options):
    found = verdicts(planned(game(name), **options))
    assert len(found) >= 2 and set(found.values()) == {"consistent"}


@pytest.mark.parametrize(
    ("field", "path", "value", "claim"),
    [
        ("claims", "probability", "9999/10000", "exit"),
        ("claims", "envelope", {"probability": "99/100", "tolerance": "1/1000", "steps": "2"}, "envelope"),
        ("claims", "rate.constant", ["1", "1"], "rate"),
        ("claims", "rate.constant", ["1/4", "1/4"], "rate"),
        ("point", "margin.lower", "9/10", "inside the margin"),
        ("point", "margin.upper", "3/5", "outside the margin"),
        ("point", "verdict", "not-robust", "not robust"),
    ],
)
def test_a_planted_false_claim_is_contradicted(game, field, path, value, claim):
    honest = planned(game("coordination"), step_size=0.5, dual_start=[3, 0, 3, 0])
    outcome = cross_check(planted(honest, field, path, value), JOB)
    assert [f.claim for f in outcome.findings if f.verdict == "contradicts"] == [claim]
    assert outcome.cross_check == "contradicts"


def test_false_verdicts_on_equilibrium_are_contradicted(game):
    wrong = planted(planned(game("linear"), "x=0"), "point", "verdict", "not-robust")
    assert verdicts(wrong)["equilibrium"] == "contradicts"
    wrong = planted(planned(game("linear"), "x=0"), "point", "point", {"x": "1"})
    assert verdicts(wrong)["not an equilibrium"] == "contradicts"


def test_a_false_refutation_is_contradicted(game):
    wrong = replace(planned(game("linear")), claims={"verdict": "refuted", "basis": "proposition-3"})
    assert verdicts(wrong)["convergence"] == "contradicts"


def test_an_iterate_that_often_sits_on_the_point_is_not_taken_to_converge(game):
    options = {"regularizer": "euclidean", "noise": 0.5, "step_size": 0.1}
    honest = planned(game("linear"), algorithm="md", **options)
    outcome = cross_check(honest, JOB)
    assert np.mean(outcome.runs.final == 1) > 0.95
    assert honest.claims["verdict"] == "refuted" and verdicts(honest)["convergence"] == "consistent"
    found = verdicts(replace(planned(game("linear"), **options), setup=honest.setup))
    assert (found["envelope"], found["rate"]) == ("contradicts", "inconclusive")


def test_short_runs_are_inconclusive(game):
    found = verdicts(planned(game("coordination")), Job(runs=8, steps=10))
    assert (found["envelope"], found["rate"]) == ("inconclusive", "inconclusive")


def test_no_claim_is_no_evidence(game):
    outcome = cross_check(replace(planned(game("linear")), point=None), Job(runs=2, steps=10))
    assert outcome.cross_check == "inconclusive"


def test_overflow_is_reported(game):
    found = verdicts(planned(game("linear"), step_size="10^250", noise="10^250"), Job(runs=8, steps=10))
    assert found["learning"] == "inconclusive" and "envelope" not in found


def test_the_bound_is_within_ten_times_an_exit_frequency_near_one_percent(game):
    honest = planned(game("coordination"), step_size=0.8, dual_start=[6, 0, 6, 0])
    (exits,) = (f.numbers for f in cross_check(honest, Job(40_000, 200)).findings if f.claim == "exit")
    assert 0.005 < exits["frequency"] < 0.02
    assert exits["interval"][1] < exits["bound"] < 10 * exits["interval"][0]


@pytest.mark.parametrize(
    ("payoff", "options"),
    [
        ("-x/10^9 - x^2/2", {"regularizer": "sqrt", "step_size": 10**7, "start": "x=1/10^6"}),
        ("-x", {"step_size": 1e-18, "dual_start": -50}),
    ],
)
def test_a_rate_that_the_runs_cannot_show_yet_is_not_contradicted(game, payoff, options):
    assert verdicts(planned(game("flat", payoff), feedback="exact", **options))["rate"] == "inconclusive"


@pytest.mark.parametrize(
    ("constraints", "payoff", "point", "options"),
    [
        (UNIT, "10^16*(x/10 - x^3*10/3)", {"x": "1/10"}, {}),
        (UNIT, "-x/100 - x^(1001/1000)", {"x": 0}, {"noise": 0.1, **NEAR}),
        (UNIT, "-x", {"x": 0}, {"regularizer": "x*log(x) - sqrt(x)/10^20", **NEAR}),
        (UNIT, "-x", {"x": 0}, {"regularizer": "x^2 - x - x^(99/100)", **NEAR}),
        (UNIT, "-x", {"x": 0}, {"regularizer": "-x^(999/1000)", **NEAR}),
        (UNIT, "(x^2 - x)/10^200", {"x": 0}, {}),
        (UNIT, "-(x - 1/2)^2", {"x": "1/2"}, {"regularizer": "10^20*x^2", "start": "x=1/2"}),
        (
            ["10^17 <= x <= 10^17 + 2"],
            "-(x - 10^17 - 1)^2",
            {"x": "10^17 + 1"},
            {"regularizer": "euclidean", "start": "x=10^17 + 1"},
        ),
        (["x/10^10 >= 0", "y/10^10 >= 0", "x + y <= 1"], "-x - y", {"x": 0, "y": 0}, {}),
        (["x/10^14 >= 0", "y/10^14 >= 0", "x + y <= 1"], "-x - y", {"x": 0, "y": 0}, {}),
    ],
)
def test_what_floats_cannot_follow_is_no_contradiction(constraints, payoff, point, options):
    player = {"variables": list(point), "constraints": constraints, "payoff": payoff}
    model = robustcheck.load({"players": {"a": player}, "point": point})
    assert "contradicts" not in verdicts(planned(model, **options), Job(64, 2000)).values()


@pytest.mark.parametrize(
    ("table", "point", "options"),
    [
        ([[7e17, -3e17], [-14e17, 6e17]], [["3/10", "7/10"]] * 2, {}),
        ([[10**17 + 1, 10**17], [10**17, 10**17 + 1]], [0, 0], {}),
        ([[1, 0], [0, 1]], [0, 0], {"dual_start": [10**17 + 3, 10**17] * 2}),
    ],
)
def test_a_gap_that_is_lost_in_rounding_is_no_contradiction(table, point, options):
    model = robustcheck.game([table, np.transpose(table).tolist()], point=point)
    assert "contradicts" not in verdicts(planned(model, **options), Job(64, 2000)).values()
