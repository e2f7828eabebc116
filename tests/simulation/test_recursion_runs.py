"""Stochastic approximation against a plain reference, and its cross-check against true and planted claims."""

from collections import Counter
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from scipy.linalg import expm
from simulation.reference import Stream

import robustcheck
from robustcheck.formulas.floats import evaluate
from robustcheck.simulation.engine.formulas import Family, Formulas
from robustcheck.simulation.recursions.flow import Flow

SKEWED = {"x": "x - 2*y", "y": "2*x - 2*y"}
PROCESS = {
    "transitions": [[[0.25, 0.75, 0], [0, 0, 1]], [[0.5, 0, 0.5]], [[0, 0.9, 0.1], [0.6, 0, 0.4]]],
    "rewards": [[1, 0], [2], [-1, 0.5]],
}
CHAIN = [[0.5 * (j in ((i + 1) % 5, (i + 3) % 5)) for j in range(5)] for i in range(5)]


def recursion(drift, **keys):
    return {"recursion": {"step": "1/n", "drift": drift, **keys}}


def schedule(model, stream, size, steps):
    """Each step's components, with their counts n."""
    counts, place, rows = Counter(), 0, model.schedule.rows
    for t in range(1, steps):
        match model.schedule.kind:
            case "all":
                chosen = range(size)
            case "round-robin":
                chosen = [(t - 1) % size]
            case "independent":
                chosen = [stream.either(rows[0])]
            case "markov":
                chosen, place = [place], stream.either(rows[place])
        counts.update(chosen)
        yield [(i, counts[i] if model.clock == "local" else t) for i in chosen]


def last_path(model, steps, **options):
    return robustcheck.simulate(
        model, runs=3, steps=steps, seed=2, trajectories=3, check=False, **options
    ).trajectories[2]


def assert_follows_the_reference(document, steps, distribution="gaussian"):
    model, noise = robustcheck.load(document), Stream(2, 2, 0)
    path = [np.array([float(x) for x in model.start])]
    for updates in schedule(model, Stream(2, 2, 1), len(model.names), steps):
        x = path[-1].copy()
        for i, n in updates:
            values = dict(zip(model.variables, path[-1], strict=True)) | {model.counter: float(n)}
            step, h, spread, bias = evaluate(
                [model.step, model.drift[i], model.noise[i], model.bias[i]], values
            )
            x[i] += step * (
                h + bias + spread * noise.draw(distribution) * (3**0.5 if distribution == "uniform" else 1)
            )
        path.append(x)
    np.testing.assert_allclose(last_path(model, steps, distribution=distribution), path, atol=1e-11)


@pytest.mark.parametrize(
    ("updates", "clock", "distribution"),
    [
        ("all", "local", "gaussian"),
        ("round-robin", "local", "uniform"),
        ("round-robin", "global", "sign"),
        ([0.8, 0.2], "local", "gaussian"),
        ([0.3, 0.7], "global", "gaussian"),
        ([[0.9, 0.1], [0.6, 0.4]], "local", "gaussian"),
    ],
)
def test_algorithm_2(updates, clock, distribution):
    keys = {"step": "n^(-2/3)/2", "noise": ["1 + abs(y)/2", 2], "bias": "x/n", "start": [1, -2]}
    document = recursion({"x": "-x + max(y, 0)/2", "y": "tanh(x) - y"}, updates=updates, clock=clock, **keys)
    assert_follows_the_reference(document, 60, distribution)


@pytest.mark.parametrize("updates", ["all", "round-robin", [0.5, *[0] * 18, 0.5]])
def test_a_large_recursion(updates):
    matrix = np.random.default_rng(0).integers(-9, 10, (20, 20)) / 20
    assert_follows_the_reference(
        {"recursion": {"step": "1/n", "matrix": matrix, "updates": updates}}, 8 if updates == "all" else 50
    )


@pytest.mark.parametrize("updates", ["uniform", "round-robin"])
@pytest.mark.parametrize("runs", [1, 40])
def test_components_of_one_shape_share_code_and_keep_their_bits(updates, runs, monkeypatch):
    drift = {
        "x[i] for i in range(9)": "i + 1 - x[i] + tanh(x[(i + 1) % 9])/(3 + i) + max(x[(i + 2) % 9], 0)/2"
    }
    model = {"recursion": {"step": "1/n", "updates": updates, "drift": drift, "bias": "1/n"}}
    found, family_of = [], Family.of
    monkeypatch.setattr(Family, "of", lambda *given: found.append(family_of(*given)) or found[-1])
    shared = robustcheck.simulate(model, runs=runs, steps=200, check=False)
    monkeypatch.setattr("robustcheck.simulation.engine.formulas.MOST_LOOK_UPS", 0)
    apart = robustcheck.simulate(model, runs=runs, steps=200, check=False)
    assert found[0] and not found[1]
    np.testing.assert_array_equal(shared.final, apart.final)


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"reference": "max", "updates": "behaviour", "policy": [[0.3, 0.7], [1], [0.5, 0.5]]},
        {"reference": "min", "updates": CHAIN},
        {"reference": [2, 1], "clock": "global"},
        {"reference": "max", "updates": "all"},
        {"algorithm": "differential", "eta": 0.5, "updates": "behaviour"},
        {"updates": "all", "holding_times": [[1, 2], [3], [1, 1.5]]},
        {
            "algorithm": "differential",
            "eta": 0.1,
            "updates": "behaviour",
            "holding_times": [[1, 2], [3], [1, 1.5]],
        },
    ],
)
def test_q_learning(keys):
    model, stream, steps = robustcheck.load({"mdp": PROCESS | keys}), Stream(2, 2, 1), 150
    path, waits, counts, state, estimate = [np.zeros(5)], [[] for _ in range(5)], Counter(), 0, 0.0
    planned = schedule(model, stream, 5, steps)
    for _ in range(1, steps):
        old, q = path[-1], path[-1].copy()
        if model.schedule.kind == "behaviour":
            counts[pair := model.first[state] + stream.either(model.schedule.rows[state])] += 1
            updates = [(pair, counts[pair])]
        else:
            updates = next(planned)
        references = {"mean": old.mean(), "max": old.max(), "min": old.min(), "[2, 1]": old[4]}
        gain = estimate if "eta" in keys else references[str(keys.get("reference", "mean"))]
        for pair, n in updates:
            state, time = stream.either(model.transitions[pair]), 1.0
            if model.holding_floor:
                time = max(np.mean(waits[pair] or [0]), float(model.holding_floor))
                waits[pair].append(-float(model.holding_times[pair]) * np.log(1 - stream.uniform()))
            error = (float(model.rewards[pair]) + old[model.pairs(state)].max() - old[pair]) / time - gain
            q[pair] += error / n
            estimate += keys.get("eta", 0) * error / n
        path.append(q)
    np.testing.assert_allclose(last_path(model, steps), path, atol=1e-10)


def test_the_flow_matches_the_matrix_exponential():
    model, matrix = robustcheck.load(recursion(SKEWED)), np.array([[1, -2], [2, -2]])
    flow, points = Flow(lambda k: Formulas(k, model.variables, model.drift)), np.arange(10.0).reshape(5, 2)
    expected = [expm(t * matrix) @ point for t, point in enumerate(points)]
    np.testing.assert_allclose(flow(points, np.arange(5), 400)[0], expected, atol=1e-7)
    np.testing.assert_allclose(flow.drift(points), points @ matrix.T)


def checked(model, claims=None, **job):
    """The findings by claim, optionally against a certificate with planted claims."""
    certificate = robustcheck.certify(model)
    certificate = replace(certificate, claims=certificate.claims | (claims or {}))
    result = robustcheck.simulate(certificate, **({"runs": 32, "steps": 50_000} | job))
    return result.cross_check, {finding.claim: finding for finding in result.findings}


def test_skewed_updates_stay_bounded_with_1_over_n_and_explode_with_slower_steps():
    verdict, found = checked(recursion(SKEWED, updates=["27/28", "1/28"]))
    assert {finding.verdict for finding in found.values()} == {verdict} == {"consistent"} and len(found) == 3
    slow = recursion(SKEWED, updates=["27/28", "1/28"], step="n^(-2/3)")
    verdict, found = checked(slow, steps=200_000)
    assert verdict == "inconclusive" and found["boundedness"].numbers["behaviour"] == "exploding"
    assert checked(slow, {"verdict": "bounded"}, steps=200_000)[1]["boundedness"].verdict == "contradicts"


@pytest.mark.parametrize(
    ("model", "claims", "claim"),
    [
        (recursion({"x": "x", "y": "-y"}), {"verdict": "bounded"}, "boundedness"),
        (recursion({"x": "1 - x"}), {"limit": {"x": ["101/100", "101/100"]}}, "limit"),
        (recursion({"x": "2*tanh(x) - x"}), {"convergence": "point", "limit": {"x": ["1", "2"]}}, "limit"),
        ({"mdp": PROCESS}, {"gain_bounds": ["1/2", "1/2"]}, "gain"),
    ],
)
def test_a_planted_claim_is_contradicted(model, claims, claim):
    assert checked(model)[0] != "contradicts"
    verdict, found = checked(model, claims)
    assert verdict == found[claim].verdict == "contradicts"


@pytest.mark.parametrize(
    "model",
    [
        recursion({"x": "-5000*x"}),  # overflows while the steps are large
        recursion({"x": "-100*x"}),
        recursion({"x": "-x/1000 + 1000*y", "y": "-y/1000 + 1000*z", "z": "-z/1000"}, step="n^(-3/5)"),
        recursion({"x": "-x", "y": "(1 - y)/10^12"}, noise=0),
        recursion({"x": "-x/100 + 30*y", "y": "-30*x - y/100"}, step="n^(-51/100)"),
        recursion({"x": "-x"}, noise="1 + 40*abs(x)", step="n^(-3/5)"),
        recursion({"x": "-x"}, bias="200*x/log(n + 1)"),
        recursion({"x": "x - 1000*max(x - 10^12, 0) - 1000*min(x + 10^12, 0)"}),
        recursion({"x": "-x"}, bias="10^9/log(n + 1)"),
    ],
)
def test_a_transient_contradicts_no_true_claim(model):
    assert robustcheck.certify(model).verdict == "bounded"
    for steps in (300, 20_000):
        assert checked(model, steps=steps)[0] != "contradicts"


@pytest.mark.parametrize(
    "keys",
    [{"updates": "behaviour"}, {"algorithm": "differential", "holding_times": [[1, 2], [3], [1, 1.5]]}],
)
def test_q_learning_finds_the_certified_gain(keys):
    result = robustcheck.simulate({"mdp": PROCESS | keys}, runs=32)
    assert {finding.verdict for finding in result.findings} == {"consistent"}
    assert result.extras["gain"][:, -1].mean() == pytest.approx(
        float(Fraction(result.certificate["gain"])), abs=0.05
    )


def test_the_learner_matches_its_recursion_and_converges_on_a_disc():
    options = {"runs": 3, "steps": 50, "check": False}
    learner = robustcheck.learner("cournot-interior", updates="all")
    scores = robustcheck.simulate(learner, **options).final_scores
    np.testing.assert_allclose(scores, robustcheck.simulate(learner.recursion(), **options).final, atol=1e-12)
    learner = robustcheck.learner("cournot-interior", updates=[0.5, 0.3, 0.2], noise=0)
    scores = robustcheck.simulate(learner, **options).final_scores
    np.testing.assert_allclose(scores, robustcheck.simulate(learner.recursion(), **options).final, atol=1e-12)
    players = {
        "a": {
            "variables": ["x", "y"],
            "constraints": ["x^2 + y^2 <= 1"],
            "payoff": "-(x - 3)^2/2 - (y - 4)^2/2",
        },
        "b": {"variables": ["z"], "constraints": ["0 <= z <= 1"], "payoff": "z*x/2 - z^2/2"},
    }
    result = robustcheck.simulate({"players": players}, algorithm="learner", runs=16, steps=5000)
    assert result.cross_check == "consistent"
    assert result.final_mean == pytest.approx({"x": 0.6, "y": 0.8, "z": 0.3}, abs=0.03)
