"""Certificates of random networks against methods that list every route."""

import subprocess
import sys
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest
import sympy
from flint import fmpq
from helpers import stored
from scipy.optimize import linprog, minimize

import robustcheck
from robustcheck.check.networks.flows import Flow
from robustcheck.search.networks import exact, ties, wardrop, witness

X = sympy.Symbol("x")


def formula(link):
    return sympy.sympify(link["cost"].replace("^", "**").replace("max", "Max"), {"x": X}, rational=True)


def parallel(*costs, demand=1):
    links = [{"from": "s", "to": "t", "cost": cost} for cost in costs]
    return {"network": {"links": links, "demand": [["s", "t", demand]]}}


def incidence(section, routes):
    listed = [(k, route) for k, own in enumerate(routes) for route in own]
    by_link = np.array(
        [[link in route for _, route in listed] for link in range(len(section["links"]))], float
    )
    return by_link, np.array([[pair == k for pair, _ in listed] for k in range(len(routes))], float)


@pytest.mark.parametrize("seed", range(40))
def test_affine_networks_are_decided_exactly(cities, seed):
    document = cities.document(seed)
    section, result = document["network"], robustcheck.certify(document)
    assert result.relative_gap == "0"
    flows = [Fraction(link["flow"]) for link in result.links]
    costs = [Fraction(str(formula(k).subs(X, x))) for k, x in zip(section["links"], flows, strict=True)]
    assert [link["cost"] for link in result.links] == [[str(cost)] * 2 for cost in costs]
    cheapest = []
    for pair in result.pairs:
        routes = cities.routes(section, pair["origin"], pair["destination"])
        best, second, *_ = [*sorted(sum(costs[k] for k in route) for route in routes), float("inf")]
        assert cities.number(pair["gap"]) == cities.number(pair["gap_upper"]) == second - best
        assert pair["verdict"] == ("robust" if second > best else "not-robust")
        cheapest.append([route for route in routes if sum(costs[k] for k in route) == best])
    # The flows are an equilibrium: they can be made of cheapest routes alone.
    demands = [Fraction(row[2]) for row in section["demand"]]
    matrix = np.vstack(incidence(section, cheapest))
    assert linprog(np.zeros(matrix.shape[1]), A_eq=matrix, b_eq=np.array(flows + demands, float)).success
    assert (result.verdict == "robust") == all(pair["verdict"] == "robust" for pair in result.pairs)
    assert robustcheck.verify(stored(result)).claims == result.claims


@pytest.mark.parametrize("prove_ties", [True, False])
def test_enclosures_never_disagree_with_the_exact_answer(cities, monkeypatch, prove_ties):
    documents = [cities.document(seed) for seed in range(100, 170)]
    truths = [robustcheck.certify(document) for document in documents]
    monkeypatch.setattr(exact, "candidates", lambda *_: [])
    if not prove_ties:
        monkeypatch.setattr(ties, "propose", lambda *_: [])
    proved = 0
    for document, truth in zip(documents, truths, strict=True):
        result = robustcheck.certify(document)
        assert result.verdict in (truth.verdict, "undecided")
        for link, true in zip(result.links, truth.links, strict=True):
            assert Fraction(link["cost"][0]) <= Fraction(true["cost"][0]) <= Fraction(link["cost"][1])
        for pair, true in zip(result.pairs, truth.pairs, strict=True):
            assert pair["verdict"] in (true["verdict"], "undecided")
            assert (
                cities.number(pair["gap"]) <= cities.number(true["gap"]) <= cities.number(pair["gap_upper"])
            )
        proved += bool(result.witness["ties" if prove_ties else "splits"])
    assert proved >= 10


@pytest.mark.parametrize("seed", range(10))
def test_curved_costs_match_a_minimiser_of_the_potential(cities, seed):
    document = cities.document(seed, cities.curved)
    section, result = document["network"], robustcheck.certify(document)
    assert Fraction(result.relative_gap) < 1e-12
    by_link, by_pair = incidence(section, [cities.routes(section, *row[:2]) for row in section["demand"]])
    demands = np.array([Fraction(row[2]) for row in section["demand"]], float)
    functions = [sympy.lambdify(X, formula(link)) for link in section["links"]]
    nodes, weights = np.polynomial.legendre.leggauss(12)
    spots = (nodes + 1) / 2  # The integrals substitute x·u², which makes a square root smooth.

    def potential(routed):
        flows = np.maximum(by_link @ routed, 0)
        value = sum(
            x * np.sum(weights * spots * c(x * spots**2)) for c, x in zip(functions, flows, strict=True)
        )
        return value, np.array([c(x) for c, x in zip(functions, flows, strict=True)], float) @ by_link

    start = (demands / by_pair.sum(axis=1)) @ by_pair
    meets = {"type": "eq", "fun": lambda routed: by_pair @ routed - demands, "jac": lambda _: by_pair}
    options = {"ftol": 1e-13, "maxiter": 500}
    found = minimize(
        potential, start, jac=True, bounds=[(0, None)] * len(start), constraints=meets, options=options
    )
    for link, cost, flow in zip(result.links, functions, np.maximum(by_link @ found.x, 0), strict=True):
        assert [float(Fraction(end)) for end in link["cost"]] == pytest.approx(
            [cost(flow)] * 2, abs=2e-3, rel=1e-3
        )


def test_an_irrational_split_is_enclosed_and_proved_tied():
    result = robustcheck.certify(parallel("x^2", 2, demand=3))
    low, high = map(Fraction, result.links[0]["flow_bounds"])
    assert low**2 < 2 < high**2 and high - low < 1e-6
    assert (result.verdict, result.pairs[0]["gap_upper"]) == ("not-robust", "0")


def test_a_tie_with_an_unused_route_at_an_irrational_cost_is_undecided():
    result = robustcheck.certify(parallel("sqrt(2)*x", "sqrt(2)"))
    assert (result.verdict, result.exit_status) == ("undecided", 3)
    assert 0 < Fraction(result.pairs[0]["gap_upper"]) < 1e-6


@pytest.mark.parametrize("sign", ["+", "-"])
def test_a_difference_that_doubles_cannot_see(sign):
    result = robustcheck.certify(parallel("x", f"1 {sign} 1e-30"))
    assert (result.verdict, result.relative_gap) == ("robust" if sign == "+" else "not-robust", "0")
    assert Fraction(result.links[1]["flow"]) == (0 if sign == "+" else Fraction(1, 10**30))


@pytest.mark.parametrize(("flow", "cost"), [("1e-9", "1e-12"), ("1e12", "1e9"), ("1e15", "1e-20")])
def test_units_do_not_matter(flow, cost):
    document = parallel(f"{cost}*(x/{flow})^2", f"2*{cost}", f"3*{cost}", demand=f"3*{flow}")
    result = robustcheck.certify(document)
    assert result.verdict == "not-robust" and Fraction(result.relative_gap) < 1e-12


@pytest.mark.parametrize(
    "document",
    [
        parallel("x^2", 0),
        parallel("x^8", 2, demand=10**5),
        parallel(*(f"{k}/999 + x^2" for k in range(90)), demand=90),
    ],
    ids=["a cost that falls to zero", "a steep cost", "many routes in use"],
)
def test_the_solver_goes_on_while_the_relative_gap_stands_still(document):
    result = robustcheck.certify(document)
    assert result.verdict == "not-robust" and Fraction(result.relative_gap) < 1e-12


def test_routes_that_cross_free_links_both_ways_leave_no_cycle():
    ends = [("s", "a", "x"), ("s", "b", "x"), ("a", "b", 0), ("b", "a", 0)]
    links = [{"from": a, "to": b, "cost": cost} for a, b, cost in ends]
    model = robustcheck.load({"network": {"links": links, "demand": [["s", "a", 3], ["s", "b", 3]]}})
    routing = {(0, (0,)): fmpq(1), (0, (1, 3)): fmpq(2), (1, (1,)): fmpq(2), (1, (0, 2)): fmpq(1)}
    assert Flow(model, witness.loadings(model, routing, 1), 1, 1).links == [2, 4, 0, 1]


def test_a_free_cycle_is_no_rival():
    ends = [("s", "a", "x"), ("a", "b", 0), ("b", "a", 0), ("a", "t", 1), ("t", "t", 0)]
    links = [{"from": a, "to": b, "cost": cost} for a, b, cost in ends]
    result = robustcheck.certify({"network": {"links": links, "demand": [["s", "t", 1]]}})
    assert (result.verdict, result.gap) == ("robust", "inf")


def test_a_city_with_more_routes_than_could_be_listed():
    draw, graph = np.random.default_rng(0), nx.grid_2d_graph(9, 9)
    for _, _, road in graph.edges(data=True):
        road["time"] = round(draw.uniform(1, 2), 3)
    corners = [(0, 0), (0, 8), (8, 0), (8, 8), (4, 4), (4, 5)]
    demand = {(a, b): 20 for a in corners for b in corners}
    model, seen = robustcheck.network(graph, demand, "time*(1 + 0.15*(x/25)^4)"), []
    result = wardrop.certify(model, seen.append)
    assert Fraction(result.claims["relative_gap"]) < 1e-12
    assert {pair["verdict"] for pair in result.claims["pairs"]} == {"robust", "not-robust"}
    assert seen == sorted(seen) and seen[-1] == 1


@pytest.mark.parametrize("seed", range(20))
def test_dense_and_sparse_route_matrices_decide_alike(cities, seed, monkeypatch):
    model = robustcheck.load(cities.document(seed, cities.curved))
    dense = robustcheck.certify(model)
    monkeypatch.setattr("robustcheck.search.networks.shortest.FEW_LINKS", 0)
    sparse = robustcheck.certify(model)
    assert [pair["verdict"] for pair in sparse.pairs] == [pair["verdict"] for pair in dense.pairs]


def test_a_small_network_is_solved_drawn_and_simulated_without_scipy(tmp_path):
    script = "import sys, robustcheck as r; r.tables('pigou', sys.argv[1]); r.simulate('pigou'); r.simulate('cournot')"
    script += "; print(sorted({'scipy', 'networkx'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True).strip() == "[]"
