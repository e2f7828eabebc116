import math
from fractions import Fraction

import numpy as np
import pytest
from helpers import assert_rejected, forged, run, stored

import robustcheck
from robustcheck import InputError, guarantee


def real(text):
    return float(Fraction(text))


def test_the_bound_is_villes_for_the_logit_map(game):
    result = guarantee(game("coordination"), step_size=0.25, noise=1, dual_start=[3, 0, 3, 0])
    risks = []
    for ray, other in zip(result.rays, result.rays[::-1], strict=True):
        drift = math.tanh(real(other["stay"]) / 2)
        assert real(ray["drift"]) == pytest.approx(drift, rel=1e-9)
        risks.append(math.exp(-2 * drift * (3 - real(ray["stay"])) / (0.25 * 2)))
    assert 1 - real(result.probability) == pytest.approx(sum(risks), rel=1e-4)
    best = min(2 * math.exp(-4 * math.tanh(m / 2) * (3 - m)) for m in np.linspace(0, 3, 3000))
    assert best * 0.99 < sum(risks) < best * 1.05


@pytest.mark.parametrize("name", ["coordination", "box", "simplex", "triangle", "pyramid"])
@pytest.mark.parametrize("regularizer", ["euclidean", "entropy", "sqrt", "x*log(x) + x^2"])
@pytest.mark.parametrize("options", [{}, {"step_size": 0.01, "confidence": 0.9999}, {"feedback": "payoff"}])
def test_what_is_open_is_solved_for(game, name, regularizer, options):
    result = guarantee(game(name), regularizer=regularizer, **options)
    assert result.verdict == "converges"
    risk = 1 - options.get("confidence", 0.99)
    assert 1 - real(result.envelope["probability"]) <= risk
    assert 1 - real(result.probability) > risk / 100  # The answer uses its allowance.
    assert robustcheck.verify(stored(result)).claims == result.claims


@pytest.mark.parametrize("name", ["lens", "cone"])
def test_curved_corners(game, name):
    result = guarantee(game(name))
    assert (result.verdict, result.rate["law"]) == ("converges", "finite-time")
    robustcheck.verify(stored(result))


def test_a_solved_step_is_nearly_the_largest(game):
    options = {"start": "[0.9,0.1],[0.8,0.2]", "confidence": 0.99}
    step = real(guarantee(game("coordination"), **options).step_size)
    assert guarantee(game("coordination"), step_size=0.9 * step, **options).verdict == "converges"
    larger = guarantee(game("coordination"), step_size=1.15 * step, **options)
    assert larger.verdict == "undecided" and 0.9 < real(larger.probability) < 0.99


def test_a_start_in_the_other_basin_gets_no_bound(game):
    result = guarantee(game("coordination"), start="[0.4,0.6],[0.4,0.6]")
    assert result.verdict == "undecided" and "probability" not in result.claims


def test_a_dominant_move_converges_from_anywhere(game):
    result = guarantee(game("linear"), step_size=5, noise=100, dual_start=-1000)
    assert (result.probability, result.rays[0]["stay"]) == ("1", None)


def test_small_bounded_noise_is_harmless_and_large_is_not(game):
    options = {"step_size": 0.1, "start": "[0.9,0.1],[0.9,0.1]", "distribution": "sign"}
    assert guarantee(game("coordination"), noise=0.1, **options).probability == "1"
    assert real(guarantee(game("coordination"), noise=0.51, **options).probability) < 1


def test_a_wide_first_radius_is_outgrown():
    hunt = robustcheck.game([[[1, -9], [0, 0]], [[1, 0], [-9, 0]]], point=[0, 0])
    assert guarantee(hunt, feedback="payoff", radius=0.45).verdict == "converges"


@pytest.mark.parametrize("exponent", [0, 0.5, 0.9])
def test_payoff_feedback_needs_its_exponent(game, exponent):
    assert guarantee(game("coordination"), feedback="payoff", radius_exponent=exponent).verdict == "undecided"


@pytest.mark.parametrize(
    ("payoff", "options", "law", "constant"),
    [
        ("-3*x", {}, "geometric", 0.3),
        ("3*x", {"at": "x=1"}, "finite-time", None),
        ("3*x", {"at": "x=1", "two_sided": True}, "geometric", 0.3),
        ("-3*x", {"regularizer": "sqrt"}, "power", 1 / 0.09),
        ("-3*x", {"regularizer": "2*x*log(x) + exp(x)"}, "geometric", 0.15),
        ("-3*x", {"regularizer": "-3*x^(2/3)"}, "power", (2 / 0.3) ** 3),
        ("-3*x", {"regularizer": "x^(3/2)"}, "finite-time", None),
    ],
)
def test_rates_come_from_the_kernel(game, payoff, options, law, constant):
    rate = guarantee(game("flat", payoff), step_size=0.1, **options).rate
    assert rate["law"] == law
    assert constant is None or real(rate["constant"][0]) == pytest.approx(constant)


@pytest.mark.parametrize("exponent", [0, 0.5, 1])
def test_without_noise_the_count_of_steps_is_nearly_exact(game, exponent):
    options = {"step_size": 1.5, "step_exponent": exponent, "dual_start": 0, "feedback": "exact"}
    steps = int(guarantee(game("flat", "-x"), tolerance=1e-4, **options).envelope["steps"])
    y = -np.cumsum(1.5 / np.arange(1, 10**4) ** exponent)
    first = 2 + np.argmax(np.exp(y - 1) <= 1e-4)
    assert first <= steps <= 2 * first


@pytest.mark.parametrize(
    ("name", "options", "basis"),
    [
        ("interior", {}, "proposition-3"),
        ("interior", {"algorithm": "md", "regularizer": "euclidean"}, "proposition-3"),
        ("interior", {"at": "x=1/4", "feedback": "exact"}, "proposition-2"),
        ("coordination", {"at": "[1/2,1/2],[1/2,1/2]"}, "proposition-3"),
        ("coordination", {"at": "0,1", "feedback": "payoff"}, "proposition-2"),
        ("coordination", {"algorithm": "md", "regularizer": "euclidean"}, "remark-7"),
        ("linear", {"algorithm": "md", "distribution": "sign", "noise": 1.01}, "remark-7"),
        ("lens", {"algorithm": "md"}, "remark-7"),
        ("flat", {}, "lamperti"),
        ("flat", {"regularizer": "euclidean"}, "lamperti"),
    ],
)
def test_refutations(game, name, options, basis):
    result = guarantee(game(name), **options)
    assert (result.verdict, result.basis, result.exit_status) == ("refuted", basis, 1)
    assert_rejected(forged(result, "verdict", "converges"))
    assert "DOES NOT CONVERGE" in str(result)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("disc", {}),
        ("interior", {"feedback": "exact"}),
        ("interior", {"step_exponent": 0.75}),
        ("interior", {"feedback": "payoff"}),
        ("flat", {"feedback": "exact"}),
        ("flat", {"step_exponent": 1}),
    ],
)
def test_no_refutation_where_learning_may_converge(game, name, options):
    assert guarantee(game(name), **options).verdict == "undecided"


@pytest.mark.parametrize(("step", "verdict"), [(1.9, "converges"), (2, "undecided"), (2.1, "refuted")])
@pytest.mark.parametrize("payoff", ["-2/3*x^(3/2)", "-2/3*x^(3/2)*exp(x)"])
def test_lampertis_critical_step(game, payoff, step, verdict):
    assert guarantee(game("flat", payoff), regularizer="sqrt", step_size=step).verdict == verdict


def test_local_escape_is_not_called_certain_when_another_basin_competes(game):
    assert guarantee(game("flat", "-3/4*x^(4/3) + 2*x^2"), regularizer="sqrt").verdict == "undecided"


def test_steep_mirror_descent_is_ftrl(game):
    assert guarantee(game("coordination"), algorithm="md").claims == guarantee(game("coordination")).claims


@pytest.mark.parametrize(
    ("path", "value", "match"),
    [
        ("probability", "1", "probability"),
        ("step_size", "1", "step_size"),
        ("envelope.steps", "2", "steps"),
        ("rate.law", "finite-time", "law"),
        ("rays.0.drift", "1", "drift"),
        ("witness.region.step_size", "10", None),
        ("witness.region.step_size", "-1", "positive"),
        ("witness.region.shares.0", "9/10", "drift"),
        ("witness.region.shares.0", "-1", "share"),
        ("witness.region.shares", ["1/4"], "length"),
        ("witness.region.leads.0", "0", "outside"),
        ("witness.region.within.0", "2/5", "distance"),
        ("witness.region.within.0", "-1", "distance"),
        ("witness.region.pace", "1", "pace"),
        ("question.learning.noise", "2", None),
        ("question.learning.step_size", "1/100", "step_size"),
        ("question.point", [1, 0], None),
        ("model.finite.payoffs.0.1.1", 50, None),
    ],
)
def test_forgeries_are_rejected(game, path, value, match):
    assert_rejected(forged(guarantee(game("coordination")), path, value), match)


@pytest.mark.parametrize(("key", "value"), [("radius", "1/2"), ("settled", "49/100"), ("settled", "0")])
def test_a_forged_radius_is_rejected(game, key, value):
    result = guarantee(game("coordination"), feedback="payoff")
    assert_rejected(forged(result, f"witness.region.{key}", value), "radius")


def test_a_region_cannot_excuse_mirror_descent(game):
    result = guarantee(game("linear"), regularizer="euclidean", step_exponent=0.25)
    assert_rejected(forged(result, "question.learning.algorithm", "mirror-descent"), "mirror descent")


@pytest.mark.parametrize("scale", [1, 0.1, 1e20 / 3])
def test_a_large_table_verifies_however_it_is_stored(scale):
    payoffs = np.random.default_rng(0).integers(0, 1000, (2, 60, 60)) * scale
    payoffs[:, 0, 0] = 2000 * scale
    result = guarantee(robustcheck.game(payoffs, point=[0, 0]))
    assert result.verdict == "converges"
    robustcheck.verify(stored(result))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"regularizer": "entropi"}, "did you mean 'entropy'"),
        ({"regularizer": "-x^2"}, "strongly convex"),
        ({"regularizer": "x*log(x) - x^2"}, "strongly convex"),
        ({"regularizer": "abs(x) + x^2"}, "two derivatives"),
        ({"step_size": 0}, "step_size must be positive"),
        ({"step_size": "nan"}, "finite"),
        ({"noise": -1}, "at least 0"),
        ({"confidence": 99}, "confidence"),
        ({"tolerance": -1}, "tolerance"),
        ({"start": "0,0"}, "strictly inside"),
        ({"dual_start": [1, 2, 3]}, "expected 4 numbers"),
        ({"start": "0,0", "dual_start": 0}, "not both"),
        ({"feedback": "payoff", "radius": 0.5}, "below 1/2"),
        ({"feedback": "payoff", "pivot": "0,0"}, "pivot strictly inside"),
        ({"radius": 0.1}, "payoff feedback only"),
        ({"stepsize": 1}, "did you mean 'step_size'"),
    ],
)
def test_bad_options_are_named(game, options, message):
    with pytest.raises(InputError, match=message):
        guarantee(game("coordination"), **options)


def test_without_a_point_the_start_picks_the_equilibrium():
    game = robustcheck.game([[[2, 0], [0, 1]]] * 2)
    assert guarantee(game).strategies == [["1", "0"]] * 2
    assert guarantee(game, start="[0.1,0.9],[0.1,0.9]").strategies == [["0", "1"]] * 2


def test_command(tmp_path):
    path = tmp_path / "learning.json"
    done = run("guarantee", "cournot", "--regularizer", "euclidean", "--noise", 3, "-o", path)
    assert done.exit_code == 0 and "CONVERGES" in done.stdout
    assert run("verify", path).exit_code == 0
    assert run("guarantee", "cournot", "--at", "q=[1,1,1]").exit_code == 1
    assert run("guarantee", "cournot", "--noise", "loud").exit_code == 2


def test_a_power_laws_constant_is_not_said_of_the_distance():
    """With two rivals that tie, the distance is twice the largest slack."""
    model = robustcheck.game([np.array([1, 0, 0])], point=[0])
    options = {"regularizer": "sqrt", "feedback": "exact", "step_size": 1, "dual_start": 0}
    result, last = (
        guarantee(model, **options),
        robustcheck.simulate(model, runs=1, steps=1000, **options).final[0],
    )
    assert real(result.rate["constant"][0]) == 1
    assert (1 - last[0], last[1]) == pytest.approx((2e-6, 1e-6), rel=0.01)
    assert "the distance falls like 1/t^2, and the largest slack" in " ".join(str(result).split())


def test_a_constant_too_large_to_hold_is_left_out(game):
    rate = guarantee(game("coordination"), regularizer="-x^(1 - 1/10^7)").rate
    assert (rate["law"], rate["exponent"], rate["constant"]) == ("power", "10000000", None)


def test_a_start_beyond_floating_point(game):
    assert guarantee(game("coordination"), dual_start=["10^400", 0] * 2).verdict == "converges"


def test_payoff_feedback_has_a_size_limit():
    with pytest.raises(InputError, match="limited to 500 variables, not 501"):
        guarantee(robustcheck.game([-np.arange(501)], point=[0]), feedback="payoff")


def test_an_open_start_is_not_blamed(game):
    assert "may have a kink" in " ".join(str(guarantee(game("flat", "-abs(x)"))).split())


@pytest.mark.parametrize(("bound", "distance"), [(2, "(x - 2)"), (5, "(5 - x)")])
def test_lampertis_limit_at_either_bound_of_a_shifted_box(bound, distance):
    """The lead is about 1/√r and the drift 3√r."""
    player = {"variables": ["x"], "constraints": ["2 <= x <= 5"], "payoff": f"-2*{distance}^(3/2)"}
    model = robustcheck.load({"players": {"a": player}, "point": {"x": bound}})
    for step, verdict in ((1.4, "converges"), (1.6, "refuted")):
        result = guarantee(model, regularizer="sqrt", two_sided=True, noise=2, step_size=step)
        assert (result.verdict, result.limit) == (verdict, ["3", "3"])
