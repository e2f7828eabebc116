"""Each obligation of the network rule rejects a certificate that breaks it."""

import itertools
import random

import pytest
from helpers import assert_rejected, forged, stored

import robustcheck
from robustcheck.check.certificate import issue
from robustcheck.check.networks.splits import may_sum_to
from robustcheck.search.networks import ties


def network(links, demand, **more):
    listed = [{"from": a, "to": b, "cost": cost} for a, b, cost in links]
    return {"network": {"links": listed, "demand": demand, **more}}


@pytest.fixture(scope="module")
def split():
    """x² = 2 on link 0, so links 0 and 1 tie. Links 2 and 3 would be a shortcut through a zone."""
    links = [
        ("s", "t", "x^2"),
        ("s", "t", 2),
        ("s", "z", 0),
        ("z", "t", 0),
        ("t", "u", 1),
        ("t", "u", "3 + x"),
    ]
    return robustcheck.certify(network(links, [["s", "t", 3], ["t", "u", 1]], zones=["z"]))


def refused(result, match, **changes):
    """The rule itself refuses the witness, whatever claims were to go with it."""
    with pytest.raises(robustcheck.InvalidCertificate, match=match):
        issue("network", result.model, {}, stored(result)["witness"] | changes)


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("verdict", "robust"),
        ("gap", "1"),
        ("relative_gap", "0"),
        ("pairs.0.verdict", "robust"),
        ("pairs.0.gap", "1/1000"),
        ("pairs.1.gap", "3"),
        ("pairs.1.gap_upper", "0"),
        ("pairs.1.cost.1", "1/2"),
        ("pairs", []),
        ("links.0.cost", ["2", "2"]),
        ("links.0.flow_bounds.0", "3/2"),
        ("links.0.to", "u"),
        ("splits", [{"link": 4, "pairs": [1]}]),
        ("model.network.links.1.cost", 3),
        ("model.network.links.0.cost", "4 - x"),
        ("model.network.zones", []),
        ("model.network.demand.0.2", 4),
        ("question", {"norm": "2"}),
    ],
)
def test_a_changed_claim_or_model_is_rejected(split, path, value):
    assert robustcheck.verify(stored(split)).verdict == "not-robust"
    assert_rejected(forged(split, path, value))


def test_infeasible_flows_are_rejected(split):
    unit = int(split.witness["flow_scale"])
    refused(split, "through a zone", flows=[[3, 2], [4]])
    refused(split, "does not meet its demand", flows=[[[0, str(unit)]], [4]])
    refused(split, "negative", flows=[[[0, str(4 * unit)], 1], [4]])
    refused(split, "whole number", flows=[[[0, "-1"], 1], [4]])
    refused(split, "twice", flows=[[[0, "1"], 0], [4]])
    refused(split, "no link", flows=[[-1], [4]])
    refused(split, "one flow per origin", flows=[[0]])
    refused(split, "scale is zero", cost_scale="0")


def test_flow_around_a_free_cycle_cannot_pass_for_an_equilibrium_flow():
    links = [("s", "t", "x"), ("a", "b", 0), ("b", "a", 0), ("t", "t", 0), ("t", "s", 0)]
    result = robustcheck.certify(network(links, [["s", "t", 1]]))
    one = result.witness["flow_scale"]
    for steps in ([0, [1, one], 2], [[3, one], 0], [[4, "1"], 0]):
        refused(result, "has a cycle", flows=[steps])


def test_the_work_that_ties_and_splits_can_cause_is_bounded(split, monkeypatch):
    monkeypatch.setattr("robustcheck.check.networks.cycles.MAX_LENGTH", 1)
    refused(split, "too many cycles")
    again = robustcheck.certify(split.model)
    assert (again.witness["ties"], again.verdict) == ([], "not-robust")
    assert may_sum_to([1, *[4] * 10_000], 20_002, 20_002)  # No sum fits, but too many would be listed.
    assert not may_sum_to([1, *[4] * 100], 202, 202)


def test_a_demand_must_fit_the_scale():
    refused(robustcheck.certify("pigou"), "not a multiple", flow_scale="3")


def test_an_understated_gap_is_rejected(split):
    refused(split, "gap is larger", gap="0")
    refused(split, "gap is larger", flows=[[0], [4]])


@pytest.mark.parametrize("end", range(4))
def test_a_narrower_bound_is_rejected(split, end):
    bounds = stored(split)["witness"]["bounds"]
    low, high = map(int, bounds[0][end // 2 * 2 :][:2])
    bounds[0][end] = str(high - (high - low) // 8 if end % 2 else low + (high - low) // 8)
    refused(split, "bounds on link 0", bounds=bounds)


def test_false_ties_are_rejected(split):
    [[link, pivots, swaps]] = split.witness["ties"]
    refused(split, "no cycle", ties=[[4, [5], [[1, [4], [5]]]]])
    refused(split, "do not span", ties=[[link, [], []]])
    refused(split, "constant cost", ties=[[link, [1], swaps]])
    refused(split, "conserve", ties=[[link, pivots, [[0, [0], []]]]])
    refused(split, "leaves its group", ties=[[link, pivots, [[0, [0], [2, 3]]]]])
    refused(split, "tell the swaps apart", ties=[[link, pivots * 2, swaps * 2]])
    refused(split, "too little flow", ties=[[link, pivots, [[1, [0], [1]]]]])
    refused(split, "twice", ties=split.witness["ties"] * 2)


def test_a_near_tie_with_an_unused_route_cannot_pass_for_a_tie():
    result = robustcheck.certify(
        network([("s", "t", "sqrt(2)*x"), ("s", "t", "sqrt(2) + 1e-25")], [["s", "t", 1]])
    )
    assert result.verdict == "undecided"
    refused(result, "too little flow", ties=[[0, [0], [[0, [0], [1]]]]])
    refused(result, "whole demands", splits=[0])


def test_routes_whose_constant_costs_differ_a_little_are_not_tied():
    links = [("s", "a", "x^2"), ("s", "a", 2), ("s", "a", "2 + 1e-12"), ("r", "s", "x^2")]
    result = robustcheck.certify(network(links, [["r", "a", 3]]))
    refused(result, "do not span", ties=[[0, [0], [[0, [0], [1]]]]])
    assert result.splits == [{"link": 0, "pairs": [0]}] and result.pairs[0]["verdict"] == "not-robust"


def test_a_flow_that_whole_demands_can_give_proves_no_split(split, monkeypatch):
    refused(split, "whole demands", splits=[4])
    refused(split, "at most", splits=[0] * 17)
    monkeypatch.setattr(ties, "propose", lambda *_: [])
    links = [("r", "s", 0), ("s", "t", "x^2"), ("s", "t", 2)]
    result = robustcheck.certify(network(links, [["s", "t", "1.000000001"], ["r", "t", 2]]))
    assert result.verdict == "not-robust" and result.splits[0]["pairs"] == [0, 1]
    assert {pair["verdict"] for pair in result.pairs} == {"undecided"}


def test_subset_sums_match_a_full_listing():
    draw = random.Random(0)
    for _ in range(500):
        amounts = [draw.choice([1, 3]) * draw.randint(1, 20) for _ in range(draw.randint(0, 6))]
        high = (low := draw.randint(-3, 90)) + draw.randint(0, 2)
        sums = map(sum, itertools.product(*([0, amount] for amount in amounts)))
        assert may_sum_to(amounts, low, high) == any(low <= value <= high for value in sums)


@pytest.mark.parametrize("key", ["flow_scale", "cost_scale", "flows", "gap", "bounds", "ties", "splits"])
@pytest.mark.parametrize(
    "junk",
    [None, True, 7, "x", {}, [[]], [None, None], [[[[1]]], [4]], "9" * 5000],
    ids=lambda j: repr(j)[:12],
)
def test_a_malformed_witness_is_rejected(split, key, junk):
    assert_rejected(forged(split, f"witness.{key}", junk))
