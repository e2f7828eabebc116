"""Average-reward Q-learning, against brute force over policies."""

import subprocess
import sys
from fractions import Fraction
from itertools import product

import networkx as nx
import numpy as np
import pytest
import scipy.sparse
from flint import fmpq, fmpz_mat
from helpers import assert_rejected, forged, stored

import robustcheck
from robustcheck.check.mdps import bellman, lifting
from robustcheck.check.mdps.rule import drift
from robustcheck.check.stochastic.graphs import strong_classes
from robustcheck.formulas.expression import variable
from robustcheck.formulas.reals import Evaluation
from robustcheck.search.recursions import mdp as search

SWAP = {"transitions": [[[0, 1]], [[1, 0]]], "rewards": [[1], [0]]}
SEGMENT = {"transitions": [[[1, 0], [0, 1]], [[0, 1], [1, 0]]], "rewards": [[1, 0], [1, 0]]}
SPLIT = {"transitions": [[[1, 0], [0, 1]], [[0, 1], [0, 1]]], "rewards": [[2, 0], [1, 1]]}
TRANSIENT = {"transitions": [[["1/2", "1/2"]], [[0, 1]]], "rewards": [[5], [1]]}


def certify(table, **changes):
    return robustcheck.certify({"mdp": table | changes})


def brute_force(transitions, rewards, times):
    """Whether the states that recur under some policy all reach one another, and the best class's gain."""
    actions, size, _ = transitions.shape
    states, recurrent, gain = np.arange(size), np.zeros(size, bool), -np.inf
    for policy in product(range(actions), repeat=size):
        limit = np.linalg.matrix_power((np.eye(size) + transitions[policy, states]) / 2, 2**14)
        recurrent |= (own := np.diag(limit) > 1e-9)
        gain = max(gain, ((limit @ rewards[states, policy]) / (limit @ times[states, policy]))[own].max())
    reach = np.linalg.matrix_power(np.eye(size) + transitions.sum(0), size) > 0
    return reach[np.ix_(recurrent, recurrent)].all(), gain


def test_the_graph_rule_and_the_gain_agree_with_brute_force():
    rng, seen = np.random.default_rng(0), set()
    for trial in range(250):
        size, actions = rng.integers(1, 6), rng.integers(1, 3)
        transitions = np.eye(size)[rng.integers(size, size=(actions, size, rng.integers(1, 3)))].mean(2)
        rewards, times = (
            rng.integers(3, size=(size, actions)),
            rng.integers(1, 2 + trial % 2 * 2, (size, actions)),
        )
        reference = [[0, 0], "mean", "max", "min", "sum"][trial % 5]
        options = {"reference": reference} if trial % 7 else {"algorithm": "differential", "eta": "1/3"}
        model = robustcheck.mdp(transitions, rewards, holding_times=times, **options)
        result = robustcheck.certify(model)
        communicating, gain = brute_force(transitions, rewards, times)
        assert (result.verdict == "bounded") == communicating
        seen.add(result.convergence)
        if communicating:
            assert float(Fraction(result.gain)) == pytest.approx(gain)
        if result.limit:
            at = Evaluation({variable(name): fmpq(low) for name, (low, _) in result.limit.items()})
            assert not any(map(at, drift(model)))
    assert seen == {"point", "set", "unproved"}


def test_a_segment_of_solutions_is_a_set():
    assert (certify(SEGMENT).convergence, certify(SEGMENT).limit) == ("set", None)
    assert certify(SEGMENT, rewards=[[1, 0], [0, 0]]).convergence == "point"


@pytest.mark.parametrize("small", [0, 100])
def test_an_advantage_too_small_for_floats_is_found(monkeypatch, small):
    monkeypatch.setattr(search, "SMALL", small)
    result = certify(SEGMENT, rewards=[[1, 0], ["1 + 1e-30", 0]])
    assert (Fraction(result.gain), result.policy) == (1 + Fraction(1, 10**30), [1, 0])


def test_past_the_limit_the_gain_is_enclosed(monkeypatch):
    monkeypatch.setattr(bellman, "MAX_STATES", 1)
    result = certify(SWAP, transitions=[[["1/3", "2/3"]], [[1, 0]]])
    low, high = map(Fraction, result.gain_bounds)
    assert low <= Fraction(3, 5) <= high < low + 1e-12
    assert (result.gain, result.convergence) == (None, "set")
    assert "lies in" in str(robustcheck.verify(stored(result)))


def test_lifting_agrees_with_flint():
    rng = np.random.default_rng(0)
    for size, top, far in product((1, 2, 7, 20), (5, 2**62), (1, 10**40)):
        matrix = rng.integers(-top, top, (size, size)).tolist()
        right = [far * entry for entry in rng.integers(-top, top, size).tolist()]
        if fmpz_mat(matrix).det():
            numerators, denominator = lifting.solve([dict(enumerate(row)) for row in matrix], right)
            expected = fmpz_mat(matrix).solve(fmpz_mat(size, 1, right)).entries()
            assert [fmpq(numerator, denominator) for numerator in numerators] == expected
    assert lifting.solve([{0: 1, 1: 2}, {0: 2, 1: 4}], [1, 1]) is None


@pytest.mark.parametrize("leak", ["1/2", "1e-5", "1e-9", "1e-30"])
def test_every_way_to_solve_gives_one_gain(monkeypatch, leak):
    """Two cycles that hardly meet make the equations ill conditioned."""
    moves = "[[[[s//9*9 + (s + a)%9, 1 - e], [(s + 9)%18, e]] for a in range(1, 3)] for s in range(18)]"
    rewards = "[[(s*s + a) % 7 for a in range(2)] for s in range(18)]"
    model = {"parameters": {"e": leak}, "mdp": {"transitions": moves, "rewards": rewards}}
    gain = robustcheck.certify(model).gain
    monkeypatch.setattr(search, "SMALL", 0)
    monkeypatch.setattr(bellman, "SMALL", 0)
    assert gain is not None
    assert robustcheck.certify(model).gain == gain


def test_strong_classes_agree_with_networkx():
    for seed in range(100):
        graph = nx.gnm_random_graph(12, seed % 30, seed, directed=True)
        classes = strong_classes(graph.adj)
        assert sorted(map(sorted, classes)) == sorted(map(sorted, nx.strongly_connected_components(graph)))
        place = {node: k for k, nodes in enumerate(classes) for node in nodes}
        assert all(place[target] <= place[node] for node, target in graph.edges)


def test_a_small_process_loads_no_numerical_library():
    script = f"""
import sys, robustcheck
robustcheck.verify(robustcheck.certify({{"mdp": {SEGMENT}}}).to_dict())
print([name for name in ("numpy", "networkx") if name in sys.modules])
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[]\n"


@pytest.mark.parametrize(
    ("table", "options", "failed"),
    [
        (SEGMENT, {"updates": "behaviour"}, []),
        (SEGMENT, {"policy": [[1, 0], ["1/2", "1/2"]]}, ["4i"]),
        (TRANSIENT, {"updates": "Behavior"}, ["4i"]),
        (TRANSIENT, {}, []),
        (SWAP, {"holding_times": [[2], [3]], "holding_floor": 2}, []),
        (SWAP, {"holding_times": [[2], [3]], "holding_floor": 3}, ["2ii"]),
        (SWAP, {"step": "n^(-0.6)"}, ["3iii"]),
        (SPLIT, {}, ["1ii"]),
    ],
)
def test_clauses(table, options, failed):
    result = certify(table, **options)
    assert result.failed == failed
    assert ("Repair" in str(result)) == bool(failed)


@pytest.mark.parametrize(
    ("table", "path", "value", "message"),
    [
        (SWAP, "gain", "2/3", "gain"),
        (SEGMENT, "convergence", "point", "convergence"),
        (SEGMENT, "witness", {"ranks": [0, 0], "values": ["0", "5"]}, "gain"),
        (SEGMENT, "witness.policy", [0, 0], "several recurrent"),
        (SEGMENT, "witness.policy", [0, -1], "no such action"),
        (SPLIT, "witness", {"ranks": [1, 0], "policy": [1, 0]}, "descend"),
        (SPLIT, "witness", {"ranks": [0, 0], "policy": [1, 0]}, "strongly connected"),
        (SPLIT, "witness", {"ranks": [0, 1], "policy": [1, 0]}, "descend"),
        (SEGMENT, "witness", {"closed": [0], "avoiding": [1]}, "can be left"),
        (TRANSIENT, "witness", {"closed": [1], "avoiding": [0]}, "can be left"),
        (TRANSIENT, "witness", {"closed": [1], "avoiding": [1]}, "disjoint"),
    ],
)
def test_forgeries(table, path, value, message):
    assert_rejected(forged(certify(table), path, value), message)


def test_array_layouts_give_one_model():
    transitions = np.array([[[0.1, 0.9, 0], [0.1, 0, 0.9], [0.1, 0, 0.9]], [[1, 0, 0]] * 3])
    rewards = np.array([[0, 0], [0, 1], [4, 2]])
    by_move = np.repeat(rewards.T[:, :, None], 3, 2)
    layouts = [
        (transitions.tolist(), rewards.tolist()),
        (transitions.astype(np.float32), by_move),
        ([scipy.sparse.csr_matrix(p) for p in transitions], scipy.sparse.csr_array(rewards)),
        (tuple(map(scipy.sparse.coo_array, transitions)), list(map(scipy.sparse.csc_array, by_move))),
    ]
    assert {robustcheck.certify(robustcheck.mdp(*layout)).gain for layout in layouts} == {"81/25"}
    assert robustcheck.certify(robustcheck.mdp(transitions, [0, 0, 1])).gain == "81/100"


def test_rounded_rows_are_read_and_reported():
    third, odd = [1 / 3] * 3, [0.1234567, 0.2, 0.6765432]
    model = robustcheck.mdp([[third, np.float32(third), odd]], [1, 0, 0])
    assert model.transitions[0] == model.transitions[1] == tuple((k, fmpq(1, 3)) for k in range(3))
    assert model.transitions[2][0][1] == fmpq(1234567, 9999999)
    result = robustcheck.certify(model)
    assert result.rounded_rows == {"as_fractions": 2, "rescaled": 1}
    assert "simple fractions" in str(result)
    assert "divided by its sum" in str(result)
    tiny = robustcheck.mdp([[[1.0, 1e-20], [1, 0]]], [0, 1])
    assert len(tiny.transitions[0]) == 2


def test_a_gymnasium_table():
    slips = [
        (0.33333333333333337, 0, 0, False),
        (1 / 3, np.int64(0), 0.0, False),
        (0.33333333333333337, 1, 1, np.True_),
    ]
    table = {0: {0: slips}, 1: {0: [(1.0, 1, 0, True)]}}

    class Environment:
        P, initial_state_distrib = table, np.array([1.0, 0.0])

    assert robustcheck.certify(robustcheck.mdp(table)).gain == "0"
    assert robustcheck.certify(robustcheck.mdp(table, restart=0)).gain == "1/3"
    assert robustcheck.certify(robustcheck.mdp(Environment(), restart=True)).gain == "1/3"
    assert robustcheck.certify(robustcheck.mdp(table, restart=[0.5, 0.5])).gain == "1/4"
    with pytest.raises(robustcheck.InputError, match="bare table"):
        robustcheck.mdp(table, restart=True)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"transitions": [[[0.5, 0.4]], [[1, 0]]]}, r"transitions\[0\]\[0\].*sum to 0.9"),
        ({"transitions": [[[2, -1]], [[1, 0]]]}, "negative"),
        ({"transitions": [[[0, 1, 0]], [[1, 0]]]}, "2 entries, one per state"),
        ({"transitions": [[[[5, 1]]], [[1, 0]]]}, "no state 5"),
        ({"transitions": [[], [[1, 0]]]}, "not empty"),
        ({"rewards": [[1, 2], [0]]}, "one per action"),
        ({"rewards": [[float("nan")], [0]]}, "finite"),
        ({"holding_times": [[0], [1]]}, "positive"),
        ({"reference": [0, 1]}, "no action 1"),
        ({"reference": "meen"}, "mean"),
        ({"algorithm": "differential", "eta": 0}, "positive"),
    ],
)
def test_bad_input(changes, message):
    with pytest.raises(robustcheck.InputError, match=message):
        certify(SWAP, **changes)


@pytest.mark.parametrize(
    "arrays", [(np.eye(2), [0, 1]), ([np.eye(2)], [0, 1, 2]), ([[[1], [0, 1]]], [0, 1]), (3, 4)]
)
def test_bad_arrays(arrays):
    with pytest.raises(robustcheck.InputError, match=r"expected|length"):
        robustcheck.mdp(*arrays)


def test_a_key_of_the_other_algorithm_is_named():
    assert "eta belongs to the other algorithm" in str(certify(SWAP, eta=2))
    assert "reference belongs" in str(certify(SWAP, algorithm="differential", reference="max"))
