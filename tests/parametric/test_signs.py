"""The sign prover and the normal form, against exact values on a grid."""

import itertools
import random

import pytest
from flint import fmpq

from robustcheck.check.parametric.algebra import simplified
from robustcheck.check.parametric.signs import Domain
from robustcheck.errors import DomainError, Undecided
from robustcheck.formulas.reals import Evaluation, sign
from robustcheck.formulas.scope import Scope
from robustcheck.models.parametric.ranges import read_range

RANGES = ["[0, 1]", "(0, 1)", "(0, 2]", "[-1, 1]", "[0, inf)", "(0, inf)", "(-inf, inf)", "(1, 2)"]
GRID = [fmpq(k, 2) for k in (-20, -2, -1, 0, 1, 2, 3, 4, 20)]
PIECES = ["s", "t", "s*t", "s^2", "(s - t)^2", "1", "1 - s", "abs(t)", "sqrt(s)", "s/(1 + t)", "min(s, t)"]


def setting(text, first, second):
    scope = Scope()
    symbols = [scope.declare(name)({})[0] for name in "st"]
    ranges = {
        symbol: read_range(span, "range") for symbol, span in zip(symbols, (first, second), strict=True)
    }
    return scope.expression(text), Domain(ranges)


@pytest.mark.parametrize("seed", range(8))
def test_nothing_false_is_proved(seed):
    draw, proofs = random.Random(seed), 0
    for _ in range(20):
        text = " + ".join(
            f"{draw.choice([1, 1, 2, -1])}*({p})" for p in draw.sample(PIECES, draw.randint(1, 3))
        )
        formula, domain = setting(text, draw.choice(RANGES), draw.choice(RANGES))
        core, normal = domain.core(formula), simplified(formula)
        proved = [strict for strict in (False, True) if domain._proved(core, strict, 40)]
        proofs += len(proved)
        for point in itertools.product(*(filter(span.includes, GRID) for span in domain.ranges.values())):
            at = Evaluation(dict(zip(domain.ranges, point, strict=True)))
            try:
                value = at(formula)
            except DomainError:
                continue
            assert sign(at(normal) - value) == 0, text
            assert sign(at(core)) == sign(value) >= max(proved, default=-1), (text, point)
    assert proofs >= 5


@pytest.mark.parametrize(
    ("text", "first", "second", "expected"),
    [
        ("s^2 - s + 1", "(-inf, inf)", "[0, 1]", True),
        ("s*t + s^2", "(0, inf)", "[0, inf)", True),
        ("1 - s*t", "(0, 1)", "[0, 1]", True),
        ("1 - s*t", "(0, 1]", "[0, 1]", False),
        ("s + t - 2*s*t", "[0, 1)", "[0, 1]", False),
        ("s*t", "(0, 1)", "[0, 1]", False),
        ("exp(s) - s - 0.999", "[-3, 3]", "[0, 1]", True),
    ],
)
def test_strictness_respects_open_ends(text, first, second, expected):
    formula, domain = setting(text, first, second)
    assert domain.holds(formula, True) == expected


def test_a_huge_expansion_is_refused():
    with pytest.raises(Undecided, match="too large"):
        simplified(setting("(s + t + 1)^1000", "[0, 1]", "[0, 1]")[0])
