"""Random games held against `certify` at the ends of ranges, at poles and kinks, and just beside them."""

import random
from contextlib import suppress

import pytest
from flint import fmpq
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
