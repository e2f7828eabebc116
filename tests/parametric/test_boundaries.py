"""Random games held against `certify` at the ends of ranges, at poles and kinks, and just beside them."""

import random
from contextlib import suppress

import pytest
from flint import fmpq
from parametric import grammar
from parametric.games import holds, one_player

import robustcheck
from robustcheck import InputError, Undecided
from robustcheck.models.parametric.ranges import read_range

SETS = [
    (["0 <= x <= K", "0 <= y <= 1"], {"x": "K", "y": 0}),
    (["0 <= x <= 1/K", "0 <= y <= t"], {"x": "1/K", "y": 0}),
    (["x >= 0", "y >= 0", "K*x + t*y <= 2"], {"x": "2/K", "y": 0}),
    (["0 <= x <= K", "y >= 0", "x + t*y <= K"], {"x": "K", "y": 0}),
    (["0 <= x <= 1", "0 <= y <= 1", "K*y <= 1 - x"], {"x": 1, "y": 0}),
    (["x^2 + y^2 <= K^2", "y >= 0"], {"x": "K", "y": 0}),
]
PIECES = ["t*y", "log(x)", "sqrt(x)", "x^(3/2)", "abs(x)", "min(x, t)", "x/t", "x/K", "log(K)*y", "sqrt(t)*y"]
RANGES = ["[0, 2]", "(0, 2]", "[-1, 1]", "[1, 2]"]
VALUES = [fmpq(k) + step for k in (-1, 0, 1, 2) for step in (0, fmpq(1, 10**12), -fmpq(1, 10**12))]


def covers(inequalities, values):
    with suppress(InputError):
        return holds(inequalities, values)
    return False


@pytest.mark.parametrize("seed", range(6))
def test_whatever_a_region_covers_certify_decides_alike(seed):
    draw, compared = random.Random(seed), 0
    for sides, point in SETS:
        payoff = "9*x - 9*y" + "".join(f" {draw.choice('+-')} {piece}" for piece in draw.sample(PIECES, 2))
        model, name = one_player(payoff, sides, point, t=2, K=1), draw.choice("tKK")
        span = draw.choice(RANGES)
        try:
            result = robustcheck.region(model, {name: span})
        except Undecided:
            continue
        for value in filter(read_range(span, "").includes, VALUES):
            covered = covers(result.assumptions, at := {name: value})
            if covered or result.verdict == "robust":
                robust = robustcheck.certify(model, parameters=at).verdict == "robust"
                assert robust or result.verdict != "robust", (model, at)
                assert not covered or robust == holds(result.region, at), (model, at)
                compared += 1
    assert compared >= 10


def test_games_from_a_grammar_and_their_forged_witnesses():
    compared = 0
    for seed in (1181, 1210, 1222, 1250, 1281, 1284, 1417, 1423):
        model, ranges = grammar.random_model(draw := random.Random(seed))
        norm = draw.choice([1, 2, "inf"])
        region = robustcheck.region(model, ranges, norm=norm)
        followed = model | {"point": {key.split("[")[0]: x for key, x in region.claims["point"].items()}}
        for claims in (region.claims, *grammar.forgeries(region, ranges, draw)):
            compared += grammar.hold_region(followed, ranges, claims, draw, norm, most=5)
        with suppress(Undecided):
            breaks = robustcheck.breaks(followed, [name for name in ranges if name != "n"])
            compared += grammar.hold_breaks(followed, breaks.claims)
    assert compared >= 50


@pytest.mark.parametrize(
    ("payoff", "definitions"),
    [
        ("[1/t, x][1]", {}),
        ("x*len([log(t) for j in range(2)])", {}),
        ("sum(x for v in [x/t])", {}),
        ("x*len(d[0])", {"d[i]": ["1/(t + i)", "x"]}),
    ],
)
def test_an_entry_that_is_never_picked_must_be_defined(payoff, definitions):
    model = one_player(payoff, t=1) | {"definitions": definitions}
    with pytest.raises(InputError):
        robustcheck.certify(model, parameters={"t": 0})
    result = robustcheck.region(model, {"t": "[0, 2]"})
    assert (result.verdict, result.assumptions) == ("undecided", ["t > 0"])
    assert robustcheck.region(model, {"t": "(0, 2]"}).verdict == "robust"
    limit = robustcheck.breaks(model).breaking_points["t"]["down"]
    assert (limit["until"], limit["cause"]) == ("0", "domain")


def test_a_player_answers_for_the_entry_that_it_picks():
    limit = robustcheck.breaks(one_player("[x/t, 0][0]", t=1)).breaking_points["t"]["down"]
    assert (limit["until"], limit["player"]) == ("0", "p")
