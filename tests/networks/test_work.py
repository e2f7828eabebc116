"""Small networks that ask for huge work end with a message, and long but honest ones with an answer."""

import pytest
from helpers import capped, forged

import robustcheck
from robustcheck.check.networks.splits import may_sum_to
from robustcheck.formulas import work


def links(*rows):
    return [{"from": a, "to": b, "cost": cost} for a, b, cost in rows]


def network(rows, demand, **more):
    return {"network": {"links": links(*rows), "demand": demand}, **more}


def congestion(rows, players):
    return {"congestion": {"links": links(*rows), "players": [{"from": "s", "to": "t"} | p for p in players]}}


HUGE = {
    "one long cost on every link": network(
        [(k, k + 1, "long") for k in range(4000)],
        [[0, 4000, 1]],
        definitions={"long": "sum(sqrt(x + j) for j in range(5000))"},
    ),
    "long weights": congestion(
        [("s", "t", "x^12"), ("s", "t", 9)], [{"weight": f"1/(10^900 + {k})"} for k in range(40)]
    ),
}


@pytest.mark.parametrize("name", HUGE)
def test_huge_work_is_refused_before_it_is_done(name):
    assert "takes too much work" in capped("certify", HUGE[name])


ROAD = [(k, k + 1, "1 + x") for k in range(40)]
TASKS = {
    "proving a cost monotone": ("reading", 3000, network([(0, 1, "x + sin(x)^3/2")], [[0, 1, 90]])),
    "searching from each origin": ("reading", 3000, network(ROAD, [[k, 40, 1] for k in range(40)])),
    "listing routes": ("reading", 9000, congestion([("s", 0, 1), *ROAD[:8] * 2, (8, "t", 1)], [{}])),
    "tabling a cost": ("reading", 1000, congestion([("s", "t", "sqrt(1 + x)")], [{"count": 50}])),
    "long flows": ("evaluating", 3000, network(ROAD, [[0, 40, "1/3^700"], [1, 40, 1]])),
    "rivals": (
        "second-best",
        1000,
        network([(a + d, b - d, 1) for a, b, _ in ROAD for d in (0, 1)], [[0, 40, 1]]),
    ),
}


@pytest.mark.parametrize("name", TASKS)
def test_each_task_counts_its_work(name, monkeypatch):
    task, steps, document = TASKS[name]
    monkeypatch.setattr(work, "MAX_STEPS", steps)
    with pytest.raises(robustcheck.Undecided, match=f"{task}.* takes too much work"):
        robustcheck.certify(document)


def test_ties_that_take_too_much_work_are_left_out_and_refused(monkeypatch):
    rows = [("s", "t", f"{k}*x^2") for k in range(1, 31)]
    result = robustcheck.certify(network(rows, [["s", "t", 1]]))
    assert result.witness["ties"]
    monkeypatch.setattr(work, "MAX_STEPS", 3300)
    assert not robustcheck.certify(result.model).witness["ties"]
    with pytest.raises(robustcheck.InvalidCertificate, match="proving the ties takes too much work"):
        robustcheck.verify(result.to_dict())


def test_a_walk_through_profiles_that_takes_too_much_work_is_not_complete(monkeypatch):
    game = robustcheck.load(congestion([("s", "t", "x")] * 3, [{"count": 6}]))
    monkeypatch.setattr(work, "MAX_STEPS", 500)
    assert not robustcheck.find(game, robust_only=True).complete


def test_long_sums_of_demands_count_for_more():
    short = [1, *[4] * 1200]
    assert not may_sum_to(short, 2402, 2402)
    assert not may_sum_to([amount << 6000 for amount in short], 2402 << 6000, 2402 << 6000)
    assert may_sum_to([1, *[4 << 6000] * 1200], 2402 << 6000, 2402 << 6000)


def test_each_split_is_paid_for(monkeypatch):
    result = robustcheck.certify(network([(a, b, 1) for a, b, _ in ROAD], [[k, 40, 1] for k in range(40)]))
    monkeypatch.setattr(work, "MAX_STEPS", 20_000)
    with pytest.raises(robustcheck.InvalidCertificate, match="testing the splits takes too much work"):
        robustcheck.verify(forged(result, "witness.splits", list(range(16))))
