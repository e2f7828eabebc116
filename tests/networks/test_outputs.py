"""Text, tables, pictures, the route-share game and the cross-check."""

import csv
import os
import subprocess
import sys
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest
from flint import fmpq
from helpers import run, stored
from matplotlib.figure import Figure

import robustcheck
from robustcheck.check.certificate import Certificate
from robustcheck.formulas.floats import evaluate
from robustcheck.formulas.reals import to_float
from robustcheck.models.networks.costs import FLOW
from robustcheck.models.networks.shares import route_choices
from robustcheck.reporting import networks as report
from robustcheck.reporting.figures import roads
from robustcheck.simulation import networks as simulation
from robustcheck.simulation.runs import Job

JOB = Job(runs=32, steps=3000)


@pytest.fixture(scope="module")
def city():
    return robustcheck.certify("grid-city")


def test_the_text_names_the_most_fragile_pairs(city):
    text = str(city)
    assert "NOT ROBUST" in text and "2 robust, 1 tied exactly" in text
    assert text.index("W → E") < text.index("N → C → S") < text.index("E → C → W")


def test_tables_round_outwards(city):
    _, rows = report.link_table(city, digits=4)
    for row, link in zip(rows, city.links, strict=True):
        assert Fraction(row[6]) <= Fraction(link["cost"][0]) <= Fraction(link["cost"][1]) <= Fraction(row[7])
        assert Fraction(row[7]) - Fraction(row[6]) <= Fraction(2, 1000)


def test_the_command_writes_tables_and_a_picture(tmp_path):
    model = tmp_path / "odd.toml"
    model.write_text(
        "[network]\nlinks = [{from = '=1+1', to = '$\\x{$', cost = 'x'}]\ndemand = [['=1+1', '$\\x{$', 2]]"
    )
    assert run("tables", model, "-o", tmp_path / "out").exit_code == 0
    with open(tmp_path / "out/pairs.csv", newline="") as file:
        [pair] = csv.DictReader(file)
    assert (pair["origin"], pair["verdict"], pair["gap_lower"], pair["cost_upper"]) == (
        "'=1+1",
        "robust",
        "inf",
        "2",
    )
    assert (tmp_path / "out/network.png").read_bytes().startswith(b"\x89PNG")
    assert run("verify", tmp_path / "out/certificate.json").exit_code == 0
    assert run("tables", "atomic-congestion", "-o", tmp_path / "none").exit_code == 2
    assert not (tmp_path / "none").exists()


def test_positions_come_from_a_node_file(tmp_path):
    result = robustcheck.certify(robustcheck.network(nx.path_graph(3), {(0, 2): 1}, "x"))
    (nodes := tmp_path / "line_node.tntp").write_text("Node X Y ;\n0 0 0 ;\n1 -1.5 2 ;\n")
    with pytest.raises(robustcheck.InputError, match="no position is given for the node 2"):
        robustcheck.tables(result, tmp_path, positions=nodes)


def test_links_are_coloured_by_fragility(city):
    found = dict(zip(map(city.model.graph.link_name, range(24)), roads.link_fragility(city), strict=True))
    assert found["C → E"] == found["NE → E"] == 0 and found["SW → S"] is None
    assert found["C → S"] == pytest.approx(3.5, abs=1e-5)
    large = robustcheck.certify(robustcheck.network(nx.grid_2d_graph(8, 8), {((0, 0), (0, 7)): 1}, "1 + x/9"))
    roads.draw(large, ax := Figure().add_subplot())
    assert len(ax.collections[0].get_segments()) == len(large.links)


def test_verify_loads_no_solver(city, tmp_path):
    city.save(tmp_path / "c")
    script = (
        "import sys, robustcheck as r; repr(r.verify('c')); assert not {'scipy', 'numpy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_two_solvers_at_once_write_no_file(city, tmp_path):
    """So a read-only home or package folder cannot hinder them, and there is no cache entry to corrupt."""
    script = """
import os, sys, robustcheck
def refuse(event, args):
    if event == "os.mkdir" or (event == "open" and isinstance(args[0], str) and args[2] & (os.O_WRONLY | os.O_RDWR)):
        os._exit(9)
sys.addaudithook(refuse)
print(robustcheck.certify("grid-city").relative_gap)
"""
    command, homeless = [sys.executable, "-B", "-c", script], os.environ | {"HOME": str(tmp_path / "none")}
    both = [subprocess.Popen(command, env=homeless, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    assert [process.communicate()[0].strip() for process in both] == [city.relative_gap] * 2


@pytest.mark.parametrize(
    "positions", [3, {0: 1, 1: 2}, {0: (0, 0, 0), 1: (1, 1, 1)}, {0: (0, 0), 1: (1, np.nan)}]
)
def test_faulty_positions_are_explained(positions, tmp_path):
    model = robustcheck.network(nx.path_graph(2), {(0, 1): 1}, "x")
    with pytest.raises(robustcheck.InputError, match="position"):
        robustcheck.tables(model, tmp_path, positions=positions)


@pytest.mark.parametrize("costs", [("x^1000000", 1), ("1e-310*x^2", "2e-310"), (2, 1, "1e40")])
def test_extreme_costs_do_not_upset_the_cross_check(costs):
    graph = nx.MultiDiGraph([(0, 1, {"cost": cost}) for cost in costs])
    result = robustcheck.certify(robustcheck.network(graph, {(0, 1): 2}))
    assert (
        simulation.cross_check(result.model, result, Job(runs=2, steps=500), {}).cross_check != "contradicts"
    )


@pytest.mark.parametrize(
    "cost",
    ["1 + x^4/9", "sqrt(2*x + 1)", "exp(x/3)", "log(1 + x)", "1/(5 - x)", "max(1, 2*x)", "min(x, 2) + 1"],
)
def test_the_games_gradient_is_minus_the_route_cost(cost):
    graph = nx.MultiDiGraph([(0, 1, {"cost": cost}), (0, 1, {"cost": 1}), (1, 2, {"cost": "x"})])
    network = robustcheck.network(graph, {(0, 1): 1, (0, 2): 3})
    game, choices = network.as_game(), route_choices(network)
    mixes = [[fmpq(1, 4), fmpq(3, 4)], [fmpq(2, 5), fmpq(3, 5)]]
    flows = np.zeros(3)
    for pair, routes, mix in zip(network.pairs, choices.values(), mixes, strict=True):
        for route, share in zip(routes, mix, strict=True):
            flows[list(route)] += float(pair.demand * share)
    costs = np.array([evaluate([c], {FLOW: x})[0] for c, x in zip(network.costs, flows, strict=True)])
    for view, routes in zip(game.views(mixes), choices.values(), strict=True):
        assert [to_float(v) for v in view.gradient] == pytest.approx([-costs[list(r)].sum() for r in routes])


def test_the_margin_rule_agrees_with_the_network_rule():
    result = robustcheck.certify("braess")
    point = robustcheck.certify(result.model.as_game(), {"share": [[1, 0, 0]]}, norm="inf")
    assert robustcheck.verify(stored(point)).margin.exact == result.gap == "1/4"


def test_a_large_network_keeps_its_cheapest_and_next_best_routes():
    result = robustcheck.certify(robustcheck.network(nx.grid_2d_graph(6, 6), {((0, 0), (1, 1)): 1}, "1 + x"))
    assert [len(names) for names in result.model.as_game(result).variable_names] == [3]


@pytest.mark.parametrize("options", [{}, {"regularizer": "euclidean"}, {"feedback": "exact"}])
def test_learning_bears_out_a_true_certificate(city, options):
    outcome = simulation.cross_check(city.model, city, JOB, options)
    assert [finding.verdict for finding in outcome.findings] == ["consistent"] * 2


def test_origins_that_do_not_learn_keep_their_flow(city, monkeypatch):
    monkeypatch.setattr(simulation, "SIZE", 30)
    outcome = simulation.cross_check(city.model, city, JOB, {})
    assert (outcome.settings["learning_pairs"], outcome.cross_check) == (1, "consistent")


def test_short_runs_are_inconclusive(city):
    assert simulation.cross_check(city.model, city, Job(runs=4, steps=2), {}).cross_check == "inconclusive"


@pytest.mark.parametrize(
    ("section", "change", "claim"),
    [
        ("links", {"cost": ["2", "5/2"]}, "link costs"),
        ("pairs", {"verdict": "robust", "gap": "1/10"}, "robust pairs"),
    ],
)
def test_learning_contradicts_a_false_certificate(city, section, change, claim):
    claims = city.claims | {section: [city.claims[section][0] | change, *city.claims[section][1:]]}
    outcome = simulation.cross_check(city.model, Certificate(**(vars(city) | {"claims": claims})), JOB, {})
    assert {finding.claim: finding.verdict for finding in outcome.findings}[claim] == "contradicts"


def test_a_name_with_half_a_character_is_written(tmp_path):
    links = [{"from": "a\ud800", "to": "b", "cost": "x"}]
    robustcheck.tables({"network": {"links": links, "demand": [["a\ud800", "b", 1]]}}, tmp_path)
    assert "a?,b" in (tmp_path / "links.csv").read_text()
