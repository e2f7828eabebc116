import copy
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import robustcheck
from robustcheck.api.guarantee import plan
from robustcheck.models.learning.setup import setup_of
from robustcheck.simulation.game_checks import clopper_pearson, cross_check
from robustcheck.simulation.runs import Job

JOB = Job(runs=400, steps=1500)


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
