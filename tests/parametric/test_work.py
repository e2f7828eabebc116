"""Small models and forged witnesses that ask for much work end with a reason, and at the same count each time."""

import pytest
from helpers import capped, forged, stored
from parametric.games import one_player

import robustcheck
from robustcheck import InvalidCertificate, Undecided
from robustcheck.check import jobs

BOX = {"s": (1, 2), "t": (1, 2)}


@pytest.fixture
def small_limit(monkeypatch):
    monkeypatch.setattr(jobs, "MAX_STEPS", 30_000)


def chained(step, length):
    model = one_player(f"x*d{length}", s=1, t=1)
    return model | {
        "definitions": {"d0": "s + t"} | {f"d{k + 1}": step.format(f"d{k}") for k in range(length)}
    }


@pytest.mark.parametrize(
    "slope",
    [
        "(7^9000*s + 3^9000*t + 1)^20",
        "sum(1/(s + j/1000003^9) for j in range(1, 190)) - 100",
        "(s^2 - 2)^2 + (sin(s*t) - sin(t*s + 1/10^9))^2*exp(s - t)",
    ],
)
def test_expanding_and_bisecting_are_counted(small_limit, slope):
    with pytest.raises(Undecided, match="too much work"):
        robustcheck.region(one_player(f"x*({slope})", s=1, t=1), BOX)


def test_sections_are_counted(small_limit):
    model = one_player("x*(prod(c[j] for j in range(500)) - 1/2)", c="[1 for j in range(500)]")
    with pytest.raises(Undecided, match="too much work"):
        robustcheck.breaks(model)


def test_nested_roots_are_expanded_once_each():
    assert "Robust on all" in capped("region", chained("sqrt({} + 1)", 40), BOX)


def test_deep_nesting_is_undecided():
    with pytest.raises(Undecided, match="nested too deeply"):
        robustcheck.region(chained("tanh({} + t)", 1000), BOX)


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("witness.terms", [f"(s + t + {k})^40" for k in range(99)]),
        ("witness.least.at.s", "1 + 7^300000/11^250000"),
    ],
)
def test_a_forged_witness_is_counted(small_limit, path, value):
    result = robustcheck.region(one_player("x*(s*t + s)", s=1, t=1), BOX)
    with pytest.raises(InvalidCertificate, match="too much work"):
        robustcheck.verify(forged(result, path, value))


def test_what_was_issued_within_the_limit_verifies_within_it(monkeypatch):
    model, counts = one_player("x*(exp(s) - 2*s + t^2 - t)", s=1, t=1), []
    for _ in range(2):
        with jobs.job():
            result = robustcheck.region(model, {"s": (0, 1), "t": (0, 1)})
            counts.append(jobs._current.get().steps)
    assert counts[0] == counts[1]
    monkeypatch.setattr(jobs, "MAX_STEPS", counts[0])
    assert robustcheck.verify(stored(result)).claims["verdict"] == "robust"
