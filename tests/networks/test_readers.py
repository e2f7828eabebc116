"""TNTP files, model files and networkx graphs."""

import json
import random
import re
from contextlib import suppress
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest
import sympy
from helpers import run

import robustcheck
from robustcheck import InputError
from robustcheck.models.networks import tntp

NET = """<NUMBER OF ZONES> 3\t\t
<NUMBER OF NODES> 9
<FIRST THRU NODE>\t4
<NUMBER OF LINKS> 7
<ORIGINAL HEADER>~ Tail Head
<END OF METADATA>

~ init term capacity length time b power speed toll type ;
\t1\t4\t0\t1\t0\t0.15\t4\t0\t0\t1\t;
4 5 10 2 1 1 1 0 0 1;
4 5 1 1 3 0.0E+00 0 0 10 1 ;
 5 2 1 0 1 1e-71 4.5 0 0 1 ;
4 3 1 0 0 0 0 0 0 1 ; ~ the shortcut through zone 3
3 2 1 0 0 0 0 0 0 1 ;
2 1 1 0 2 0.5 0 0 0 1 ;
"""
TRIPS = """<NUMBER OF ZONES> 3
<TOTAL OD FLOW> 17.0000004
<END OF METADATA>
Origin \t1
 1 : 5.0;  2 :10; 3 : 0.0;
Origin 2
1:2;
Origin 3
"""


@pytest.fixture
def write(tmp_path):
    def files(net=NET, trips=TRIPS):
        (tmp_path / "town_trips.tntp").write_bytes(trips.encode())
        (tmp_path / "town_net.tntp").write_bytes(net.encode())
        return tmp_path / "town_net.tntp"

    return files


def costs(result):
    return [float(Fraction(link["cost"][0])) for link in result.links]


@pytest.mark.parametrize(
    "saved",
    [str, str.lower, lambda text: "\ufeff" + text.replace("\n", "\r\n"), lambda text: text.replace(";", " ")],
)
def test_the_quirks_of_tntp(write, saved):
    result = robustcheck.certify(write(saved(NET), saved(TRIPS)))
    assert costs(result) == pytest.approx([0, 2, 3, 1, 0, 0, 3])
    assert [(pair["origin"], pair["destination"]) for pair in result.pairs] == [(1, 2), (2, 1)]
    assert (result.verdict, float(Fraction(result.gap))) == ("robust", pytest.approx(1))


def test_toll_and_length_weights(write):
    done = run("certify", write(), "--toll-weight", "0.01", "--length-weight", "3/2", "--json")
    assert done.exit_code == 1
    found = [float(Fraction(link["cost"][0])) for link in json.loads(done.stdout)["links"]]
    assert found[:3] == pytest.approx([1.5, 4.6, 4.6])
    stated = write("<TOLL FACTOR> 0.01\n<DISTANCE FACTOR> 1.5\n" + NET)
    assert costs(robustcheck.certify(stated)) == found
    assert costs(robustcheck.certify(stated, length_weight=0))[2] == pytest.approx(3.1)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("2 1 1 0 2 0.5 0 0 0 1 ;\n", "", "truncated"),
        ("4 5 10 2 1 1 1 0 0 1", "4 5 10 2 1 1 1 0 0", "line 10: this link has 9 fields"),
        ("4 5 10 2", "4 5 0 2", "line 10: the capacity is 0"),
        ("4 5 10 2 1 1", "4 5 10 2 1 -1", "line 10: b is negative"),
        ("0.5", "0,5", "decimals take a point"),
        ("4 5 10", "4.5 5 10", "whole number"),
        ("4 5 10", "4 5 exp(1)", "expected a number"),
        (" 5 2 1", " 2 5 1", "no route from 1 to 2"),
        ("<END OF METADATA>", "", "END OF METADATA"),
        ("1:2;", "", "add up to 15"),
        ("1:2;", "1:2; 1:0;", "given twice"),
        ("1:2;", "1:-2;", "negative"),
        ("1:2;", "1:", "line 7: expected"),
        ("1:2;", "8:2;", "no link touches 8"),
    ],
)
def test_a_faulty_tntp_file_is_explained(write, old, new, message):
    with pytest.raises(InputError, match=message):
        robustcheck.load(write(NET.replace(old, new), TRIPS.replace(old, new)))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("LINKS> 7", "LINKS> -1"),
        ("LINKS> 7", "LINKS> 7 ;"),
        ("THRU", "Through"),
        ("DATA>", "DATA> ~ a b"),
        ("17.0000004", "1.7e+001"),
    ],
)
def test_other_headers_give_the_same_network(write, old, new):
    expected = robustcheck.load(write()).document()
    assert robustcheck.load(write(NET.replace(old, new), TRIPS.replace(old, new))).document() == expected


@pytest.mark.parametrize("header", ["", "<FIRST THRU NODE> -1\n"])
def test_node_0_is_no_zone_unless_the_header_says_so(write, header):
    net = header + "<END OF METADATA>\n1 0 1 1 1 0 0 ;\n0 2 1 1 1 0 0 ;\n1 2 1 1 5 0 0 ;"
    assert robustcheck.certify(write(net, "<END OF METADATA>\nOrigin 1\n2 : 1;")).pairs[0]["cost"] == [
        "2",
        "2",
    ]


@pytest.mark.parametrize(
    ("limit", "message"),
    [
        ("LINKS", "between 1 and 3 links"),
        ("TRIPS", "too many trips"),
        ("LINES", "too many lines"),
        ("LINE", "line 1 is too long"),
        ("METADATA", "END OF"),
    ],
)
def test_a_file_past_a_limit_is_refused(write, monkeypatch, limit, message):
    monkeypatch.setattr(tntp, f"MAX_{limit}", 3)
    with pytest.raises(InputError, match=message):
        robustcheck.load(write())


def test_a_damaged_tntp_file_is_solved_or_explained(write):
    draw, solved = random.Random(0), 0
    junk = ["", "0", "-1", "1e10000", "1e-300", "1e999999999", "9" * 5000, "nan", "1/0", "²", "\0", *";:~<\n"]
    for _ in range(300):
        files = [re.split(r"(\s+)", text) for text in (NET, TRIPS)]
        words = draw.choice(files)
        words[draw.randrange(len(words))] = draw.choice(junk)
        with suppress(InputError):
            solved += bool(str(robustcheck.certify(write(*map("".join, files)))))
    assert 20 < solved < 280


def test_arguments_of_the_wrong_kind_are_explained():
    graph = nx.path_graph(3)
    nx.set_node_attributes(graph, 5, "pos")
    assert not robustcheck.network(graph, {(0, 2): 1}, "x").graph.positions
    for zones in (1, "12"):
        with pytest.raises(InputError, match="zones: expected a list"):
            robustcheck.network(graph, {(0, 2): 1}, "x", zones=zones)
    with pytest.raises(InputError, match="players: expected a list"):
        robustcheck.congestion(graph, 3, "x")
    with pytest.raises(InputError, match="too long"):
        robustcheck.network(graph, {(0, 10**5000): 1}, "x")


def test_mixed_up_or_missing_files(write):
    net = write()
    trips = net.with_name("town_trips.tntp")
    assert "this is a trips file" in run("certify", trips, "--trips", net).stderr
    assert "this is a network file" in run("certify", net, "--trips", net).stderr
    trips.unlink()
    done = run("certify", net)
    assert done.exit_code == 2 and "--trips" in done.stderr


def road(cost, demand=(("s", "t", 2),), **more):
    return {"network": {"links": [{"from": "s", "to": "t", "cost": cost, **more}], "demand": demand}}


@pytest.mark.parametrize(
    "cost",
    [
        "x/(1 + x)",
        "log(1 + x)",
        "1/(3 - x)",
        "sqrt(x)*exp(x)",
        "max(x, 2*x - 1)",
        "x^2 - x^3/6",
        "x^3 - 3*x^2 + 3*x",
        "abs(x + 1)",
    ],
)
def test_monotone_costs_are_accepted(cost):
    low, high = map(Fraction, robustcheck.certify(road(cost)).links[0]["cost"])
    true = sympy.sympify(cost.replace("^", "**").replace("max", "Max")).subs("x", 2)
    assert low <= true <= high


@pytest.mark.parametrize(
    ("document", "message"),
    [
        (road("3 - x"), r"links\[0\] \(s → t\).*nondecreasing"),
        (road("x + sin(50*x)/10"), "nondecreasing"),
        (road("x^3 - 3*x^2 + 2.999*x"), "nondecreasing"),
        (road("abs(x - 1)"), "nondecreasing"),
        (road("x - 1"), "nonnegative"),
        (road(-1), "nonnegative"),
        (road("1/(2 - x)"), "defined and finite"),
        (road("x*log(x)"), "defined and finite"),
        (road("y"), "unknown name 'y'"),
        (road("t*x", t=1, capacty=2), "unknown key 'capacty'"),
        (road("x", x=1), "unknown key 'x'"),
        (road(1, [("t", "s", 1)]), "no route from t to s"),
        (road(1, [("s", "T", 1)]), "did you mean 't'"),
        (road(1, [("s", "t", -1)]), "negative"),
        (road(1, [("s", "t", "x")]), "not a formula in the variables"),
        (road(1, [("s", "t", 0), ("s", "s", 1)]), "no positive demand"),
        (road(1, [("s", "t", 1)] * 2), "twice"),
        (road(1, [("s", "t")]), "from, to, amount"),
        (road(1) | {"parameters": {"x": 1}}, "x is the flow"),
    ],
)
def test_a_faulty_model_is_explained(document, message):
    with pytest.raises(InputError, match=message):
        robustcheck.load(document)


def test_an_astronomical_cost_is_refused():
    with pytest.raises(InputError, match="exceeds the limit"):
        robustcheck.certify(road("x^999999"))


def test_a_multigraph_keeps_parallel_edges_and_takes_sympy():
    graph, x = nx.MultiDiGraph(), sympy.Symbol("x")
    graph.add_edge((0, 0), np.int64(1), cost=x / 2, name=object())
    graph.add_edge((0, 0), 1, time=np.float64(0.1))
    model = robustcheck.network(graph, {((0, 0), 1): 5}, "k*time", parameters={"k": 10})
    assert [link["flow"] for link in robustcheck.certify(model).links] == ["2", "3"]
    assert robustcheck.certify(model, parameters={"k": 30}).gap == "1/2"


def test_an_undirected_edge_is_a_link_each_way():
    result = robustcheck.certify(robustcheck.network(nx.path_graph(2), [(0, 1, 2), (1, 0, 3)], "x"))
    assert costs(result) == [2, 3]


def test_a_faulty_graph_is_explained():
    for graph, demand, message in [
        (nx.path_graph(2), {(0, 1): 1}, "no attribute 'cost'"),
        (nx.Graph([(1, "1")]), {}, "same text"),
        ([(0, 1)], {}, "networkx graph"),
        (nx.Graph([(0, 1, {"cost": 1})]), {0: 1}, "origin, destination"),
    ]:
        with pytest.raises(InputError, match=message):
            robustcheck.network(graph, demand)
