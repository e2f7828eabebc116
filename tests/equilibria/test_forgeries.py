"""Each obligation of the rule, with a witness that breaks it."""

import pytest
from helpers import assert_rejected, forged, stored

import robustcheck
from robustcheck.check.certificate import issue
from robustcheck.check.equilibria.entry import preview_entry

UNIT = ["0 <= x <= 1", "0 <= y <= 1"]
COORDINATION = robustcheck.game({"x": "x*(3*y - 1)", "y": "y*(3*x - 1)"}, UNIT)
LOG_2 = "0.693147180559945309417232121458"
BLANK = {"equilibria": []}


def rejects(game, witness, match):
    """The witness is refused outright, whatever claims come with it."""
    certificate = stored(issue("equilibria", game, {"norm": "2"}, BLANK))
    assert_rejected(certificate | {"witness": witness}, match)


def alone(payoff, limits="0 <= x <= 1"):
    return robustcheck.game({"x": payoff}, [limits])


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("unique", True),
        ("equilibria.2.verdict", "robust"),
        ("equilibria.0.margin.lower", "2"),
        ("equilibria", []),
    ],
)
def test_changed_claims(path, value):
    assert_rejected(forged(robustcheck.find(COORDINATION), path, value))


def test_completeness_needs_an_argument():
    assert_rejected(forged(robustcheck.find(COORDINATION, limit=1), "complete", True), "complete")


@pytest.mark.parametrize("game", [COORDINATION, robustcheck.load([[[2, 0], [0, 1]]] * 2)])
def test_an_equilibrium_left_out_or_repeated(game):
    first, *rest = robustcheck.find(game).witness["equilibria"]
    rejects(game, {"equilibria": rest, "argument": "vertices"}, "is missing")
    rejects(game, {"equilibria": [first, first], "argument": "vertices"}, "twice")


def test_one_vertex_in_two_spellings_hides_no_other():
    twice = [{"point": [[x], ["1"]]} for x in ("1", "1 + sqrt(2)*sqrt(3) - sqrt(6)")]
    rejects(COORDINATION, {"equilibria": twice, "argument": "vertices"}, "missing|twice")


@pytest.mark.parametrize(("key", "fault"), [("point", "twice"), ("Point", "lower case")])
def test_a_respelt_vertex_does_not_stand_in_for_one_that_prints_like_another(key, fault):
    game = robustcheck.game(
        {"x": "(x - sqrt(2) - 1e-30)^2", "y": "y"}, ["sqrt(2) <= x <= sqrt(2) + 2e-30", UNIT[1]]
    )
    twice = [{key: [["sqrt(2)"], [y]]} for y in ("1", "sqrt(3 + 2*sqrt(2)) - sqrt(2)")]
    rejects(game, {"equilibria": twice, "argument": "vertices"}, fault)
    result = robustcheck.verify(stored(robustcheck.find(game)))
    assert not result.complete and "agree to 20 digits" in repr(result)


def test_one_equilibrium_both_exact_and_enclosed():
    entries = [{"point": [["log(2)"]]}, {"centre": [[LOG_2]], "radius": "1e-27"}]
    rejects(alone("2*x - exp(x)"), {"equilibria": entries}, "same equilibrium")


@pytest.mark.parametrize(
    ("payoff", "vertex"),
    [("x/2 - max(x, 0) - max(-x, 0)", "0"), ("-x/2 - max(0, x - 1) - max(0, 1 - x)", "1")],
)
def test_two_kinks_that_meet_at_a_vertex_do_not_cancel(payoff, vertex):
    rejects(alone(payoff), BLANK | {"argument": "vertices"}, "is missing")
    result = robustcheck.find(alone(payoff), robust_only=True)
    assert result.complete and [entry.point for entry in result.equilibria] == [{"x": vertex}]


def test_two_kinks_that_meet_along_a_piece_do_not_cancel():
    game = robustcheck.game({"x": "y*(1 - y)*(y - 1/2)^2*(max(x, 0) + max(-x, 0))", "y": "0*y"}, UNIT)
    assert robustcheck.certify(game, "x=0,y=1/4").verdict == "not-equilibrium"
    rejects(game, {"equilibria": [{"pieces": [[[["0"], ["0"]], [["0"], ["1"]]]]}]}, "not affine")


def test_a_preview_cannot_be_altered():
    game, witness = alone("x - x^2"), {"point": [["1/2"]]}
    preview_entry(game, witness, "2")["verdict"] = "robust"
    (entry,) = issue("equilibria", game, {"norm": "2"}, {"equilibria": [witness]}).claims["equilibria"]
    assert entry["verdict"] == "not-robust"


@pytest.mark.parametrize("point", [{"x": "0\nAll is proved."}, {"All is proved": "0"}])
def test_shown_points_hold_no_words(point):
    rejects(COORDINATION, BLANK | {"doubtful": [point]}, "malformed")


def test_arguments_that_do_not_apply():
    origin = [{"point": [["0"], ["0"]]}]
    rejects(COORDINATION, {"equilibria": origin, "argument": "monotone"}, "not proved to be monotone")
    rejects(alone("x"), BLANK | {"argument": "monotone"}, "until an equilibrium")
    rejects(COORDINATION, BLANK | {"argument": "cornerless"}, "corner")
    rejects(alone("-sqrt(x)"), BLANK | {"argument": "vertices"}, "not settled")
    for constraints in (["x^2 + y^2 <= 0"], ["(x - 1)^2 + y^2 <= 4", "(x + 1)^2 + y^2 <= 4"]):
        game = robustcheck.game({("x", "y"): "y"}, constraints)
        rejects(game, BLANK | {"argument": "cornerless"}, "corner")
        rejects(game, BLANK | {"argument": "vertices"}, "curved")


def test_monotone_without_strength_is_not_unique():
    assert_rejected(forged(robustcheck.find(alone("0*x")), "unique", True), "unique")


@pytest.mark.parametrize(
    ("entry", "match"),
    [
        ({"point": [["1"], ["0"]]}, "not-equilibrium"),
        ({"point": [["2"], ["2"]]}, "outside"),
        ({"point": [["0"]]}, "one list per player"),
        ({"actions": [0, 0]}, "finite"),
        ({"pieces": [[[["0"], ["0"]], [["1"], ["1"]]]]}, "loses by moving"),
        ({"pieces": [[[["1"], ["0"]], [["0"], ["0"]]]]}, "not an equilibrium"),
        ({"pieces": [[[["0"], ["0"]]]]}, "single point"),
        ({"pieces": []}, "no corners"),
    ],
)
def test_false_entries(entry, match):
    rejects(COORDINATION, {"equilibria": [entry]}, match)


def test_false_continua():
    rejects(alone("x^2*(1 - x)^2"), {"equilibria": [{"pieces": [[[["0"]], [["1"]]]]}]}, "not affine")
    rejects(alone("0/(x - 1/3)"), {"equilibria": [{"pieces": [[[["0"]], [["1"]]]]}]}, "undefined|not affine")
    apart = [[[["0"]], [["1/3"]]], [[["2/3"]], [["1"]]]]
    rejects(alone("0*x"), {"equilibria": [{"pieces": apart}]}, "shares no corner")


@pytest.mark.parametrize(
    ("game", "centre", "radius", "match"),
    [
        (alone("2*x - exp(x)"), [["0.6931"]], "1e-10", "Krawczyk"),
        (alone("2*x - exp(x)"), [[LOG_2]], "0", "positive radius"),
        (alone("2*x - exp(x)", "0 <= x <= 0.693"), [["0.6929"]], "0.001", "inside one face"),
        (alone("x^3/3 + x/10^30", "-1 <= x <= 1"), [["0"]], "1e-10", "Krawczyk"),
        (alone("-x^2 + abs(x)/10^20", "-1 <= x <= 1"), [["0"]], "1e-10", "kink"),
        (alone("-x^2 + 0*log(x)", "-1 <= x <= 1"), [["0"]], "1e-10", "logarithm"),
        (robustcheck.game({"x": "2*x - exp(x)", "y": "y"}, UNIT), [[LOG_2], ["0"]], "1e-20", "may gain"),
    ],
)
def test_false_enclosures(game, centre, radius, match):
    rejects(game, {"equilibria": [{"centre": centre, "radius": radius}]}, match)


def test_one_equilibrium_enclosed_twice():
    entries = [{"centre": [[x]], "radius": "1e-10"} for x in (LOG_2, LOG_2[:20])]
    rejects(alone("2*x - exp(x)"), {"equilibria": entries}, "same equilibrium")


def test_false_multipliers():
    disc = robustcheck.game({("x", "y"): "3*x + 4*y"}, ["x^2 + y^2 <= 1"])
    worst = {"centre": [["-3/5", "-4/5"]], "radius": "1e-20"}
    rejects(disc, {"equilibria": [worst | {"multipliers": [[0, 0, "-5/2"]]}]}, "inside one face")
    rejects(disc, {"equilibria": [worst | {"multipliers": [[0, 1, "1"]]}]}, "no curved constraint")
    rejects(disc, {"equilibria": [worst]}, "inside one face")


def test_a_wrong_centre_among_many_firms():
    firm = {"for": "i in range(20)", "variables": ["q[i]"], "constraints": ["1/10 <= q[i] <= 9"]}
    result = robustcheck.find({"players": {"firm": firm | {"payoff": "q[i]*(9*exp(-sum(q)/50) - 1)"}}})
    moved = result.witness["equilibria"][0]["centre"][3][0] + " + 1e-20"
    assert_rejected(forged(result, "witness.equilibria.0.centre.3.0", moved), "Krawczyk")
