"""The usual mistakes and the usual data of a new user, in Python and on the command line."""

import os
import subprocess
import sys
from decimal import Decimal

import networkx as nx
import numpy as np
import pytest
import scipy.sparse
import sympy
from helpers import run

import robustcheck
from robustcheck import InputError
from robustcheck.cli.spelling import spelt

A = np.array([[2, 0], [0, 1]])
P = np.array([[[0.5, 0.5], [1, 0]], [[0, 1], [1, 0]]])
X = sympy.Symbol("x")
ROADS = nx.DiGraph([("s", "t", {"cost": "x"}), ("s", "a", {"cost": 1}), ("a", "t", {"cost": 0})])


class Frame:
    """Like a pandas DataFrame, it yields its headings, which are numbers unless they are named."""

    ndim = 2

    def __init__(self, rows):
        self.rows = rows

    def __array__(self, dtype=None, copy=None):
        return np.array(self.rows)

    def __iter__(self):
        return iter(range(len(self.rows[0])))

    def itertuples(self, index):
        return map(tuple, self.rows)


class Series:
    """Like a pandas Series, it has items, but is no Mapping and has no truth value."""

    def __init__(self, entries):
        self.items = entries.items

    def __bool__(self):
        raise ValueError


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
@pytest.mark.parametrize("kind", [Frame, np.matrix, scipy.sparse.csr_matrix, scipy.sparse.coo_array])
def test_any_matrix_is_read_by_its_rows(kind):
    rows = [[-2, 1], [0, -1]]
    assert robustcheck.recursion(matrix=kind(rows)).document()["recursion"]["matrix"] == rows


def test_a_series_gives_names_and_a_frame_gives_rows():
    assert robustcheck.certify("cournot", parameters=Series({"a": 15})).margin.lower == 4
    for demand in (Frame([["s", "t", "d"]]), Series({("s", "t"): "d"})):
        model = robustcheck.network(ROADS, demand, parameters=Series({"d": 0.25}))
        assert robustcheck.certify(model).pairs[0]["gap"] == "3/4"
    assert len(robustcheck.congestion(ROADS, Frame([["s", "t"]] * 3)).player_names) == 3


def test_other_forms_of_plain_arguments():
    assert len(robustcheck.find([A, A], limit=1e3, budget=Decimal(5)).equilibria) == 3
    assert (
        robustcheck.certify(robustcheck.game({X: X}, X <= 1, bounds={X: (0, 2)}), {X: 1}).verdict == "robust"
    )
    labelled = robustcheck.game([A, A], strategies=np.array([["a", "b"], ["c", "d"]]))
    assert robustcheck.certify(labelled, "b,d").verdict == "robust"
    assert repr(robustcheck.recursion({X: -X}, noise=None)) == "<recursion: 1 components>"


def test_a_process_from_arrays_takes_parameters():
    model = robustcheck.mdp(P, A, step="n^(-p)", parameters={"p": 1})
    assert repr(model) == "<mdp: 2 states, 4 state-action pairs>"
    assert robustcheck.sweep(model, {"p": [0.6, 1]})["verdict"].tolist() == ["hypothesis-fails", "bounded"]


MISTAKES = {
    "unknown option 'params'; did you mean 'parameters'": lambda: robustcheck.certify("cournot", params={}),
    "parameters: expected a table": lambda: robustcheck.certify("cournot", parameters=A),
    "a: expected a number.*not None": lambda: robustcheck.certify("cournot", parameters={"a": None}),
    "nan is not a finite": lambda: robustcheck.certify("cournot", parameters={"a": Decimal("NaN")}),
    "q: .*generator.*; pass a list": lambda: robustcheck.certify("cournot", {"q": (4 for _ in range(3))}),
    "q: some entries are masked": lambda: robustcheck.certify(
        "cournot", {"q": np.ma.masked_equal([4, 4, 1], 1)}
    ),
    "name of a file or folder, not 7": lambda: robustcheck.tables("pigou", 7),
    "robustcheck.network": lambda: robustcheck.certify(ROADS),
    "not the text": lambda: robustcheck.certify("[recursion]\nstep = 0.1"),
    "step: a Python function": lambda: robustcheck.recursion({X: -X}, step=lambda n: 1 / n),
    "zeros included": lambda: robustcheck.recursion(matrix=scipy.sparse.eye(10**5)),
    "one list of arrays": lambda: robustcheck.game(A, A),
    "players: expected a list": lambda: robustcheck.game([A, A], players="ab"),
    "swapaxes": lambda: robustcheck.mdp(np.ones((3, 2, 3)) / 3, np.ones((3, 2))),
    "discount: this is average-reward": lambda: robustcheck.mdp(P, A, discount=0.9),
    "list of such triples": lambda: robustcheck.network(ROADS, {"st": 1}),
    "name of a file or folder, not None": lambda: robustcheck.certify("cournot").save(None),
    "name of a file or folder, not 0": lambda: robustcheck.report("cournot", 0),
    "one matplotlib Axes": lambda: robustcheck.certify("cournot").plot("cones.png"),
    "cournot: this is a model": lambda: robustcheck.verify("cournot"),
    "this is a model; `certify": lambda: robustcheck.verify(robustcheck.load("cournot")),
    "unknown case study '3'": lambda: robustcheck.examples(3),
    "--record writes it": lambda: robustcheck.expect("cournot", "missing.toml"),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_named(message):
    with pytest.raises(InputError, match=message):
        MISTAKES[message]()


def test_a_certificate_is_known_by_its_content(tmp_path):
    robustcheck.certify("cournot").save(path := tmp_path / "cournot.cert")
    assert run("report", path, "-o", tmp_path / "out", "--fragment").exit_code == 0
    assert "a certificate goes to `verify`" in run("certify", path).stderr


def test_outputs_that_cannot_be_written_are_refused_before_any_work(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "does not stand for standard output" in run("certify", "cournot", "-o", "-").stderr
    monkeypatch.setattr(os, "access", lambda *_: False)  # The superuser may write anywhere.
    assert "read-only" in run("certify", "no-such-model", "-o", "out.json").stderr
    assert not list(tmp_path.iterdir())


def test_signs_are_spelt_out_where_the_terminal_lacks_them():
    command = [sys.executable, "-m", "robustcheck", "certify", "skewed"]
    done = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert b"sum alpha = inf" in done.stdout and b"?" not in done.stdout
    assert "".join(map(spelt, "λΠ⁴₃é名")) == "lambdaPi^43e?"


BADLY_SCALED = [
    {"recursion": {"step": "1/n", "drift": {"x": "x/9 + 10^300*y + abs(x)/3", "y": "-2*x - y - abs(x)/2"}}},
    {"players": {"one": {"variables": ["x"], "constraints": ["0 <= x <= 10^308"], "payoff": "log(x + 1)"}}},
]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("model", BADLY_SCALED)
def test_a_search_that_overflows_gives_no_warning(model):
    assert robustcheck.verify(robustcheck.certify(model)).kind in ("recursion", "equilibria")
    script = f"import robustcheck; robustcheck.certify({model})"  # Here NumPy is not loaded beforehand.
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stderr == b""
