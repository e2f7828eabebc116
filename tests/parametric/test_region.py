"""Regions, margins and boxes, against hand derivations and against `certify` at sampled values."""

import math
import random
from fractions import Fraction

import numpy
import pytest
import sympy
from flint import fmpq
from helpers import run, stored
from parametric.games import POSITIVE, cournot, holds, one_player, value_of

import robustcheck
from robustcheck import InputError, InvalidCertificate
from robustcheck.check.certificate import issue
from robustcheck.check.parametric.signs import Domain
from robustcheck.errors import Undecided
from robustcheck.formulas.expression import variable
from robustcheck.models.parametric.ranges import read_range


def checked(model, ranges=None, at=None, **options):
    result = robustcheck.region(model, ranges, at, **options)
    assert robustcheck.verify(stored(result)).claims == result.claims
    assert str(result)
    return result


def test_symmetric_cournot_for_any_number_of_firms():
    result = checked(cournot(), {"a": POSITIVE, "b": POSITIVE, "c": POSITIVE, "n": "1..inf", "K": POSITIVE})
    assert result.region == ["a > c + b*(n + 1)*K"]
    assert result.formula == "a - c - b*(n + 1)*K"
    assert result.assumptions == []
    assert result.count == "n"


@pytest.mark.parametrize(
    "payoff",
    [
        "q[i]*(a - b*sum(q)) - c*q[i]",
        "q[i]*(a - b*q[i] - b*sum(q[j] for j in range(n) if j != i)^2/n) - c*q[i]",
        "q[i]*(a - b/9*sum(sum(q[k] for k in range(n) if k != j) for j in range(n)))",
        "a*q[i] - sum(q[j]*others[j]^2 for j in range(n) if j != i)/30 - q[i]*others[i]",
        "a*q[i]/Q - c*q[i]/n^2",
        "a*q[i] - b*sum(sum(q[j]*q[k] for k in range(n)) for j in range(n) if i != j)/9",
    ],
)
def test_a_symbolic_count_agrees_with_each_count(payoff):
    model = cournot(payoff)
    model["definitions"]["others[i]"] = "sum(q[j] for j in range(n) if j != i)"
    result = checked(model, {"n": "1..9", "K": POSITIVE})
    for n in range(1, 7):
        values = {"n": n, "K": "3/2"}
        plain = robustcheck.certify(model, parameters=values)
        assert (plain.verdict == "robust") == holds(result.region, values)
        if plain.verdict == "robust":
            assert value_of(result.formula, values) == fmpq(plain.margin.exact)


@pytest.mark.parametrize(
    "payoff",
    [
        "q[i]*(a - b*Q) - i*q[i]",
        "q[i]*(a - b*Q - q[0])",
        "q[i]*(a - b*sum(j*q[j] for j in range(n)))",
        "q[i]*(a - b*sum(q[j] for j in range(n) if j < i))",
        "q[i]*(a - b*q[(i + 1) % n])",
        "q[i]*(a - b*len(q))",
        "q[i]*(a - b*max(q[j] for j in range(n)))",
        "q[i]*(a - sum(q[j] for j in range(n) if j != j))",
        "q[i]*(a - sum(q[j] for j in range(n) if j != n))",
        "q[i]*(a - sum(q[i] for i in range(n)))",
        "q[i]*(a if n > 2 else 0)",
    ],
)
def test_a_symbolic_count_is_refused_unless_the_players_are_alike(payoff):
    with pytest.raises(InputError):
        robustcheck.region(cournot(payoff), {"n": "2..9"})


@pytest.mark.parametrize("at", ["q[1]=0", "q=sum(j for j in range(n))"])
def test_a_symbolic_count_needs_a_symmetric_point(at):
    with pytest.raises(InputError, match="alike"):
        robustcheck.region(cournot(), {"n": "2..9"}, at)


def test_a_sum_over_the_players_cannot_hide_in_another_family():
    model = cournot()
    model["players"]["z"] = one_player("(5 - k)*x")["players"]["p"] | {
        "for": "k in [sum(j for j in range(n))]"
    }
    with pytest.raises(InputError, match="alike"):
        robustcheck.region(model, {"n": (1, 5)}, "x=1")


@pytest.mark.parametrize(
    ("key", "body", "use"),
    [("D[i, i]", "q[i]", "D[i, 0]"), ("D[k z]", "k", "D[i, 0]"), ("D[[k]", "k", "D[i]")],
)
def test_no_spelling_of_a_definition_singles_out_a_player(key, body, use):
    model = cournot(f"q[i]*(1 - 5*{use})")
    model["definitions"][key] = body
    with pytest.raises(InputError, match="alike"):
        robustcheck.region(model, {"n": (1, 5)})


def among_others(term):
    return f"sum(sum({term} for k in range(n) if k != i) for j in range(n) if j != i)"


def test_two_other_players_are_not_taken_for_one():
    assert (
        checked(cournot("q[i]*(1 - " + among_others("(q[j] - q[k])^2") + ")"), {"n": "1..9"}).formula == "1"
    )
    for term in ("sqrt(2*q[j] - q[k])", "sum(v^(3/2) for v in [2*q[j] - q[k]])"):
        with pytest.raises(Undecided, match="takes a root"):
            robustcheck.region(cournot(among_others(term) + " - q[i]"), {"n": (1, 5)}, "q=0")
    with pytest.raises(Undecided, match="takes a root"):
        robustcheck.region(cournot("q[i] + " + among_others("sqrt(q[j] - q[k])")), {"n": (1, 5)})
    model = cournot(n=2)
    model["players"]["firm"]["constraints"] = ["0 <= q[i] <= K - " + among_others("(q[j] - q[k])^2")]
    with pytest.raises(InputError, match="another player"):
        robustcheck.region(model, {"n": (1, 5)})


@pytest.mark.parametrize("payoff", ["log(x)", "9*sqrt(x) - x", "-1/x"])
def test_a_slack_that_is_also_a_domain_may_not_reach_zero(payoff):
    model = one_player(payoff, ["0 <= x <= K"], {"x": "K"}, K=1)
    with pytest.raises(InputError):
        robustcheck.certify(model, parameters={"K": 0})
    closed = checked(model, {"K": "[0, 4]"})
    assert (closed.verdict, closed.assumptions) == ("undecided", ["K > 0"])
    with pytest.raises(InvalidCertificate, match="whole box"):
        issue(
            "parametric",
            closed.model,
            closed.question,
            closed.witness | {"least": {"floor": 0, "at": {"K": 4}}},
        )
    assert checked(model, {"K": "(0, 4]"}).verdict == "robust"
    assert checked(model, {"K": "[-1, 4]"}).counterexample["verdict"] == "infeasible"


@pytest.mark.parametrize("cost", ["q[i]^(3/2)", "abs(q[i])", "sum(q[j]^(4/3) for j in range(n))"])
def test_a_root_or_kink_of_a_slack_itself_may_reach_zero(cost):
    model = cournot(f"a*q[i] - {cost}")
    assert checked(model, {"K": (0, 4), "n": (1, 3)}).verdict == "robust"
    assert robustcheck.certify(model, parameters={"K": 0}).verdict == "robust"


@pytest.mark.parametrize("payoff", ["x", "x + x/K", "x + log(1/K)"])
def test_a_divisor_is_not_excused_by_its_quotient(payoff):
    result = checked(one_player(payoff, ["0 <= x <= 1/K"], {"x": "1/K"}, K=1), {"K": "[0, 4]"})
    assert (result.assumptions, result.verdict) == (["K > 0"], "undecided")
    with pytest.raises(InvalidCertificate, match="leaves out"):
        issue("parametric", result.model, result.question, result.witness | {"assumptions": []})


def test_a_root_may_vanish_at_every_member():
    payoff = "sum(q[j]^(3/2) for j in range(n)) - a*q[i] + " + among_others("(q[j] - q[k])^2")
    result = checked(cournot(payoff), {"n": "1..inf"}, "q=0")
    assert (result.verdict, result.formula) == ("robust", "20")


@pytest.mark.parametrize("ranges", [{"K": (0, 0)}, {"n": (1, 3)}])
def test_the_formula_is_no_upper_bound_where_a_further_constraint_binds(ranges):
    model = cournot(K="n - 1", b=-1)
    result = checked(model, ranges)
    assert robustcheck.certify(model, parameters={"n": 1}).margin.exact == "inf"
    assert result.claims["margin"] == {"norm": "2", "lower": "18", "upper": "inf", "exact": None}
    assert "at least 18" in str(result)


def test_a_kink_at_the_models_values_does_not_hide_the_ranges():
    assert checked(one_player("3*min(x, d) + x", d=1), {"d": (0, 1)}).assumptions == ["d < 1"]


def test_nothing_is_said_beyond_a_proviso():
    model = one_player("3*max(x - d, 0) - x", d=2)
    assert robustcheck.certify(model, parameters={"d": 0.5}).verdict == "robust"
    assert "Never robust where that holds." in str(checked(model, {"d": (0, 3)}))


@pytest.mark.parametrize("unused", ["1/t", ["log(t)", 1]])
def test_an_unused_formula_must_stay_defined(unused):
    result = checked(one_player("x", t=1, d=unused), {"t": (0, 1)})
    assert (result.assumptions, result.verdict) == (["t > 0"], "undecided")


def test_least_margin_of_a_box_is_exact_at_a_corner():
    result = checked(cournot(), {"a": (18, 30), "b": (0.1, 0.5), "n": (1, 5), "K": (0, 4)})
    assert (result.verdict, result.margin.exact, result.exit_status) == ("robust", "4", 0)
    assert result.least_at == {"a": "18", "b": "1/2", "n": "5", "K": "4"}


def test_least_margin_inside_the_box_is_bracketed():
    result = checked(one_player("(exp(t) - 2*t)*x", t=1), {"t": (0, 3)})
    assert result.margin.lower <= 0.6137056388801095 and result.margin.upper >= 0.6137056388801093
    assert result.margin.upper - result.margin.lower < 1e-6


def test_an_open_end_is_excluded_and_a_closed_one_is_not():
    model = one_player("(1 - t)*s*x", t="1/2", s=1)
    result = checked(model, {"t": "(0, 1)", "s": POSITIVE})
    assert (result.verdict, result.margin.exact) == ("robust", "0")
    result = checked(model, {"t": "(0, 1]", "s": POSITIVE})
    assert result.region == ["t < 1"]
    assert (result.counterexample["at"]["t"], result.counterexample["verdict"]) == ("1", "not-robust")


def test_a_narrow_dip_is_never_certified():
    result = checked(one_player("((t^2 - 2)^2 - 1/10^30)*x", t=1), {"t": (0, 3)})
    assert result.verdict != "robust"


def test_a_pole_inside_the_box_is_an_assumption():
    result = checked(one_player("x*t/t", t=1), {"t": (-1, 1)})
    assert (result.assumptions, result.verdict) == (["t > 0"], "undecided")


def test_implied_inequalities_are_left_out():
    result = checked(cournot("q[i]*(a - b*Q) - c[i]*q[i]", c=[1, 3, 2]), {"a": POSITIVE, "c[0]": POSITIVE})
    assert result.region == ["a > c[0] + 8", "a > 11"]


def test_an_interior_point_is_stationary_and_never_robust():
    result = checked(cournot(K=9), {"a": POSITIVE, "n": "1..inf"}, "q=(a - c)/(b*(n + 1))")
    assert (result.region, result.stationary, result.formula) == (None, [], "0")
    assert result.assumptions == ["a > 2", "a < 9*n/2 + 13/2"]
    assert result.counterexample["verdict"] == "not-robust"


def test_a_numeric_point_follows_a_budget_line_that_turns():
    model = one_player("u*x + y", ["x >= 0", "y >= 0", "p*x + y <= w"], {"x": 3, "y": 0}, u=5, p=2, w=6)
    result = checked(model, dict.fromkeys("upw", POSITIVE))
    assert result.point == {"x": "w/p", "y": "0"}
    assert result.region == ["u > p"]


def test_a_curved_corner():
    sides = ["x^2 + y^2 <= r", "y >= 0"]
    result = checked(
        one_player("x - t*y", sides, {"x": "sqrt(r)", "y": 0}, r=4, t=1), {"r": (1, 9), "t": (-1, 1)}
    )
    assert result.region == ["t > 0"]


def test_a_kink_is_kept_on_one_side():
    result = checked(one_player("3*min(x, d) - c*x", d=2, c=1), {"d": POSITIVE, "c": POSITIVE})
    assert (result.assumptions, result.region) == (["d > 1"], ["c < 3"])


SETS = [
    (["0 <= x <= K", "0 <= y <= 1"], {"x": "K", "y": 0}),
    (["0 <= y <= x <= K"], {"x": "K", "y": "K"}),
    (["x >= 0", "y >= 0", "K*x + y <= 2"], {"x": "2/K", "y": 0}),
    (["x >= 0", "y >= 0", "x + y == K"], {"x": 0, "y": "K"}),
    (["0 <= x <= K", "0 <= y <= K", "x + y <= 2*K"], {"x": "K", "y": "K"}),
    (["x^2 + y^2 <= 25*K^2", "y >= 3*K"], {"x": "4*K", "y": "3*K"}),
    (["0 <= x <= 2", "0 <= y <= 1"], {"x": "K", "y": 1}),
]


@pytest.mark.parametrize("seed", range(42))
def test_random_games_agree_with_certify(seed):
    draw = random.Random(seed)
    (sides, point), norm = SETS[seed % len(SETS)], draw.choice(["1", "2", "inf"])
    pieces = ["s*x", "t*y", "x", "y", "s*t*x", "x*y/(1 + t^2)", "log(1 + x^2)", "(s - t)^2*y", "K*y"]
    payoff = " + ".join(f"{draw.randint(-2, 5)}*{piece}" for piece in draw.sample(pieces, 4))
    model = one_player(payoff, sides, point, s=1, t=1, K=1)
    ranges = {"s": (draw.choice([-2, 1]), 2), "t": (draw.choice([-2, 1]), 2), "K": (Fraction(1, 2), 1.5)}
    result = checked(model, ranges, norm=norm)
    for _ in range(8):
        values = {
            name: low + Fraction(high - low) * draw.randint(0, 4) / 4 for name, (low, high) in ranges.items()
        }
        plain = robustcheck.certify(model, norm=norm, parameters=values)
        assert holds(result.assumptions, values)
        assert (plain.verdict == "robust") == holds(result.region, values)
        if plain.verdict == "robust":
            assert float(value_of(result.formula, values)) == pytest.approx(float(plain.margin))
        if result.verdict == "robust":
            assert plain.margin.upper >= result.margin.lower > 0
    assert result.verdict != "undecided"
    if result.verdict == "not-robust":
        there = robustcheck.certify(model, parameters=result.counterexample["at"])
        assert there.verdict == result.counterexample["verdict"]


@pytest.mark.parametrize(
    ("ranges", "message"),
    [
        ({"aa": (1, 2)}, "did you mean 'a'"),
        ({"a": (2, 1)}, "empty"),
        ({"a": "(1, 1]"}, "empty"),
        ({"a": "inf..inf"}, "empty"),
        ({"a": 3}, "expected a range"),
        ({"a": "1..sqrt(2)"}, "rational"),
        ({"a[1]": (1, 2)}, "too many indices"),
        ({"n": (0, 4)}, "counts players"),
        ({"n": (1, 4.5)}, "counts players"),
        ({}, "no parameter has a range"),
    ],
)
def test_bad_ranges(ranges, message):
    with pytest.raises(InputError, match=message):
        robustcheck.region(cournot(), ranges)


def test_a_constraint_that_couples_players_only_at_other_values_is_refused():
    model = cournot(t=0)
    model["players"]["firm"]["constraints"] = ["0 <= q[i] <= K + t*Q"]
    with pytest.raises(InputError, match="another player"):
        robustcheck.region(model, {"t": (0, 1)})


def test_command(tmp_path):
    saved = tmp_path / "region.json"
    done = run("region", "cournot", "--range", "a=12..30", "--range", "c[2]=(0,4)", "-o", saved)
    assert done.exit_code == 0
    assert "Least margin: 0" in done.output
    assert run("verify", saved).exit_code == 0
    assert run("region", "cournot", "--range", "a=0..30").exit_code == 1
    assert run("region", "cournot", "--range", "a").exit_code == 2


def test_a_logarithm_is_compared_through_its_argument():
    result = checked(one_player("x/log(t)", t=2), {"t": POSITIVE})
    assert (result.assumptions, result.formula) == (["t > 1"], "1/log(t)")


def test_a_cone_apex_is_undecided():
    model = one_player("-t*z", ["sqrt(x^2 + y^2) <= z", "z <= 1"], {"x": 0, "y": 0, "z": 0}, t=1)
    with pytest.raises(Undecided, match="no gradient"):
        robustcheck.region(model, {"t": (1, 2)})


def test_a_symbolic_exponent_is_shown_as_a_power():
    model = one_player("A*x^p - c*x", ["0 <= x <= K"], {"x": "K"}, A=9, c=1, p="1/2", K=2)
    assert checked(model, dict.fromkeys("cApK", POSITIVE)).region == ["c < A*p*K^p/K"]


def test_a_failure_is_found_on_the_other_side_of_a_kink():
    model = one_player("3*min(x, d) - x", d=2)
    result = checked(model, {"d": (0, 3)})
    assert (result.assumptions, result.region, result.verdict) == (["d > 1"], [], "not-robust")
    assert robustcheck.certify(model, parameters=result.counterexample["at"]).verdict == "not-equilibrium"
    firm = checked(one_player("3*min(x, d) + x", d=2), {"d": (0, 3)})
    assert "provisos are not proved" in str(firm)
    for d in (0, 1):
        with pytest.raises((InvalidCertificate, Undecided)):
            issue("parametric", firm.model, firm.question, firm.witness | {"counterexample": {"d": d}})


def test_a_formula_that_expands_badly_is_shown_as_it_was_written():
    ranges = {"s": (-1, 1), "t": (-1, 1), "K": (0, 1)}
    result = checked(one_player("x*((s + t + K + 1)^8 + 5)", s=1, t=1, K=1), ranges)
    assert (result.formula, result.margin.lower) == ("(s + t + K + 1)^8 + 5", 5)


def test_of_like_players_only_the_weakest_is_listed():
    model = cournot("q[i]*(a - b*Q) - c[i]*q[i]", n=40, a=200, c="[(7*j) % 40 for j in range(n)]")
    result = checked(model, {"a": POSITIVE})
    assert (result.region, result.formula) == (["a > 121"], "a - 121")
    longer = {"region": ["a > 120", "a > 121"], "terms": ["a - 82", "a - 121"]}
    assert issue("parametric", result.model, result.question, result.witness | longer).claims["region"]
    for forgery in ({"region": ["a > 120"]}, {"terms": ["a - 120"]}):
        with pytest.raises(InvalidCertificate, match="leaves out"):
            issue("parametric", result.model, result.question, result.witness | forgery)


@pytest.mark.parametrize("end", [math.inf, sympy.oo, numpy.inf, "inf", "oo"])
def test_an_infinite_end_from_python(end):
    below = f"-{end}" if isinstance(end, str) else -end
    result = checked(cournot(), {"a": (0, end), "c": (below, 2)})
    assert result.claims["ranges"] == {"a": "[0, inf)", "c": "(-inf, 2]"}


def test_a_high_power_is_decided_as_written_or_given_up():
    ranges = {"s": (-1, 1), "t": (-1, 1), "K": (0, 1)}
    s, t, k = symbols = list(map(variable, ranges))
    domain = Domain({x: read_range(list(ranges[x.data]), "") for x in symbols})
    assert domain.holds((s + t + k + 1) ** 12 + s * s - s + 1, True)
    with pytest.raises(Undecided, match="too large"):
        robustcheck.region(one_player("x*((s + t + K + 1)^60 + 5)", s=1, t=1, K=1), ranges)
